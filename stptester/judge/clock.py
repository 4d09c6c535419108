"""How far a trace's times can be trusted, given the stalls of the tester's host and the clock's tick."""

from dataclasses import dataclass
from heapq import nlargest

from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.logic.traces.evidence import Evidence
from stptester.records import NO_CLOCK_NS, Record
from stptester.text import NANOSECONDS_IN
from stptester.trace.trace import Trace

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


def describe_resolution(resolution_ns: int) -> Reason:
    if resolution_ns >= NO_CLOCK_NS:
        return Reason(ReasonCode.NO_CLOCK)
    unit = next(unit for unit in ("s", "ms", "us", "ns") if max(resolution_ns, 1) >= NANOSECONDS_IN[unit])
    return Reason(ReasonCode.RESOLUTION, tick=resolution_ns / NANOSECONDS_IN[unit], unit=unit)


def too_coarse(trace: Trace, evidence: Evidence | None) -> Reason:
    """Why a check is unsettled, if that is the clock's doing and not that of the observation's end."""
    error_ns = trace.start.clock_error_ns
    if not error_ns or evidence is None or evidence.window is None:
        return NO_REASON
    begins_ns, ends_ns = evidence.window
    if error_ns < ends_ns - begins_ns and trace.table.end_ns < ends_ns - error_ns:
        return NO_REASON
    clock = describe_resolution(trace.start.resolution_ns)
    return Reason(ReasonCode.COARSE_CLOCK, deadline_ns=ends_ns, clock=clock)
