"""What the tester remembers from one scenario to the next."""

from dataclasses import dataclass, field

from stptester.stpiss.node.console import MICROSECOND, Control, SetTimer, TesterLine
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.stimuli import Recent, Stimuli
from stptester.stpiss.timing import TimerName
from stptester.text import MILLISECOND

_ROUNDING_SHARE = 0.1


@dataclass
class Carryover:
    """It outlasts a reconnection too."""

    stimuli: Stimuli
    #: Ids and payloads from finished scenarios, by which their stragglers are known.
    earlier: Recent = field(default_factory=Recent)
    changed_timers: set[TimerName] = field(default_factory=set)
    held: bool = False
    #: Whether the device is `stptester simulate`, which says afterwards that its host stood still.
    reports_stalls: bool = False

    def undoing(self, bench: Bench) -> list[TesterLine]:
        timers = [set_timer(bench, name, getattr(bench.timing, name)) for name in sorted(self.changed_timers)]
        return [Control.RELEASE, *timers] if self.held else [*timers]


def set_timer(bench: Bench, name: TimerName, duration_ns: int) -> SetTimer:
    """In milliseconds, which every console reads, if that is close enough and can be undone."""
    rounded = SetTimer(name, round(duration_ns / MILLISECOND))
    close = rounded.count and abs(rounded.ns - duration_ns) <= duration_ns * _ROUNDING_SHARE
    if close and getattr(bench.timing, name) % MILLISECOND == 0:
        return rounded
    return SetTimer(name, max(round(duration_ns / MICROSECOND), 1), MICROSECOND)
