"""The one pass over a trace's lines that builds its table and finds its damage."""

from array import array
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path

import numpy as np

from stptester.errors import InputError
from stptester.logic.traces.table import StateTable
from stptester.records import BENCH_EVENTS, NO_PACKET, Record, Start
from stptester.trace.reader.chunks import split_lines
from stptester.trace.reader.columns import Columns
from stptester.trace.reader.lines import (
    FRAMEWORK,
    UNREADABLE,
    BadLine,
    NotJson,
    decode_atoms,
    parse_record,
)
from stptester.trace.reader.start import parse_start

MAX_STATES = 100_000_000
MAX_LABEL_SETS = 100_000
MAX_BENCH_EVENTS = 1_000_000
MAX_DAMAGED_LINES = 100_000


class _LabelIds(dict[bytes, int]):
    """Numbers the sets of atoms, and remembers the number for each spelling in JSON."""

    def __init__(self) -> None:
        self.sets: dict[frozenset[str], int] = {}

    def number(self, atoms: frozenset[str]) -> int:
        return self.sets.setdefault(atoms, len(self.sets))

    def look_up(self, spellings: list[bytes]) -> list[int]:
        """Raises one of UNREADABLE, having numbered nothing, unless each is a list of names."""
        with suppress(KeyError):
            return list(map(self.__getitem__, spellings))
        if len(self) > MAX_LABEL_SETS:
            self.clear()
        new = {text: decode_atoms(text) for text in spellings if text not in self}
        self.update((text, self.number(atoms)) for text, atoms in new.items())
        return list(map(self.__getitem__, spellings))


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

    def take(self, chunk: bytes, columns: Columns | None) -> None:
        if columns is None or not self._take_in_bulk(columns):
            for line in split_lines(chunk):
                self.line_count += 1
                if not line.isspace():
                    self._take_line(self.line_count, line)
        self._check_limits()

    def _take_in_bulk(self, columns: Columns) -> bool:
        """False, with nothing taken, unless they follow on from what came before."""
        if self.start is None or self.end_line or columns.first_state_ns < self._state_ns:
            return False
        try:
            label_ids = np.array(self._labels.look_up(columns.spellings), np.int32)
        except UNREADABLE:
            return False
        self._times.frombytes(columns.times)
        self._packets.frombytes(columns.packets)
        self._label_ids.frombytes(label_ids.take(np.frombuffer(columns.spelling_ids, np.int32)).tobytes())
        self.events += columns.events
        self._state_ns, self.record_ns = columns.last_state_ns, columns.last_record_ns
        self.line_count += columns.line_count
        self._last_line_is_torn = False
        return True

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
        if self.end_line:
            if event in FRAMEWORK or event in BENCH_EVENTS:
                raise BadLine(f"a record after the end record on line {self.end_line}")
            return
        if event in FRAMEWORK and record.t < self._state_ns:
            raise BadLine(f"time runs backwards, from {self._state_ns} to {record.t} ns")
        self.record_ns = record.t
        if event == "state":
            self._add_state(record)
        elif event == "end":
            self.end_line = number
        elif event in BENCH_EVENTS:
            self.events.append(record)

    def _add_state(self, state: Record) -> None:
        self._times.append(state.t)
        self._packets.append(NO_PACKET if state.packet is None else state.packet)
        self._label_ids.append(self._labels.number(frozenset(state.atoms)))
        self._state_ns = state.t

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
