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
    #: Until when the equipment went on listening, if the file says.
    end_ns: int | None = None
    #: Why the packets alone may mislead, such as that some were dropped.
    disturbances: list[str] = field(default_factory=list)
    #: What was passed over, or read in a way that the user should know of.
    warnings: list[str] = field(default_factory=list)

    def error(self, cause: str, frame_number: int) -> InputError:
        if self.numbered_by == "line":
            return InputError(cause, self.path, frame_number)
        return InputError(f"{self.numbered_by} {frame_number}: {cause}", self.path)

    def flaws(self) -> Iterator[str]:
        yield from self.warnings
        yield from (f"{cause}, so the verdict will be inconclusive" for cause in self.disturbances)

    def date_of(self, time_ns: int) -> str:
        """In ISO 8601, or empty if the file gives no dates."""
        if not self.dated or time_ns not in _DATES_NS:
            return ""
        seconds, fraction = divmod(time_ns, SECOND)
        return f"{EPOCH + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.{fraction:09d}Z"
