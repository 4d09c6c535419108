"""What the observer's parts tell it."""

from typing import NamedTuple

from stptester.records import Direction, Measured
from stptester.spacewire.wire.limits import Limits
from stptester.text import format_us


class Fact(NamedTuple):
    """A state, but for its time and the state of the link."""

    direction: Direction
    text: str
    #: Separated by spaces.
    atoms: str
    note: str = ""
    measured: Measured | None = None


def timed(atom: str, ns: int, limits: Limits) -> Fact:
    text, measured = f"{limits.what}: {format_us(ns)}", Measured(limits.what, ns, *limits[1:3])
    if limits.low_ns - limits.below_ns <= ns <= limits.high_ns + limits.above_ns:
        return Fact("in", text, f"{atom} on_time", "", measured)
    return Fact("in", text, atom, allowed(limits), measured)


def allowed(limits: Limits) -> str:
    return f"the standard allows {format_us(limits.low_ns)} to {format_us(limits.high_ns)}"
