"""What a coarse clock leaves open."""

from stptester.logic.traces.evidence import Evidence
from stptester.records import NO_CLOCK_NS
from stptester.text import NANOSECONDS_IN, format_ms
from stptester.trace.trace import Trace


def describe_resolution(resolution_ns: int) -> str:
    if resolution_ns >= NO_CLOCK_NS:
        return "The times are all equal or missing, so no deadline can be judged."
    unit = next(unit for unit in ("s", "ms", "us", "ns") if max(resolution_ns, 1) >= NANOSECONDS_IN[unit])
    return f"The clock's resolution is {resolution_ns / NANOSECONDS_IN[unit]:g} {unit}."


def too_coarse(trace: Trace, evidence: Evidence | None) -> str:
    """Why a check is unsettled, if that is the clock's doing and not that of the observation's end."""
    error_ns = trace.start.clock_error_ns
    if not error_ns or evidence is None or evidence.window is None:
        return ""
    begins_ns, ends_ns = evidence.window
    if error_ns < ends_ns - begins_ns and trace.table.end_ns < ends_ns - error_ns:
        return ""
    clock = describe_resolution(trace.start.resolution_ns)
    return f"The times cannot tell whether the deadline at {format_ms(ends_ns)} was met. {clock}"
