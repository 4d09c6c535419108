"""A capture's frames, made into the raw records that an observer takes."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from heapq import merge
from operator import attrgetter
from typing import BinaryIO

from stptester.errors import InputError
from stptester.protocol import suite_for
from stptester.records import NO_CLOCK_NS, Identity, Record
from stptester.settings import Bench
from stptester.text import counted, format_ms
from stptester.trace.captures.capture import MAX_CAPTURED_PACKET_BYTES, OPPOSITE, Capture, Frame, Way
from stptester.trace.captures.directions import Directions
from stptester.trace.captures.listening import Listening
from stptester.trace.captures.order import EarlyAnswers, Sighting, answers_last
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


class CapturedTraffic:
    """Two passes: `survey` learns what only the whole file can tell, and `records` then streams it."""

    def __init__(self, capture: Capture, bench: Bench, spool: BinaryIO) -> None:
        self._capture = capture
        self._describer = suite_for(bench).describer
        self._timings = bench.timings()
        self._directions = Directions(capture, bench, self._describer)
        self._listening = Listening(capture, self._timings.answer_within_ns)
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
        if first is None or last is None or not self.packets:
            raise InputError(
                f"holds no whole packet; {first.disturbance}" if first else "holds no packets", capture.path
            )
        self._directions.settle()
        self._first_ns, self.utc = first.time_ns, capture.date_of(first.time_ns)
        self.span_ns = max(last.time_ns, capture.end_ns or last.time_ns) - first.time_ns
        if self.span_ns > MAX_TIME_NS:
            raise capture.error(
                "its time is past the limit of 2^62 ns after the first packet", last.number, last.file
            )
        self.resolution_ns = min(capture.resolution_ns, NO_CLOCK_NS) if self.span_ns else NO_CLOCK_NS

    def records(self) -> Iterator[Record]:
        """In time order from t = 0, without path bytes, and then the end."""
        yield from (Record("disturbance", 0, note=cause) for cause in self._capture.disturbances)
        early = EarlyAnswers(self._timings, self.resolution_ns)
        sightings = early.moved(self._sightings())
        t = disturbances = 0
        first_cause = ""
        for sighting in answers_last(sightings, self.resolution_ns):
            frame, way = sighting.frame, sighting.way
            t, cause = max(t, frame.time_ns - self._first_ns), frame.disturbance
            if cause:
                yield Record("disturbance", t, note=cause, ns=self.resolution_ns)
            else:
                record = Record("log", t, dir=way, bytes=sighting.data.hex(), eep=frame.eep)
                yield record
                # The observer has now labelled it, or noted why it left the packet out.
                identity = sighting.identity
                if record.event == "log" and record.note:
                    identity = identity._replace(judged=False)
                self.counts.count(way, identity)
                if frame.eep and way == "in" and identity.judged:
                    cause = f"{self._place(frame)}: the device's packet ends with EEP, as after a link error"
            disturbances, first_cause = disturbances + bool(cause), first_cause or cause
        if disturbances:
            more = f" (the first of {disturbances:,} disturbances)" if disturbances > 1 else ""
            self._capture.warnings.append(f"{first_cause}{more}, so the verdict will be inconclusive at best")
        if early.count:
            note = (
                f"The capture's clocks disagree: {counted(early.count, 'answer')} came up to"
                f" {format_ms(early.longest_ns)} before the packet that was answered. The order was"
                " corrected."
            )
            self._capture.warnings.append(note)
            yield Record("warning", t, note=note)
        yield Record("end", self.span_ns)

    def _take(self, frame: Frame) -> None:
        if len(frame.data) > MAX_CAPTURED_PACKET_BYTES:
            raise self._capture.error(
                f"past the limit of {MAX_CAPTURED_PACKET_BYTES:,} bytes", frame.number, frame.file
            )
        self._sorter.add(frame)
        if frame.disturbance:
            return
        self.packets += 1
        self._directions.count(frame)
        if frame.file:
            self._listening.count(self._sighting(frame))
        if self.only_answers:
            sighting = self._sighting(frame)
            self.only_answers = sighting.way == "in" and sighting.identity.answer

    def _sightings(self) -> Iterator[Sighting]:
        """With the disturbances that only a packet's meaning shows."""
        for sighting in map(self._sighting, self._sorter.in_time_order()):
            frame, identity = sighting.frame, sighting.identity
            if frame.may_be_cut and identity.judged and not identity.fits:
                yield self._disturbance(frame, "the line has no end, and seems to be only half written")
                continue
            if self._listening.lacks_other_half(sighting):
                yield self._disturbance(
                    frame, "no file shows that the other direction was being recorded then"
                )
            yield sighting

    def _disturbance(self, frame: Frame, cause: str) -> Sighting:
        note = f"{self._place(frame)}: {cause}"
        return self._sighting(Frame(frame.number, frame.time_ns, None, b"", disturbance=note))

    def _place(self, frame: Frame) -> str:
        return f"{frame.file}: {self._capture.numbered_by} {frame.number}".removeprefix(": ")

    def _sighting(self, frame: Frame) -> Sighting:
        if frame.disturbance:
            return Sighting(frame, None, b"", Identity("", "", judged=False))
        way = self._directions.way_of(frame)
        data = self._directions.without_path(frame, way)
        return Sighting(frame, way, data, self._describer.dissect(data, False, way).identity)
