"""What the tester remembers from one scenario to the next."""

from dataclasses import dataclass, field

from stptester.stpiss.node.console import Control, SetTimer, TesterLine
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.stimuli import Recent, Stimuli
from stptester.stpiss.timing import TimerName
from stptester.text import MILLISECOND


@dataclass
class Carryover:
    """It outlasts a reconnection too."""

    stimuli: Stimuli
    #: Ids and payloads from finished scenarios, by which their stragglers are known.
    earlier: Recent = field(default_factory=Recent)
    changed_timers: set[TimerName] = field(default_factory=set)
    held: bool = False
    was_alive: bool = False

    def undoing(self, bench: Bench) -> list[TesterLine]:
        timers = [
            SetTimer(name, whole_ms(getattr(bench.timing, name))) for name in sorted(self.changed_timers)
        ]
        return [*[Control.RELEASE] * self.held, *timers]


def whole_ms(duration_ns: int) -> int:
    return max(round(duration_ns / MILLISECOND), 1)
