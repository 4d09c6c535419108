"""The steps of the link suite's scenario files."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from stptester.bench.steps import Wait
from stptester.protocol import Step

Token = Literal[
    "null",
    "fct",
    "data",
    "eop",
    "eep",
    "time-code",
    "same-time-code",
    "later-time-code",
    "bad-null",
    "bad-esc",
    "bad-fct",
    "bad-data",
    "bad-eop",
    "bad-time-code",
    "esc-esc",
    "esc-eop",
    "esc-eep",
    "overrun",
    "overflow",
    "pause",
    "lone-edge",
    "both-edges",
    "junk",
    "false-null-1",
    "false-null-2",
    "false-null-3",
]
Rate = Annotated[float, Meta(ge=2, le=400)]


class Enter(Step, frozen=True):
    """Brings the link into this state, by a new start unless it is on its way there."""

    argument: ClassVar[str] = "state"

    enter: Literal["error-wait", "ready", "started", "listening", "connecting", "run"]
    fcts: Annotated[int, Meta(ge=1, le=7)] = 1
    rate: Rate = 10
    prompt: bool = False


class Play(Step, frozen=True):
    """The tester sends these, sound or spoiled, and then NULLs."""

    argument: ClassVar[str] = "characters"

    play: tuple[Token, ...]
    times: Annotated[int, Meta(ge=1, le=1000)] = 1
    rate: Rate | Literal["max"] | None = None
    pause_ns: Annotated[int, Meta(ge=100, le=100_000)] = 1010


class Host(Step, frozen=True):
    """The tester acts as the codec's host."""

    argument: ClassVar[str] = "action"

    host: Literal["offer", "stall", "tick", "idle", "auto-start", "disable", "resume"]
    length: Annotated[int, Meta(ge=1, le=250)] = 4
    eep: bool = False


class Until(Step, frozen=True):
    """The tester waits for this, but not for ever."""

    argument: ClassVar[str] = "event"

    until: Literal["starts", "stops", "full", "drained"]


class Measure(Step, frozen=True):
    """Finds one of the design's times by bisection."""

    argument: ClassVar[str] = "timer"

    measure: Literal["disconnect", "error-reset"]


STEPS: dict[str, type[Step]] = {
    "enter": Enter,
    "play": Play,
    "host": Host,
    "until": Until,
    "measure": Measure,
    "wait": Wait,
}
