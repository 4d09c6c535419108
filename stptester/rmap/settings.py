"""RMAP's part of the bench file."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, ClassVar, Literal, Self, get_args

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from stptester import settings
from stptester.rmap.rules import RULES
from stptester.rmap.wire.faults import EXCESSES, FAULTS
from stptester.rmap.wire.packet import (
    ADDRESS_BITS,
    DEFAULT_ADDRESS,
    FIRST_LOGICAL_ADDRESS,
    MAX_LENGTH,
    MAX_REPLY_ADDRESS_BYTES,
    PROTOCOL_ID,
    RMW_LENGTHS,
)
from stptester.settings import Byte, Duration, Place, Timings
from stptester.text import MILLISECOND

MIN_SCRATCH_BYTES = 256
MAX_REGION_BYTES = 1 << 24

Address = Annotated[int, Meta(ge=0, lt=1 << ADDRESS_BITS)]
Length = Annotated[int, Meta(ge=0, le=MAX_LENGTH)]
Limit = Annotated[int, Meta(ge=1, le=MAX_LENGTH)]
LogicalAddress = Annotated[int, Meta(ge=FIRST_LOGICAL_ADDRESS, le=255)]
Width = Literal[1, 2, 4, 8]
Permission = Literal["foreign", "forbidden-write", "link-restart"]
Feature = Literal["read", "write", "verified-write", "rmw", "single-address"]


class Region(Struct, frozen=True, forbid_unknown_fields=True):
    start: Address
    bytes: Annotated[int, Meta(ge=1, le=MAX_REGION_BYTES)]

    def offset_of(self, address: int, unit: int) -> int:
        """In bytes, from an address that counts `unit` bytes with each step."""
        return (address - self.start) * unit

    def holds(self, address: int, size: int, unit: int) -> bool:
        return 0 <= self.offset_of(address, unit) <= self.bytes - max(size, 1)


class TesterSettings(settings.TesterSettings, frozen=True):
    address: LogicalAddress = 0x67


class DeviceSettings(settings.DeviceSettings, frozen=True):
    rules: ClassVar[Collection[str]] = RULES
    faults: ClassVar[Collection[str]] = {*FAULTS, *EXCESSES}
    permissions: ClassVar[Mapping[str, str]] = {
        **settings.DeviceSettings.permissions,
        "foreign": "send packets with another logical address or protocol id",
        "forbidden-write": "send writes to the addresses `forbidden` and `failing`",
    }

    address: LogicalAddress = DEFAULT_ADDRESS
    allow: tuple[Permission, ...] = ()
    foreign_protocol: Byte = 0xF0


class Characteristics(Struct, frozen=True, forbid_unknown_fields=True):
    """`[rmap]`: what the target's maker declares, and which of its memory the tester may use."""

    key: Byte = 0
    wrong_key: Byte | None = None
    wrong_address: LogicalAddress | None = None
    scratch: Region | None = None
    forbidden: Address | None = None
    #: An address that the target authorises, and whose memory then reports an error.
    failing: Address | None = None
    #: The target's logical addresses besides `[device] address`. None if the bench file does not say.
    other_addresses: tuple[LogicalAddress, ...] | None = None
    #: Whether the target routes its replies, wholly or in part, by a path that no command gives it.
    implicit_return: bool = False
    readable: tuple[Region, ...] = ()
    writable: tuple[Region, ...] = ()
    word: Width = 1
    address_unit: Width = 1
    commands: tuple[Feature, ...] = get_args(Feature)
    verify_buffer: Limit | None = None
    rmw_lengths: tuple[Length, ...] | None = None
    verified_lengths: tuple[Length, ...] | None = None
    max_read: Limit | None = None
    max_write: Limit | None = None
    max_verified_write: Limit | None = None
    #: "mask" is (data AND mask) OR (old AND NOT mask).
    rmw_formula: Literal["mask"] | None = None
    #: How many commands may await their replies at once.
    depth: Annotated[int, Meta(ge=1, le=256)] | None = None
    #: The way back through routers, for every command.
    reply_address: Annotated[tuple[Byte, ...], Meta(max_length=MAX_REPLY_ADDRESS_BYTES)] = ()

    @property
    def alignment(self) -> int:
        """The addresses and lengths that every target takes are multiples of this many bytes."""
        return max(self.word, self.address_unit)

    @property
    def limits_verified_writes(self) -> bool:
        """Whether the bench file says how long they may be."""
        return bool(self.verify_buffer or self.verified_lengths or self.max_verified_write)


class Timing(Struct, frozen=True, forbid_unknown_fields=True):
    reply_within: Duration = Duration(20 * MILLISECOND)

    def __post_init__(self) -> None:
        if self.reply_within <= 0:
            raise ValueError("reply_within must be longer than zero")


class Bench(settings.Bench, frozen=True):
    tester: TesterSettings = field(default_factory=TesterSettings)
    device: DeviceSettings = field(default_factory=DeviceSettings)
    protocol: str = "rmap"
    rmap: Characteristics = field(default_factory=Characteristics)
    timing: Timing = field(default_factory=Timing)

    @property
    def own_addresses(self) -> tuple[int, ...]:
        """The target's logical addresses, as far as the bench file gives them."""
        return self.device.address, *(self.rmap.other_addresses or ())

    def timings(self, link_delay_ns: int = 0, console_delay_ns: int = 0) -> Timings:
        within_ns = self.timing.reply_within + link_delay_ns
        by_name = {"reply_within": within_ns, "queue_within": within_ns * (self.rmap.depth or 1)}
        return Timings(by_name, self.timing.reply_within // 4)

    def on_link_of(self, recorded: settings.Bench) -> Self:
        """A bench file for `sim://` need not describe the target, which the recording does."""
        described = replace(self, rmap=Bench.of(recorded).rmap) if self.rmap == Characteristics() else self
        return replace(described, link=recorded.link)

    def disagreements(self) -> Iterator[tuple[Place, str]]:
        """The initiator may have the target's address: both default to 0xFE on many benches."""
        rmap = self.rmap
        if rmap.wrong_key == rmap.key:
            yield ("rmap", "wrong_key"), "this is the same as `key`; give a key that the target must refuse"
        if rmap.wrong_address in self.own_addresses:
            yield (
                ("rmap", "wrong_address"),
                "this is the target's own address; give an address that the target must refuse",
            )
        if rmap.failing is not None and rmap.failing == rmap.forbidden:
            yield ("rmap", "failing"), "this is the forbidden address, which the target must refuse"
        if self.device.foreign_protocol == PROTOCOL_ID:
            yield ("device", "foreign_protocol"), "this is RMAP's own protocol id; choose another"
        if self.link.direct and self.link.path:
            yield (
                ("link", "path"),
                (
                    "`direct = true` means that there is no router, so there can be no path;"
                    " remove one of the two"
                ),
            )
        if "read" not in rmap.commands:
            yield (
                ("rmap", "commands"),
                'the list must include "read": the tester needs reads to save scratch and to check results',
            )
        if not set(rmap.rmw_lengths or ()) <= set(RMW_LENGTHS):
            yield (
                ("rmap", "rmw_lengths"),
                "an RMW's length counts both data and mask, so it must be 0, 2, 4, 6 or 8",
            )
        for key in ("max_read", "max_write", "max_verified_write", "verify_buffer"):
            if (getattr(rmap, key) or rmap.alignment) < rmap.alignment:
                yield ("rmap", key), f"must be at least one word of {rmap.alignment} bytes"
        if rmap.scratch is not None:
            yield from _scratch_disagreements(rmap, rmap.scratch)


def _scratch_disagreements(rmap: Characteristics, scratch: Region) -> Iterator[tuple[Place, str]]:
    if scratch.bytes < MIN_SCRATCH_BYTES:
        yield ("rmap", "scratch"), f"must be at least {MIN_SCRATCH_BYTES} bytes"
    if scratch.start * rmap.address_unit % rmap.word:
        yield ("rmap", "scratch"), f"`start` must be a multiple of `word`, which is {rmap.word}"
    if scratch.start + scratch.bytes // rmap.address_unit > 1 << ADDRESS_BITS:
        yield ("rmap", "scratch"), f"the region ends beyond the largest {ADDRESS_BITS}-bit address"
    regions = scratch, *rmap.readable, *rmap.writable
    for key, address in (("forbidden", rmap.forbidden), ("failing", rmap.failing)):
        if address is not None and any(each.holds(address, 1, rmap.address_unit) for each in regions):
            yield (
                ("rmap", key),
                "this address is inside memory that the bench file allows; choose one outside scratch,"
                " readable and writable",
            )
