"""The steps of a scenario file. The first key of each names it; a list stands for each value in turn."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import force_setattr

from stptester import protocol
from stptester.bench.durations import duration_ns
from stptester.errors import suggest
from stptester.stpiss.timing import TimerName, Timing
from stptester.stpiss.wire.faults import FAULTS, NEAR_MISSES

MAX_COUNT = 10_000

WRONG_FIELDS = {
    "id": "the lowest bit of the packet id wrong",
    "id-middle-bit": "a middle bit of the packet id wrong",
    "application": "another application",
    "source": "another source",
    **{
        f"{name}-{way}": f"the {name} {how}"
        for name in ("id", "application", "source")
        for way, how in NEAR_MISSES.items()
    },
}

DataKind = Literal["command", "urgent", "general"]
Size = (
    Annotated[int, Meta(ge=0)]
    | Literal["usual", "smallest", "odd", "nearly-largest", "largest", "whole-64", "whole-256", "whole-1024"]
)
Pattern = Literal["random", "zeros", "ones", "headers"]
Varied = Literal["nothing", "application", "address"]
Times = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Count = Annotated[int, Meta(ge=1, le=MAX_COUNT)] | Literal["buffer"]
PriorityName = Literal[
    "ack", "command", "resent-command", "urgent", "resent-urgent", "resent-general", "general"
]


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
    id: Literal["fresh", "edges"] = "fresh"
    count: Count = 1
    repeat: Times = 0
    together: bool = False
    same_payload: bool = False
    then: Literal["nothing", "correct", "retransmission"] = "nothing"
    payload: tuple[Pattern, ...] = ("random",)
    vary: tuple[Varied, ...] = ("nothing",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tidy_names("fault", FAULTS)


class Burst(_Step, frozen=True):
    """The tester sends more messages back to back than the device can hold."""

    burst: Literal["urgent", "general"]
    guaranteed: bool = True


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

    acknowledge: Literal["all", "newest", "oldest"]


class Console(_Step, frozen=True):
    console: Literal["hold", "release", "flush", "reset"]


class Set(_Step, frozen=True):
    set: tuple[Literal[TimerName, "lifetimes"], ...]
    to: str

    def __post_init__(self) -> None:
        super().__post_init__()
        duration_ns(self.to, Timing().by_name())


class Wait(_Step, frozen=True):
    wait: str

    def __post_init__(self) -> None:
        if self.wait != "settled":
            duration_ns(self.wait, Timing().by_name())


class Queue(_Step, frozen=True):
    """Packets of these priorities line up in this order behind a hold, and are then released."""

    queue: tuple[PriorityName, ...]


class Codes(_Step, frozen=True):
    codes: Literal["time", "interrupt"]
    to: Literal["device", "tester"]


class Restart(_Step, frozen=True):
    restart: Literal["link"]


class Mix(_Step, frozen=True):
    """So many steps, drawn by the run's seed from whatever the bench can do."""

    mix: Annotated[int, Meta(ge=1, le=MAX_COUNT)]


class Round(_Step, frozen=True):
    """A short round of every mechanism and kind, as far as the bench can do it."""

    round: Literal["packets", "console"]


Step = Send | Burst | Request | Acknowledge | Console | Set | Wait | Queue | Codes | Restart | Mix | Round

STEPS: dict[str, type[Step]] = {step.__struct_fields__[0]: step for step in Step.__args__}


def turn_of(steps: Sequence[protocol.Step]) -> int:
    """`set` comes late: undoing it writes the bench's values, which hide wrong defaults until a reset."""
    sets = Round("console") in steps or any(isinstance(step, Set | Queue) for step in steps)
    return 2 * (Console("reset") in steps) + sets
