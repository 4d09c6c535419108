"""The files of STAR-Dundee's SpaceWire Recorder, as its public samples show them.

A file has the start time and the port, then records, and then the time at which the recording ended.
A record has a time, and then either `P`, the hex and the end marker, or `E` and the name of a link error.
"""

import re
from collections.abc import Iterator
from math import ceil

from stptester.trace.captures.capture import Capture, Frame, Way
from stptester.trace.captures.text.rows import packet_in
from stptester.trace.captures.text.times import Clock
from stptester.trace.captures.unpacking import Line

_STAMP = r"([0-9]{2})-([0-9]{2})-([0-9]{4})( [0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]+)"


def is_recording(first_lines: list[Line]) -> bool:
    return bool(re.fullmatch(rf"{_STAMP}\s+[0-9]+\s*", "".join(line.text for line in first_lines)))


def read_recording(
    capture: Capture, lines: Iterator[Line], to_device: str | None, first_date: list[int]
) -> Iterator[Frame]:
    clock, line = Clock(first_date, None), Line(0, "")

    def next_text() -> str:
        nonlocal line
        line = next(lines, Line(line.number, ""))
        return line.text.strip().lower()

    def time_of(text: str) -> int:
        if (found := re.fullmatch(_STAMP, text)) is None:
            raise ValueError(f"'{text[:40]}' is not a record's time, such as 14-03-2024 10:20:30.010")
        return clock.read(found.expand(r"\3-\2-\1\4"))

    try:
        capture.begin_ns, port = time_of(next_text()), next_text()
        way: Way | None = None if not to_device else "out" if port == to_device else "in"
        while capture.end_ns is None:
            time_ns, number, kind = time_of(next_text()), line.number, next_text()
            if not kind:
                capture.end_ns = time_ns
            elif kind == "e":
                yield capture.disturbed(number, time_ns, f"the recorder reports '{next_text()[:40]}'")
            elif kind == "p":
                data, ending, _ = packet_in(next_text())
                ending = ending or next_text()
                if ending == "none":
                    yield capture.disturbed(number, time_ns, "the packet has no end marker")
                elif ending in ("eop", "eep"):
                    yield Frame(number, time_ns, way, b"".join(data), ending == "eep", port)
                else:
                    raise ValueError(f"the end marker '{ending[:20]}' is not EOP, EEP or None")
            else:
                raise ValueError(f"'{kind[:20]}' is neither P, for a packet, nor E, for an error")
    except ValueError as error:
        if line.text.endswith("\n"):
            raise capture.error(str(error), line.number) from error
        capture.cut = f"the recording breaks off at line {line.number}"
    capture.resolution_ns = ceil(clock.resolution_ns)
