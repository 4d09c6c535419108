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
from stptester.settings import Byte, Hex
from stptester.text import parse_hex

MAX_BYTES = 1 << 17
_MAX_POLLED_BYTES = 32 << 20

OperationName = Literal["read", "write", "verified-write", "rmw"]
Bytes = Annotated[int, Meta(ge=0, le=MAX_BYTES)]
Size = Bytes | Literal["usual", "word", "edges", "longest"]
Pattern = Literal["random", "zeros", "ones", "header", "zero-crc"]
PATTERNS: tuple[str, ...] = get_args(Pattern)


class Command(protocol.Step, frozen=True):
    """Each command goes to a place in scratch whose content is known, and that place is read back."""

    command: tuple[OperationName, ...]
    length: tuple[Size, ...] = ("usual",)
    increment: tuple[bool, ...] = (True,)
    reply: tuple[bool, ...] = (True,)
    fault: tuple[str, ...] = ("none",)
    data: tuple[Pattern, ...] = ("random",)
    offset: tuple[Bytes | Literal["boundaries"], ...] = (0,)
    reply_address: tuple[Hex | None, ...] = (None,)
    initiator: tuple[LogicalAddress | None, ...] = (None,)
    transaction: tuple[Annotated[int, Meta(ge=0, le=0xFFFF)] | None, ...] = (None,)
    #: Only this one of the fault's forms, counted round and round.
    form: Annotated[int, Meta(ge=0)] | None = None
    count: Annotated[int, Meta(ge=1, le=MAX_COUNT)] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        _tidy(self)


class Bare(protocol.Step, frozen=True):
    """Commands with nothing between them. A scenario fills their places first, and reads them last."""

    bare: tuple[OperationName, ...]
    length: tuple[Size, ...] = ("usual",)
    increment: tuple[bool, ...] = (True,)
    reply: tuple[bool, ...] = (True,)
    fault: tuple[str, ...] = ("none",)
    #: Each is a pattern, or the data itself in hex.
    data: tuple[Annotated[str, "hex"], ...] = ("random",)
    offset: tuple[Bytes | Literal["boundaries"], ...] = (0,)
    reply_address: tuple[Hex | None, ...] = (None,)
    initiator: tuple[LogicalAddress | None, ...] = (None,)
    transaction: tuple[Annotated[int, Meta(ge=0, le=0xFFFF)] | None, ...] = (None,)
    #: Only this one of the fault's forms, counted round and round.
    form: Annotated[int, Meta(ge=0)] | None = None
    count: Annotated[int, Meta(ge=1, le=MAX_COUNT)] = 1

    #: So many bytes further for each of `count`.
    stride: Bytes = 0
    together: bool = False
    #: In place of `offset`.
    address: Address | None = None
    key: Byte | None = None
    target: LogicalAddress | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _tidy(self)
        force_setattr(self, "data", tuple(map(_tidy_data, self.data)))
        if self.length != ("usual",) and not set(self.data) <= set(PATTERNS):
            raise ValueError("give either length or data in hex, not both")
        if self.address is not None and (self.stride or self.offset != (0,)):
            raise ValueError("address cannot go with offset or stride")


def _tidy(step: Command | Bare) -> None:
    force_setattr(step, "fault", tuple("".join(fault.lower().split()) for fault in step.fault))
    known = {*FAULTS, *EXCESSES}
    for name in (name for fault in step.fault if fault != "none" for name in fault.split("+")):
        if name not in known:
            raise ValueError(f"fault '{name}' is unknown{suggest(name, known)}")
    if any(len(each or b"") > MAX_REPLY_ADDRESS_BYTES for each in step.reply_address):
        raise ValueError(f"reply_address has at most {MAX_REPLY_ADDRESS_BYTES} bytes")


def _tidy_data(text: str) -> str:
    word = text.strip().lower()
    try:
        return word if word in PATTERNS else parse_hex(text).hex()
    except ValueError as error:
        raise ValueError(f"data {error}{suggest(word, PATTERNS)}") from None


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
            raise ValueError(
                "give `length` or `expect`; if you give several of length, expect and mask, their sizes"
                " must agree"
            )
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


Step = Command | Bare | Sweep | Overlap | Read | Write | Wait | Restart | Mix

STEPS: dict[str, type[protocol.Step]] = {step.__struct_fields__[0]: step for step in get_args(Step)}
