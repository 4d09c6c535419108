"""The one pass over a trace's lines that builds its table and finds its damage."""

import struct
from array import array
from codecs import BOM_UTF8
from contextlib import suppress
from io import BytesIO
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import numpy as np
from msgspec import Raw
from msgspec.json import Decoder, Encoder

from stptester.errors import InputError
from stptester.logic.traces.table import StateTable
from stptester.records import BENCH_EVENTS, NO_PACKET, Record, Start
from stptester.trace.reader.lines import (
    UNREADABLE,
    BadLine,
    Head,
    NotJson,
    heads_of,
    parse_record,
    parse_start,
)

MAX_STATES = 100_000_000
MAX_LABEL_SETS = 100_000
MAX_BENCH_EVENTS = 1_000_000
MAX_DAMAGED_LINES = 100_000

_encoder = Encoder()
_decode_atoms = Decoder(frozenset[str]).decode


class _LabelIds(dict[bytes, int]):
    """Numbers the sets of atoms, and remembers the number for each spelling in JSON."""

    def __init__(self) -> None:
        self.sets: dict[frozenset[str], int] = {}

    def __missing__(self, spelling: bytes) -> int:
        atoms = _decode_atoms(spelling)
        if len(self) > MAX_LABEL_SETS:
            self.clear()
        self[spelling] = self.sets.setdefault(atoms, len(self.sets))
        return self[spelling]


def _extend(column: "array[int]", values: list[int]) -> None:
    """Several times as fast as `array.extend`."""
    column.frombytes(struct.pack(f"{len(values)}{column.typecode}", *values))


def _is_closed(line: bytes) -> bool:
    """Whether the writer got to the end of the line, so that a flaw in it is damage and not a cut."""
    return line.endswith((b"}\n", b"}\r\n"))


class Scan:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._times, self._packets, self._label_ids = array("q"), array("q"), array("i")
        self._labels = _LabelIds()
        self._state_ns = self.record_ns = 0
        self._last_line_is_torn = False
        self.start: Start | None = None
        self.events: list[Record] = []
        self.damage: list[tuple[int, str]] = []
        self.line_count = self.start_line = self.end_line = 0

    @property
    def state_count(self) -> int:
        return len(self._times)

    def take(self, lines: list[bytes]) -> None:
        """Consecutive states go into the table together. If that fails, each line shows what is wrong."""
        taken = 0
        for event, run in groupby(heads_of(lines), attrgetter("event")):
            heads = list(run)
            taken += len(heads)
            if event == "state" and self.start:
                with suppress(BadLine, *UNREADABLE):
                    self._add_states(heads)
                    self.line_count += len(heads)
                    continue
            for line in lines[taken - len(heads) : taken]:
                self.line_count += 1
                if not line.isspace():
                    self._take_line(self.line_count, line)
        self._check_limits()

    def _take_line(self, number: int, line: bytes) -> None:
        self._last_line_is_torn = False
        try:
            if self.start is not None:
                self._take_record(number, parse_record(line, self.record_ns))
            elif line.removeprefix(BOM_UTF8).strip():
                self.start, self.start_line = parse_start(line), number
        except BadLine as error:
            if self.start is None:
                raise InputError(str(error), self._path, number) from error
            self.damage.append((number, str(error)))
            self._last_line_is_torn = isinstance(error, NotJson) and not (self.end_line or _is_closed(line))

    def _take_record(self, number: int, record: Record) -> None:
        event = record.event
        if event == "start":
            raise BadLine(f"a second start record; the first is on line {self.start_line}")
        if event == "state":
            self._add_states([Head(event, record.t, record.packet, Raw(_encoder.encode(record.atoms)))])
        elif event == "end":
            self._check_order([record.t])
            self.end_line = number
        elif event in BENCH_EVENTS:
            self._check_order([])
            self.events.append(record)
        elif self.end_line:
            return
        self.record_ns = record.t

    def _add_states(self, states: list[Head]) -> None:
        """Adds all of them, or raises."""
        times = [state.t for state in states]
        self._check_order(times)
        spellings = BytesIO(_encoder.encode_lines([state.atoms for state in states]))
        _extend(self._label_ids, list(map(self._labels.__getitem__, spellings)))
        _extend(self._packets, [NO_PACKET if state.packet is None else state.packet for state in states])
        _extend(self._times, times)
        self._state_ns = self.record_ns = times[-1]
        self._last_line_is_torn = False

    def _check_order(self, times: list[int]) -> None:
        if self.end_line:
            raise BadLine(f"a record after the end record on line {self.end_line}")
        if times and (times[0] < self._state_ns or times != sorted(times)):
            raise BadLine(f"time runs backwards, from {self._state_ns} to {min(times)} ns")

    def _check_limits(self) -> None:
        for count, limit, what in (
            (self.state_count, MAX_STATES, "states"),
            (len(self._labels.sets), MAX_LABEL_SETS, "different sets of atoms"),
            (len(self.events), MAX_BENCH_EVENTS, "stalls, delays and other bench events"),
        ):
            if count > limit:
                raise InputError(f"past the limit of {limit:,} {what}", self._path)
        if len(self.damage) > MAX_DAMAGED_LINES:
            line, cause = self.damage[0]
            cause += f"; the damage goes on past the limit of {MAX_DAMAGED_LINES:,} lines"
            raise InputError(cause, self._path, line)

    def break_off(self, cause: str) -> None:
        """The file cannot be read any further."""
        if self.start is None:
            raise InputError(cause, self._path)
        self.damage.append((self.line_count + 1, cause))
        self._last_line_is_torn = False

    def finish(self) -> StateTable:
        if self._last_line_is_torn:
            self.line_count = self.damage.pop()[0] - 1
        return StateTable(
            np.frombuffer(self._times, np.int64),
            np.frombuffer(self._packets, np.int64),
            np.frombuffer(self._label_ids, np.int32),
            list(self._labels.sets),
            end_ns=max(self._state_ns, self.record_ns),
            cut=not self.end_line,
        )
