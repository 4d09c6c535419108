"""The steps of a scenario file. The first key of each names it; a list stands for each value in turn."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, get_args

from msgspec import Meta
from msgspec.structs import force_setattr

from stptester import protocol
from stptester.bench.steps import MAX_COUNT, Mix, Restart, Wait, duration_ns
from stptester.errors import suggest
from stptester.stpiss.node.profile import PriorityName
from stptester.stpiss.timing import TimerName, Timing
from stptester.stpiss.wire.faults import FAULTS, WRONG_FIELDS
from stptester.stpiss.wire.notation import tidy_name
from stptester.stpiss.wire.packet import Kind
from stptester.text import parse_hex

# Undoing a `set` writes the bench's values, which hide wrong defaults until a reset. So it comes late.
_SETS_TIMERS, _RESETS = 1, 2

DataKind = Literal["command", "urgent", "general"]
Size = (
    Annotated[int, Meta(ge=0)]
    | Literal["usual", "smallest", "odd", "nearly-largest", "largest", "whole-64", "whole-256", "whole-1024"]
)
Pattern = Literal["random", "zeros", "ones", "headers"]
#: A packet from the tester may also have a right CRC of zero, or carry the ack or the id of one that waits.
PATTERNS: tuple[str, ...] = (*get_args(Pattern), "zero-crc", "waiting-ack", "waiting-id")
Sequel = Literal[
    "nothing",
    "correct",
    "retransmission",
    "command",
    "urgent",
    "plain-command",
    "plain-urgent",
    "plain-general",
]
#: The kind and the guarantee of the correct packet that `then` sends.
SEQUELS = {
    "correct": (Kind.GENERAL, True),
    **{kind.value: (kind, True) for kind in (Kind.COMMAND, Kind.URGENT)},
    **{f"plain-{kind}": (kind, False) for kind in (Kind.COMMAND, Kind.URGENT, Kind.GENERAL)},
}
Varied = Literal["nothing", "application", "address", "form"]
Unsigned = Annotated[int, Meta(ge=0)]
#: A Python call may give it as bytes.
HexText = Annotated[str, "hex"]
Times = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Count = Annotated[int, Meta(ge=1, le=MAX_COUNT)] | Literal["buffer"]


class FieldValues(dict[str, int]):
    """Hashable, as each part of a step is."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class _Step(protocol.Step, frozen=True):
    def _tidy_names(self, key: str, known: Mapping[str, str]) -> None:
        names = tuple(name.strip().lower() for name in getattr(self, key))
        for name in names:
            if name != "none" and name not in known:
                raise ValueError(f"{key} '{name}' is unknown{suggest(name, known)}")
        force_setattr(self, key, names)


class Send(_Step, frozen=True):
    """The tester sends packets, one after the other."""

    send: tuple[Literal["command", "urgent", "general", "ack"], ...]
    guaranteed: tuple[bool, ...] = (True,)
    size: tuple[Size, ...] = ("usual",)
    fault: tuple[str, ...] = ("none",)
    id: Literal["fresh", "edges", "waiting"] | Unsigned = "fresh"
    count: Count = 1
    repeat: Times = 0
    together: bool = False
    same_payload: bool = False
    then: tuple[Sequel, ...] = ("nothing",)
    #: Each is a pattern, or the payload itself in hex.
    payload: tuple[HexText, ...] = ("random",)
    vary: tuple[Varied, ...] = ("nothing",)
    application: Unsigned | None = None
    fields: dict[str, Unsigned] | None = None
    #: The whole packet in hex.
    raw: HexText | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tidy_names("fault", FAULTS)
        force_setattr(self, "payload", tuple(map(_tidy_payload, self.payload)))
        if self.size != ("usual",) and not set(self.payload) <= set(PATTERNS):
            raise ValueError("size cannot go with a payload in hex, which has a size of its own")
        if self.fields is not None:
            force_setattr(self, "fields", FieldValues({tidy_name(k): v for k, v in self.fields.items()}))
        if self.raw is not None:
            force_setattr(self, "raw", _tidy_hex("raw", self.raw))
            self._check_raw()

    def _check_raw(self) -> None:
        if not self.raw:
            raise ValueError("raw has no bytes")
        plain = Send(self.send)
        for key in ("guaranteed", "size", "id", "same_payload", "payload", "vary", "application", "fields"):
            if getattr(self, key) != getattr(plain, key):
                raise ValueError(f"{key} cannot go with raw, which is the whole packet")
        if "retransmission" in self.then or not set(self.fault) <= {"none", "eep"}:
            raise ValueError("raw is sent as it is: its fault can only be 'eep', with no retransmission")

    @property
    def is_spelt_out(self) -> bool:
        """Whether the step gives some of the packet's bits itself."""
        given = (self.application, self.fields, self.raw) != (None, None, None) or isinstance(self.id, int)
        return given or not set(self.payload) <= set(PATTERNS)


def _tidy_payload(text: str) -> str:
    word = text.strip().lower()
    return word if word in PATTERNS else _tidy_hex("payload", text, suggest(word, PATTERNS))


def _tidy_hex(key: str, text: str, hint: str = "") -> str:
    try:
        return parse_hex(text).hex()
    except ValueError as error:
        raise ValueError(f"{key} {error}{hint}") from None


class Burst(_Step, frozen=True):
    """The tester sends more messages back to back than the device can hold."""

    burst: Literal["urgent", "general"]
    guaranteed: bool = True
    fault: tuple[str, ...] = ("none",)
    count: Annotated[int, Meta(ge=1, le=MAX_COUNT)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tidy_names("fault", FAULTS)


class Request(_Step, frozen=True):
    """The device is made to send packets, one after the other."""

    request: tuple[DataKind, ...]
    guaranteed: tuple[bool, ...] = (True,)
    size: tuple[Size, ...] = ("usual",)
    count: Count = 1
    ignore: tuple[Times | Literal["all"], ...] = (0,)
    wrong_ack: tuple[str, ...] = ("none",)
    payload: tuple[Pattern, ...] = ("random",)
    vary: tuple[Varied, ...] = ("nothing",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tidy_names("wrong_ack", {**FAULTS, **WRONG_FIELDS})


class Acknowledge(_Step, frozen=True):
    """The tester stops ignoring packets."""

    argument: ClassVar[str] = "which"

    acknowledge: Literal["all", "newest", "oldest"]


class Near(_Step, frozen=True):
    """Waits for the next resend, or the expiry, of the newest packet that is left unacknowledged."""

    argument: ClassVar[str] = "deadline"

    near: Literal["resend", "expiry"]
    before: str = "0ms"
    after: str = "0ms"

    def __post_init__(self) -> None:
        self.offset_ns(Timing())

    def offset_ns(self, timing: Timing) -> int:
        return duration_ns(self.after, timing.by_name()) - duration_ns(self.before, timing.by_name())


class Console(_Step, frozen=True):
    """The device is told to hold or release its transmitter, to flush its buffers, or to reset."""

    argument: ClassVar[str] = "command"

    console: Literal["hold", "release", "flush", "reset"]

    @property
    def lasting_effects(self) -> int:
        return _RESETS if self.console == "reset" else 0


class Set(_Step, frozen=True):
    """The device's timers are changed until the scenario ends."""

    argument: ClassVar[str] = "timer"

    set: tuple[Literal[TimerName, "lifetimes"], ...]
    to: str
    #: The timer lasts at least this long for each packet that the largest buffer holds.
    per_packet: str = "0ms"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.to_ns(Timing(), 1)

    @property
    def lasting_effects(self) -> int:
        return _SETS_TIMERS

    def to_ns(self, timing: Timing, buffer_packets: int) -> int:
        named = timing.by_name()
        return max(duration_ns(self.to, named), buffer_packets * duration_ns(self.per_packet, named))


class Queue(_Step, frozen=True):
    """Packets of these priorities line up in this order behind a hold, and are then released."""

    argument: ClassVar[str] = "priorities"

    queue: tuple[PriorityName, ...]

    @property
    def lasting_effects(self) -> int:
        return _SETS_TIMERS


class Codes(_Step, frozen=True):
    """Every time-code, or every interrupt code, goes to the device or comes from it."""

    codes: Literal["time", "interrupt"]
    to: Literal["device", "tester"]
    #: Only the first so many, and with no wait for open deadlines afterwards.
    first: Annotated[int, Meta(ge=1, le=32)] | None = None


class Round(_Step, frozen=True):
    """A short round of every mechanism and kind, as far as the bench can do it."""

    argument: ClassVar[str] = "which"

    round: Literal["packets", "console"]

    @property
    def lasting_effects(self) -> int:
        return _SETS_TIMERS if self.round == "console" else 0


Step = (
    Send | Burst | Request | Acknowledge | Near | Console | Set | Wait | Queue | Codes | Restart | Mix | Round
)

STEPS: dict[str, type[Step]] = {step.__struct_fields__[0]: step for step in Step.__args__}
