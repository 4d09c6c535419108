"""The frames of a text log: a table with a header row, or lines of time, direction and hex."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from math import ceil

from stptester.trace.captures.capture import Capture, Frame
from stptester.trace.captures.text.columns import ColumnOptions, Columns, columns_of, take_unit
from stptester.trace.captures.text.preamble import read_preamble
from stptester.trace.captures.text.rows import (
    COMMENT,
    FORM,
    WAYS,
    Row,
    row_of_line,
    rows_of_cells,
    without_comment,
)
from stptester.trace.captures.text.times import Clock, parse_unit
from stptester.trace.captures.unpacking import MAX_LOG_LINE_CHARACTERS, Line

#: So many packets show what a length column counts.
_SAMPLE_ROWS = 100
#: A length may count an end marker and a path byte that the data lacks.
_MOST_UNSHOWN_BYTES = 2


def read_text_log(
    capture: Capture, lines: Iterator[Line], options: ColumnOptions, first_date: list[int]
) -> Iterator[Frame]:
    """A length column shows which packets were shortened, unless it counts bits or a payload."""
    csv.field_size_limit(MAX_LOG_LINE_CHARACTERS)
    frames = _Reader(capture, options, Clock(first_date, options.time_unit)).frames(lines)
    sample = list(islice(frames, _SAMPLE_ROWS))
    sizes = [(length, len(frame.data)) for frame, length in sample if length and frame.data]
    unshown = min((length - size for length, size in sizes), default=0)
    if unshown > _MOST_UNSHOWN_BYTES and len({size for _, size in sizes}) == 1:
        unshown = 0
    counts_bytes = 0 <= unshown <= _MOST_UNSHOWN_BYTES
    for frame, length in chain(sample, frames):
        yield capture.whole(frame, length - unshown) if counts_bytes else frame


class _Reader:
    def __init__(self, capture: Capture, options: ColumnOptions, clock: Clock) -> None:
        self._capture, self._options, self._clock = capture, options, clock
        self._line, self._plain = Line(1, "\n"), True
        self._packets = self._with_marker = 0
        self._last_on_port: dict[str, tuple[int, int]] = {}

    def frames(self, lines: Iterator[Line]) -> Iterator[tuple[Frame, int]]:
        capture = self._capture
        try:
            for row in self._rows(lines):
                if frame := self._frame(row):
                    yield frame, row.length
        except (ValueError, csv.Error) as error:
            # The lines before must have shown that the log's form is understood.
            if self._line.text.endswith("\n") or self._packets < 2:
                raise capture.error(str(error), self._line.number) from error
            capture.cut = f"line {self._line.number}, the last, is only half written"
        capture.resolution_ns, capture.dated = ceil(self._clock.resolution_ns), self._clock.dated
        capture.warnings += sorted(self._clock.guesses)

    def _rows(self, lines: Iterator[Line]) -> Iterator[Row]:
        header, unit_title, rest = read_preamble(self._capture, lines, self._options)
        if header is None:
            take_unit(self._clock, unit_title)
            return map(row_of_line, map(without_comment, self._texts(chain(rest, lines))))
        self._line = header
        columns = columns_of(header.text, self._options)
        take_unit(self._clock, columns.headings[columns.places["time"]])
        self._plain = columns.plain
        if ignored := [columns.headings[place][:40] for place in columns.ignored[:30]]:
            self._capture.warnings.append(f"columns that are read only for link errors: {', '.join(ignored)}")
        return self._table(self._texts(chain(rest, lines), numbered=0 in columns.ignored), columns)

    def _texts(self, lines: Iterable[Line], numbered: bool = False) -> Iterator[str]:
        """Without empty rows and comments. A table may number its rows #1, #2."""
        for self._line in lines:
            text = self._line.text.lstrip(' \t\n,;|"')
            if text and (not COMMENT.match(text) or (numbered and text[1:2].isdecimal())):
                yield self._line.text

    def _table(self, texts: Iterator[str], columns: Columns) -> Iterator[Row]:
        if columns.separator == " ":
            texts = (text.replace("\t", " ").strip() for text in texts)
        for cells in csv.reader(texts, delimiter=columns.separator, skipinitialspace=True):
            if "\n" in "".join(cells):
                self._capture.remark(self._line.number, "a quoted cell joins several lines into one row")
            if [cell.strip() for cell in cells[: len(columns.headings)]] == columns.headings:
                continue
            time = "" if self._packets else "".join(cells[columns.places["time"] :][:1])
            if not re.search("[0-9]", time) and (unit := parse_unit(time)):
                self._clock.unit = self._options.time_unit or unit
            elif columns.plain and (columns.separator == " " or len(cells) < 3):
                yield row_of_line(without_comment(columns.separator.join(cells)))
            else:
                yield from rows_of_cells(cells, columns)

    def _frame(self, row: Row) -> Frame | None:
        number, time_ns = self._line.number, self._clock.read(row.time)
        if row.error or (row.data and row.ending not in ("", "eop", "eep")):
            return self._capture.disturbed(number, time_ns, row.error or "the packet has no end marker")
        lacks_its_bytes = row.length > _MOST_UNSHOWN_BYTES and row.direction in WAYS
        if not (row.data or row.ending == "eep" or lacks_its_bytes):
            if self._plain:
                raise ValueError(f"no bytes follow the direction; {FORM}")
            self._capture.remark(number, "a row with no data is left out")
            return None
        if len(row.data) > 1:
            self._capture.remark(number, "several columns in a row are read as the packet's bytes")
        way = WAYS.get(row.direction)
        port = row.port if way else f"{row.port} {row.direction}".strip()[:40]
        if to_device := self._options.to_device:
            way, port = "out" if to_device in (row.direction, row.port) else "in", ""
        last_ns, last_number = self._last_on_port.get(port, (time_ns, 0))
        if time_ns < last_ns:
            raise ValueError(f"the time is before that of line {last_number}; sort the log by time")
        self._last_on_port[port] = time_ns, number
        frame = Frame(number, time_ns, way, b"".join(row.data), row.ending == "eep", port)
        unlike_the_others = not self._line.text.endswith("\n") or self._with_marker == self._packets > 1
        frame.may_be_cut = unlike_the_others and not row.ending
        self._packets, self._with_marker = self._packets + 1, self._with_marker + bool(row.ending)
        return frame
