"""How far the stalls of the tester's host can have shifted what was measured."""

from dataclasses import dataclass

from stptester.protocol.timing import Timing
from stptester.text import MILLISECOND
from stptester.trace.records import Record

# Stalls this close together hold up the same packet.
_JOINED_WITHIN_NS = 2 * MILLISECOND
# A measured time has a sending, the device's reaction and a reception, and a stall can hit each.
_STALLS_PER_MEASUREMENT = 3


@dataclass(frozen=True)
class Stalls:
    longest_ns: int = 0
    slack_ns: int = 0

    @classmethod
    def among(cls, events: list[Record]) -> "Stalls":
        lengths: list[int] = []
        ended_ns = None
        for stall in (event for event in events if event.event == "stall"):
            if ended_ns is not None and stall.t - stall.ns - ended_ns <= _JOINED_WITHIN_NS:
                lengths[-1] += stall.ns
            else:
                lengths.append(stall.ns)
            ended_ns = stall.t
        lengths.sort(reverse=True)
        return cls(max(lengths, default=0), sum(lengths[:_STALLS_PER_MEASUREMENT]))

    def spoil_the_scenario(self, timing: Timing) -> bool:
        """Whether packets may have expired unseen, so that the scenario did not run as written."""
        shortest_ns = min(timing.lifetime_command, timing.lifetime_urgent, timing.lifetime_general)
        return self.longest_ns >= shortest_ns // 2
