"""What a coarse clock leaves open."""

from stptester.records import NO_CLOCK_NS
from stptester.text import NANOSECONDS_IN


def describe_resolution(resolution_ns: int) -> str:
    if resolution_ns >= NO_CLOCK_NS:
        return "The times are all equal or missing, so no deadline can be judged."
    unit = next(unit for unit in ("s", "ms", "us", "ns") if max(resolution_ns, 1) >= NANOSECONDS_IN[unit])
    return f"The clock's resolution is {resolution_ns / NANOSECONDS_IN[unit]:g} {unit}."
