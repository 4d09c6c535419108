"""How far the stalls of the tester's host can have shifted what was measured."""

from dataclasses import dataclass
from heapq import nlargest

from stptester.records import Record
from stptester.settings import Bench

# A measured time has a sending, the device's wake-up, its answer and a reception: a stall can hit each.
_STALLS_PER_MEASUREMENT = 4


@dataclass(frozen=True)
class Stalls:
    longest_ns: int = 0
    slack_ns: int = 0

    @classmethod
    def among(cls, events: list[Record]) -> "Stalls":
        lengths = nlargest(_STALLS_PER_MEASUREMENT, (event.ns for event in events if event.event == "stall"))
        return cls(max(lengths, default=0), sum(lengths))

    def spoil_the_scenario(self, bench: Bench) -> bool:
        return bench.spoiling_stall_ns is not None and self.longest_ns >= bench.spoiling_stall_ns
