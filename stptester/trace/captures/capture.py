"""Packets that other equipment recorded, made into the raw records that the observer takes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from stptester.errors import InputError
from stptester.protocol import Describer, protocol_named
from stptester.records import Record
from stptester.settings import Bench
from stptester.trace.reader.lines import MAX_TIME_NS

MAX_CAPTURE_BYTES = 512 << 20
MAX_CAPTURED_PACKET_BYTES = 1 << 20

Way = Literal["out", "in"]
_OPPOSITE: dict[Way, Way] = {"out": "in", "in": "out"}


class Frame(Struct, gc=False):
    #: Its line in a text log, or its frame number in Wireshark.
    number: int
    time_ns: int
    way: Way | None
    data: bytes
    eep: bool
    #: Whether path bytes are known to be gone already, as in our own exports.
    bare: bool = False


@dataclass
class Capture:
    path: Path
    #: What numbers the frames, for messages: "line" or "frame".
    numbered_by: str
    clock: str
    frames: list[Frame] = field(default_factory=list)
    #: The time of the first frame in ISO 8601, if the file gives dates.
    utc: str = ""
    #: Until when the equipment went on listening, if the file says.
    end_ns: int | None = None
    #: How many packets the equipment says that it missed.
    dropped: int = 0
    #: How many frames belong to interfaces of other link types.
    ignored: int = 0

    def error(self, cause: str, frame_number: int) -> InputError:
        if self.numbered_by == "line":
            return InputError(cause, self.path, frame_number)
        return InputError(f"{self.numbered_by} {frame_number}: {cause}", self.path)

    def swap_directions(self) -> None:
        for frame in self.frames:
            frame.way = frame.way and _OPPOSITE[frame.way]

    def span_ns(self) -> int:
        times = [frame.time_ns for frame in self.frames]
        return max(*times, self.end_ns or times[0]) - min(times)

    def has_stimuli(self) -> bool:
        """If the recording holds nothing that went to the device, every ack would look unasked for."""
        return any(frame.way == "out" for frame in self.frames)

    def flaws(self) -> Iterator[str]:
        if self.ignored:
            yield f"frames left out, as their interfaces have no user link type: {self.ignored:,}"
        if self.dropped:
            yield _dropped_words(self.dropped)
        if not self.has_stimuli():
            yield "no packet goes to the device, so the trace has no checks; use show, or replay --formula"


def _dropped_words(count: int) -> str:
    return f"packets that the recording equipment dropped: {count:,}"


def traffic_of(capture: Capture, bench: Bench) -> Iterator[Record]:
    """Raw records in time order from t = 0, without path bytes, and then the end.

    Before it returns, it gives each frame a direction and puts the frames in order, or raises InputError.
    """
    if not capture.frames:
        raise InputError("holds no packets", capture.path)
    describer = protocol_named(bench.protocol).describer(bench)
    _refuse_if_reversed(capture, bench, describer)
    for frame in capture.frames:
        if len(frame.data) > MAX_CAPTURED_PACKET_BYTES:
            raise capture.error(f"past the limit of {MAX_CAPTURED_PACKET_BYTES:,} bytes", frame.number)
        frame.way = frame.way or _way_by_address(frame, bench, describer)
        if frame.way is None:
            raise capture.error(f"no direction is given, and {_no_address_fits(bench)}", frame.number)
    capture.frames.sort(key=lambda frame: frame.time_ns)
    if capture.span_ns() > MAX_TIME_NS:
        cause = "its time is past the limit of 2^62 ns after the first packet"
        raise capture.error(cause, capture.frames[-1].number)
    return _records(capture, bench)


def _records(capture: Capture, bench: Bench) -> Iterator[Record]:
    if capture.dropped:
        yield Record("disturbance", 0, note=_dropped_words(capture.dropped))
    for frame in capture.frames:
        time, data = frame.time_ns - capture.frames[0].time_ns, _without_path(frame, frame.way, bench)
        yield Record("log", time, dir=frame.way, bytes=data.hex(), eep=frame.eep)
    yield Record("end", capture.span_ns())


def _without_path(frame: Frame, way: Way | None, bench: Bench) -> bytes:
    if frame.bare:
        return frame.data
    return frame.data.removeprefix(bytes(bench.link.path)) if way == "out" else frame.data[bench.link.strip :]


def _way_by_address(frame: Frame, bench: Bench, describer: Describer) -> Way | None:
    """The way under which more of the packet's addresses are right; None if neither is better."""

    def right_addresses(way: Way) -> int:
        return describer.right_addresses(_without_path(frame, way, bench), way)

    lead = right_addresses("out") - right_addresses("in")
    return None if lead == 0 else "out" if lead > 0 else "in"


def _no_address_fits(bench: Bench) -> str:
    return (
        f"the addresses do not tell whether it is from the tester (0x{bench.tester.address:02x}) or from the"
        f" device (0x{bench.device.address:02x}); give the addresses with --bench, or filter the packet out"
    )


def _refuse_if_reversed(capture: Capture, bench: Bench, describer: Describer) -> None:
    """A log made at the device's end would otherwise convict it of every packet that it received."""
    stated = (frame for frame in capture.frames if frame.way and not frame.bare)
    agrees = Counter(
        way == frame.way for frame in stated if (way := _way_by_address(frame, bench, describer))
    )
    if agrees[False] > agrees[True]:
        raise InputError(
            f"the directions contradict the addresses in {agrees[False]} of {agrees.total()} packets:"
            f" 'out' means to the device (0x{bench.device.address:02x}). --swap-directions is for a recording"
            " made from the device's side; --bench gives other addresses",
            capture.path,
        )
