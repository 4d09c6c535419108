"""A capture's frames, made into the raw records that an observer takes."""

import pickle
from collections import Counter, deque
from collections.abc import Callable, Iterator
from heapq import merge
from operator import attrgetter
from typing import BinaryIO, NamedTuple

from stptester.errors import InputError
from stptester.protocol import suite_for
from stptester.records import NO_CLOCK_NS, Identity, Record
from stptester.settings import Bench
from stptester.trace.captures.capture import MAX_CAPTURED_PACKET_BYTES, OPPOSITE, Capture, Frame, Way
from stptester.trace.captures.directions import Directions
from stptester.trace.reader.lines import MAX_TIME_NS

_MOST_KINDS = 10_000
_MOST_LISTED = 20
_WAY_WORDS = {"out": "towards the device", "in": "from the device's side", None: "direction unknown"}

#: So much is sorted in memory at once. The merge holds one batch of each such run.
RUN_BYTES = 32 << 20
_BATCH_BYTES = 64 << 10
_FRAME_OVERHEAD_BYTES = 250
_time_of = attrgetter("time_ns")

_PACKETS_PER_PROGRESS = 256
# These bound the memory that a capture with no clock takes.
_MOST_HELD_ANSWERS = 1024
_MOST_HELD_BYTES = 32 << 20


class PacketCounts:
    """How many packets a capture has of each protocol, direction and address."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, Way | None, str, bool]] = Counter()
        self.packets = self.left_out = 0

    def count(self, way: Way | None, identity: Identity) -> None:
        self.packets += 1
        self.left_out += not identity.judged
        kind = identity.protocol, way, identity.addresses, identity.judged
        if len(self._counts) < _MOST_KINDS or kind in self._counts:
            self._counts[kind] += 1

    def lines(self) -> Iterator[str]:
        """A table of the commonest kinds."""
        commonest = self._counts.most_common(_MOST_LISTED)
        rows = [
            (f"{count:,}", protocol, _WAY_WORDS[way], addresses, "" if judged else "left out")
            for (protocol, way, addresses, judged), count in commonest
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for number, *cells in rows:
            yield "  ".join([number.rjust(widths[0]), *map(str.ljust, cells, widths[1:])]).rstrip()
        if more := self.packets - sum(count for _, count in commonest):
            yield f"and {more:,} more"


class _FrameSorter:
    """Sorts frames by time on the disk, so that a capture of any size and order takes little memory.

    `file` is an empty temporary file that nobody else can write. Equal times keep their order.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._runs: list[range] = []
        self._frames: list[Frame] = []
        self._held_bytes = 0

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)
        self._held_bytes += len(frame.data) + _FRAME_OVERHEAD_BYTES
        if self._held_bytes >= RUN_BYTES:
            self._write_run()

    def in_time_order(self) -> Iterator[Frame]:
        return merge(*map(self._read_run, self._runs), sorted(self._frames, key=_time_of), key=_time_of)

    def _write_run(self) -> None:
        self._frames.sort(key=_time_of)
        start, batch, size = self._file.tell(), [], 0
        for frame in self._frames:
            batch.append(frame)
            size += len(frame.data) + _FRAME_OVERHEAD_BYTES
            if size >= _BATCH_BYTES or frame is self._frames[-1]:
                pickle.dump(batch, self._file)
                batch, size = [], 0
        self._runs.append(range(start, self._file.tell()))
        self._frames, self._held_bytes = [], 0

    def _read_run(self, run: range) -> Iterator[Frame]:
        offset = run.start
        while offset in run:
            self._file.seek(offset)
            batch, offset = pickle.load(self._file), self._file.tell()
            yield from batch


class _Sighting(NamedTuple):
    frame: Frame
    way: Way | None
    data: bytes
    identity: Identity


class CapturedTraffic:
    """Two passes: `survey` learns what only the whole file can tell, and `records` then streams it."""

    def __init__(self, capture: Capture, bench: Bench, spool: BinaryIO) -> None:
        self._capture = capture
        self._describer = suite_for(bench).describer
        self._directions = Directions(capture, bench, self._describer)
        self._sorter = _FrameSorter(spool)
        self._first_ns = 0
        self.counts = PacketCounts()
        self.packets = self.span_ns = self.resolution_ns = 0
        self.utc = ""
        #: If so, the other direction is missing, and there is nothing that a check could hold them against.
        self.only_answers = True

    def survey(
        self, *, swap_directions: bool = False, on_progress: Callable[[], None] = lambda: None
    ) -> None:
        """Raises InputError for a file that cannot be imported."""
        capture, first, last = self._capture, None, None
        for frame in capture.frames:
            if swap_directions and frame.way:
                frame.way = OPPOSITE[frame.way]
            self._take(frame)
            first = frame if first is None or frame.time_ns < first.time_ns else first
            last = frame if last is None or frame.time_ns > last.time_ns else last
            if self.packets % _PACKETS_PER_PROGRESS == 0:
                on_progress()
        if first is None or last is None:
            raise InputError("holds no packets", capture.path)
        self._directions.settle()
        self._first_ns, self.utc = first.time_ns, capture.date_of(first.time_ns)
        self.span_ns = max(last.time_ns, capture.end_ns or last.time_ns) - first.time_ns
        if self.span_ns > MAX_TIME_NS:
            raise capture.error("its time is past the limit of 2^62 ns after the first packet", last.number)
        self.resolution_ns = min(capture.resolution_ns, NO_CLOCK_NS) if self.span_ns else NO_CLOCK_NS

    def records(self) -> Iterator[Record]:
        """In time order from t = 0, without path bytes, and then the end."""
        yield from (Record("disturbance", 0, note=cause) for cause in self._capture.disturbances)
        t, eep_seen = 0, False
        for frame, way, data, identity in self._answers_last():
            t = max(t, frame.time_ns - self._first_ns)
            self.counts.count(way, identity)
            yield Record("log", t, dir=way, bytes=data.hex(), eep=frame.eep)
            if frame.eep and way == "in" and identity.judged and not eep_seen:
                eep_seen, place = True, f"{self._capture.numbered_by} {frame.number}"
                cause = f"the device's packet in {place} ends with EEP, as after a link error"
                self._capture.disturbances.append(cause)
                yield Record("disturbance", t, note=cause)
        yield Record("end", self.span_ns)

    def _take(self, frame: Frame) -> None:
        if len(frame.data) > MAX_CAPTURED_PACKET_BYTES:
            raise self._capture.error(f"past the limit of {MAX_CAPTURED_PACKET_BYTES:,} bytes", frame.number)
        self.packets += 1
        self._directions.count(frame)
        self._sorter.add(frame)
        if self.only_answers:
            _, way, _, identity = self._sighting(frame)
            self.only_answers = way == "in" and identity.answer

    def _sighting(self, frame: Frame) -> _Sighting:
        way = self._directions.way_of(frame)
        data = self._directions.without_path(frame, way)
        return _Sighting(frame, way, data, self._describer.dissect(data, False, way).identity)

    def _answers_last(self) -> Iterator[_Sighting]:
        """Within one tick of the clock there is no order, so an answer waits for what it may answer."""
        held: deque[_Sighting] = deque()
        held_bytes = 0
        for frame in self._sorter.in_time_order():
            while held and (
                frame.time_ns - held[0].frame.time_ns >= self.resolution_ns
                or len(held) >= _MOST_HELD_ANSWERS
                or held_bytes >= _MOST_HELD_BYTES
            ):
                held_bytes -= len(held[0].data)
                yield held.popleft()
            sighting = self._sighting(frame)
            # Our own exports are in the order in which things happened.
            if sighting.identity.answer and not frame.bare:
                held.append(sighting)
                held_bytes += len(sighting.data)
            else:
                yield sighting
        yield from held
