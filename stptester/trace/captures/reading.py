"""Opens a capture of any format, from one file or from several."""

from collections.abc import Iterator
from heapq import merge
from io import BufferedReader
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import cast

from stptester.errors import InputError
from stptester.trace.captures.capture import Capture, Frame
from stptester.trace.captures.pcapng import blocks, reader
from stptester.trace.captures.recorder import is_recording, read_recording
from stptester.trace.captures.steps import ClockSteps
from stptester.trace.captures.text.columns import ColumnOptions
from stptester.trace.captures.text.log import read_text_log
from stptester.trace.captures.unpacking import HEAD_BYTES, lines_of, unpacked

#: They are all open at once.
MAX_FILES = 200


def read_capture(*paths: Path, columns: ColumnOptions | None = None) -> Capture:
    """Reads nothing yet: InputError comes from `frames`."""
    capture = Capture(paths[0])
    capture.frames = _frames(capture, paths, columns or ColumnOptions())
    return capture


def _frames(capture: Capture, paths: tuple[Path, ...], columns: ColumnOptions) -> Iterator[Frame]:
    if len(paths) > MAX_FILES:
        raise InputError(f"past the limit of {MAX_FILES} files; join them first, as with mergecap")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a file is named twice, so each of its packets would seem to be repeated")
    columns = columns._replace(to_device=(columns.to_device or "").strip().lower() or None)
    files = [_File(capture, path, among_others=len(paths) > 1) for path in paths]
    steps, has_out = ClockSteps(), False
    first_date: list[int] = []
    for frame in merge(*(file.frames(columns, first_date) for file in files), key=attrgetter("time_ns")):
        if not frame.bare and not frame.disturbance:
            steps.take(frame.time_ns)
        has_out = has_out or frame.way == "out"
        yield frame
    if columns.to_device and not has_out:
        raise InputError(f"--to-device: no row has the direction or port '{columns.to_device}'", capture.path)
    if filled := [file.facts for file in files if file.span]:
        capture.resolution_ns = steps.step_ns(max(facts.resolution_ns for facts in filled))
        capture.dated = all(facts.dated for facts in filled)
        capture.end_ns = min((facts.end_ns for facts in filled if facts.end_ns is not None), default=None)


class _File:
    """One file of a capture. What it says of itself is added to the capture when it has been read."""

    def __init__(self, capture: Capture, path: Path, *, among_others: bool) -> None:
        self._capture, self._name = capture, str(path) if among_others else ""
        self.facts = Capture(path)
        self.span: tuple[int, int] | None = None

    def frames(self, columns: ColumnOptions, first_date: list[int]) -> Iterator[Frame]:
        facts, path, offset = self.facts, self.facts.path, 0
        try:
            if path.exists() and not path.is_file():
                raise InputError("a capture must be a file, not a folder, a pipe or a device", path)
            with cast(BufferedReader, path.open("rb", HEAD_BYTES)) as stored:
                for frame in self._by_format(unpacked(facts, stored), columns, first_date):
                    if not stored.closed:
                        self._capture.bytes_read += stored.tell() - offset
                        offset = stored.tell()
                    yield self._noted(frame)
        except OSError as error:
            raise InputError(error.strerror or str(error), path) from error
        if facts.cut:
            if self.span is None:
                raise InputError(f"{facts.cut}, and no packet comes before that", path)
            yield self._noted(Frame(0, self.span[1], None, b"", disturbance=facts.cut))
        self._add_facts()

    def _by_format(
        self, file: BufferedReader, columns: ColumnOptions, first_date: list[int]
    ) -> Iterator[Frame]:
        facts, magic = self.facts, file.peek()[:4]
        if magic != reader.MAGIC and magic not in blocks.PCAP_VARIANTS:
            lines = lines_of(facts, file)
            first = list(islice(lines, 2))
            if is_recording(first):
                return read_recording(facts, chain(first, lines), columns.to_device, first_date)
            return read_text_log(facts, chain(first, lines), columns, first_date)
        if columns != ColumnOptions():
            cause = (
                "this file is not a table, so --time, --direction, --data, --time-unit and --to-device do"
                " not apply"
            )
            raise InputError(cause, facts.path)
        facts.numbered_by, facts.dated = "frame", True
        self._capture.numbered_by, self._capture.clock = "frame", "the timestamps of a capture"
        return reader.read_pcapng(facts, file) if magic == reader.MAGIC else blocks.read_pcap(facts, file)

    def _noted(self, frame: Frame) -> Frame:
        first_ns, last_ns = self.span or (frame.time_ns, frame.time_ns)
        self.span = min(first_ns, frame.time_ns), max(last_ns, frame.time_ns)
        if self._name:
            frame.file = self._name
            frame.disturbance = frame.disturbance and self._named(frame.disturbance)
            # A file with no ports is a port itself, unless it states its directions.
            if frame.port or not frame.way:
                frame.port = f"{self._name} {frame.port}".strip()
        return frame

    def _named(self, cause: str) -> str:
        return f"{self._name}: {cause}" if self._name else cause

    def _add_facts(self) -> None:
        capture, facts = self._capture, self.facts
        capture.warnings += map(self._named, facts.all_warnings() if self.span else ["holds no packets"])
        capture.disturbances += map(self._named, facts.disturbances)
        if self.span and self._name:
            stated = [time_ns for time_ns in (facts.begin_ns, facts.end_ns) if time_ns is not None]
            capture.spans[self._name] = min([self.span[0], *stated]), max([self.span[1], *stated])
