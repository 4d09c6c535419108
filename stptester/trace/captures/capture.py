"""Packets that other equipment recorded, and what their file says about them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from msgspec import Struct

from stptester.errors import InputError
from stptester.text import SECOND

MAX_CAPTURED_PACKET_BYTES = 1 << 20
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Way = Literal["out", "in"]
OPPOSITE: dict[Way, Way] = {"out": "in", "in": "out"}

#: From 1980 to 2262. An earlier time counts from the equipment's power-on, not from 1970.
_DATES_NS = range(315_532_800 * SECOND, 1 << 63)


class Frame(Struct, gc=False):
    #: Its line in a text log, or its frame number in Wireshark.
    number: int
    time_ns: int
    #: As the file states it.
    way: Way | None
    data: bytes
    eep: bool = False
    #: The analyser's port or the capture's interface, if the file has any.
    port: str = ""
    #: Whether path bytes are known to be gone already, as in our own exports.
    bare: bool = False
    #: If given, this is no packet, but a time at which one may have been lost, and why, with its place.
    disturbance: str = ""
    #: Whether its line lacks an end, so that a packet that is not correct may be only half written.
    may_be_cut: bool = False
    #: Its file, if the capture has several.
    file: str = ""


@dataclass
class Capture:
    """The facts are complete only when `frames` has been read to its end, which can be done once."""

    path: Path
    #: What numbers the frames, for messages: "line" or "frame".
    numbered_by: str = "line"
    clock: str = "the times in a text log"
    frames: Iterable[Frame] = ()
    #: How much of the file has been read.
    bytes_read: int = 0
    resolution_ns: int = 1
    #: Whether the times count from 1970 in UTC, if they are late enough for that.
    dated: bool = False
    #: From when and until when the equipment was listening, if the file says.
    begin_ns: int | None = None
    end_ns: int | None = None
    #: The first and the last time of each file, if there are several.
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    #: Why the file ends too early, if it does.
    cut: str = ""
    #: Why the packets alone may mislead, such as that some were dropped.
    disturbances: list[str] = field(default_factory=list)
    #: What was passed over, or read in a way that the user should know of.
    warnings: list[str] = field(default_factory=list)
    #: For each remark, its first line and how many lines it applies to.
    _remarks: dict[str, tuple[int, int]] = field(default_factory=dict)

    def error(self, cause: str, frame_number: int, file: str = "") -> InputError:
        path = Path(file) if file else self.path
        if self.numbered_by == "line":
            return InputError(cause, path, frame_number)
        return InputError(f"{self.numbered_by} {frame_number}: {cause}", path)

    def disturbed(self, number: int, time_ns: int, cause: str) -> Frame:
        return Frame(number, time_ns, None, b"", disturbance=f"{self.numbered_by} {number}: {cause}")

    def whole(self, frame: Frame, size: int) -> Frame:
        """A shortened packet would look like its sender's fault, so a disturbance takes its place."""
        if size <= len(frame.data) or frame.disturbance:
            return frame
        cause = f"only {len(frame.data):,} of the packet's {size:,} bytes were recorded"
        return self.disturbed(frame.number, frame.time_ns, cause)

    def remark(self, number: int, remark: str) -> None:
        first, count = self._remarks.get(remark, (number, 0))
        self._remarks[remark] = first, count + 1

    def all_warnings(self) -> Iterator[str]:
        for remark, (first, count) in self._remarks.items():
            more = f" and {count - 1:,} more" if count > 1 else ""
            yield f"{self.numbered_by} {first}{more}: {remark}"
        yield from self.warnings

    def flaws(self) -> Iterator[str]:
        yield from self.all_warnings()
        yield from (f"{cause}, so the verdict will be inconclusive" for cause in self.disturbances)

    def date_of(self, time_ns: int) -> str:
        """In ISO 8601, or empty if the file gives no dates."""
        if not self.dated or time_ns not in _DATES_NS:
            return ""
        seconds, fraction = divmod(time_ns, SECOND)
        return f"{EPOCH + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.{fraction:09d}Z"
