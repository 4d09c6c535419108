"""The steps of an RMAP scenario file."""

from typing import Annotated, ClassVar, Literal, get_args

from msgspec import Meta
from msgspec.structs import force_setattr

from stptester import protocol
from stptester.bench.steps import MAX_COUNT, Mix, Restart, Wait
from stptester.errors import suggest
from stptester.rmap.settings import Address, LogicalAddress
from stptester.rmap.wire.faults import EXCESSES, FAULTS
from stptester.rmap.wire.packet import MAX_REPLY_ADDRESS_BYTES
from stptester.settings import Hex

MAX_BYTES = 1 << 17
_MAX_POLLED_BYTES = 32 << 20

OperationName = Literal["read", "write", "verified-write", "rmw"]
Bytes = Annotated[int, Meta(ge=0, le=MAX_BYTES)]
Size = Bytes | Literal["usual", "word", "edges", "longest"]
Pattern = Literal["random", "zeros", "ones", "header"]


class Command(protocol.Step, frozen=True):
    """Each command goes to a place in scratch whose content is known, and that place is read back."""

    command: tuple[OperationName, ...]
    length: tuple[Size, ...] = ("usual",)
    increment: tuple[bool, ...] = (True,)
    reply: tuple[bool, ...] = (True,)
    fault: tuple[str, ...] = ("none",)
    data: tuple[Pattern, ...] = ("random",)
    offset: tuple[Bytes, ...] = (0,)
    reply_address: tuple[Hex | None, ...] = (None,)
    initiator: tuple[LogicalAddress | None, ...] = (None,)
    transaction: tuple[Annotated[int, Meta(ge=0, le=0xFFFF)] | None, ...] = (None,)

    def __post_init__(self) -> None:
        super().__post_init__()
        force_setattr(self, "fault", tuple("".join(fault.lower().split()) for fault in self.fault))
        known = {*FAULTS, *EXCESSES}
        for name in (name for fault in self.fault if fault != "none" for name in fault.split("+")):
            if name not in known:
                raise ValueError(f"fault '{name}' is unknown{suggest(name, known)}")
        if any(len(each or b"") > MAX_REPLY_ADDRESS_BYTES for each in self.reply_address):
            raise ValueError(f"reply_address has at most {MAX_REPLY_ADDRESS_BYTES} bytes")


class Sweep(protocol.Step, frozen=True):
    """All of scratch is written, and only then read."""

    sweep: Literal["scratch"]


class Overlap(protocol.Step, frozen=True):
    """So many rounds of `depth` reads and writes, back to back."""

    argument: ClassVar[str] = "rounds"

    overlap: Annotated[int, Meta(ge=1, le=MAX_COUNT)]


class Read(protocol.Step, frozen=True):
    """Reads of the scenario's own address, each right after the reply to the last."""

    argument: ClassVar[str] = "address"

    read: Address
    length: Bytes | None = None
    expect: Hex | None = None
    mask: Hex | None = None
    increment: bool = True
    count: Annotated[int, Meta(ge=1, le=MAX_COUNT)] = 1

    def __post_init__(self) -> None:
        sizes = {len(each) for each in (self.expect, self.mask) if each is not None} | {self.length} - {None}
        if len(sizes) != 1:
            raise ValueError("length, expect and mask must agree, and one of length and expect is needed")
        if self.mask is not None and self.expect is None:
            raise ValueError("mask needs expect")
        force_setattr(self, "length", sizes.pop())
        if self.count * (self.length or 0) > _MAX_POLLED_BYTES:
            raise ValueError(f"count times length is past the limit of {_MAX_POLLED_BYTES:,} bytes")


class Write(protocol.Step, frozen=True):
    """A write to the scenario's own address."""

    argument: ClassVar[str] = "address"

    write: Address
    data: Hex
    verify: bool = False
    increment: bool = True


Step = Command | Sweep | Overlap | Read | Write | Wait | Restart | Mix

STEPS: dict[str, type[protocol.Step]] = {step.__struct_fields__[0]: step for step in get_args(Step)}
