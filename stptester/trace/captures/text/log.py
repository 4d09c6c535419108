"""The frames of a text log: a table with a header row, or lines of time, direction and hex."""

import csv
import re
from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from itertools import chain
from math import ceil
from typing import BinaryIO

from stptester.errors import InputError
from stptester.text import SECOND
from stptester.trace.captures.capture import MAX_CAPTURED_PACKET_BYTES, Capture, Frame, Way
from stptester.trace.captures.text.columns import ColumnOptions, Columns, clock_for
from stptester.trace.captures.text.preamble import Line, Preamble, read_preamble
from stptester.trace.captures.text.rows import (
    COMMENT,
    FORM,
    WAYS,
    Row,
    packet_in,
    row_of_cells,
    row_of_line,
    without_comment,
)
from stptester.trace.captures.text.times import Clock, parse_unit

#: Room for the largest packet, spelt "0x00, 0x00".
MAX_LOG_LINE_CHARACTERS = 8 * MAX_CAPTURED_PACKET_BYTES

_UNDECODABLE = re.compile("[\udc80-\udcff\0]")


def read_text_log(capture: Capture, file: BinaryIO, options: ColumnOptions) -> Iterator[Frame]:
    csv.field_size_limit(MAX_LOG_LINE_CHARACTERS)
    with TextIOWrapper(file, "utf-8-sig", "surrogateescape") as text:
        lines = _lines(capture, text)
        preamble = read_preamble(capture, lines, options)
        yield from _Reader(capture, options, preamble).frames(chain(preamble.rest, lines))


def _lines(capture: Capture, text: TextIOWrapper) -> Iterator[Line]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LOG_LINE_CHARACTERS + 1), ""), 1):
        if _UNDECODABLE.search(line):
            raise capture.error("neither a pcap, a pcapng nor UTF-8 text; save a log as UTF-8", number)
        if len(line) > MAX_LOG_LINE_CHARACTERS:
            raise capture.error(f"a line is past the limit of {MAX_LOG_LINE_CHARACTERS:,} characters", number)
        yield Line(number, line)


class _Reader:
    def __init__(self, capture: Capture, options: ColumnOptions, preamble: Preamble) -> None:
        self._capture, self._options, self._preamble = capture, options, preamble
        self._clock = Clock(options.time_unit or SECOND)
        self._to_device = options.to_device and options.to_device.strip().lower()
        self._to_device_seen = False
        self._number = preamble.heading_line
        self._last_on_port: dict[str, tuple[int, int]] = {}
        #: For each remark, its first line and how many lines it applies to.
        self._remarks: dict[str, tuple[int, int]] = {}

    def frames(self, lines: Iterable[Line]) -> Iterator[Frame]:
        columns = self._preamble.columns
        try:
            if self._preamble.time_heading is not None:
                self._clock = clock_for(self._preamble.time_heading, self._options.time_unit)
            texts = self._texts(lines, columns)
            rows = self._table(texts, columns) if columns else map(row_of_line, map(without_comment, texts))
            yield from filter(None, map(self._frame, rows))
        except (ValueError, csv.Error) as error:
            raise self._capture.error(str(error), self._number) from error
        self._finish()

    def _texts(self, lines: Iterable[Line], columns: Columns | None) -> Iterator[str]:
        """Without blank lines and comments. A table may number its rows #1, #2."""
        numbered = columns is not None and 0 in columns.ignored()
        for self._number, line in lines:
            text = line.lstrip(' \t\n,;|"')
            if text and (not COMMENT.match(text) or (numbered and text[1:2].isdecimal())):
                yield line

    def _table(self, texts: Iterator[str], columns: Columns) -> Iterator[Row]:
        if columns.separator == " ":
            texts = (text.replace("\t", " ").strip() for text in texts)
        for cells in csv.reader(texts, delimiter=columns.separator, skipinitialspace=True):
            if any("\n" in cell for cell in cells):
                self._remark("a quoted cell runs over several lines, which are read as one row")
            if [cell.strip() for cell in cells[: len(columns.headings)]] == columns.headings:
                continue
            if self._is_row_of_units(cells, columns):
                self._clock.unit = self._options.time_unit or parse_unit(cells[columns.time])
            elif self._preamble.plain and (columns.separator == " " or len(cells) < 3):
                yield row_of_line(without_comment(columns.separator.join(cells)))
            else:
                yield row_of_cells(cells, columns)

    def _is_row_of_units(self, cells: list[str], columns: Columns) -> bool:
        if self._last_on_port or columns.time >= len(cells) or re.search("[0-9]", cells[columns.time]):
            return False
        return parse_unit(cells[columns.time]) is not None

    def _frame(self, row: Row) -> Frame | None:
        time_ns, (pieces, eep) = self._clock.read(row.time), packet_in(row.packet)
        if not (pieces or eep):
            if self._preamble.plain:
                raise ValueError(f"no bytes follow the direction; {FORM}")
            self._remark("a row with no data is left out")
            return None
        if len(pieces) > 1:
            self._remark("several columns in a row are read as the packet's bytes")
        way, port = self._way_and_port(row)
        last_ns, last_number = self._last_on_port.get(port, (time_ns, 0))
        if time_ns < last_ns:
            raise ValueError(f"the time is before that of line {last_number}; sort the log by time")
        self._last_on_port[port] = time_ns, self._number
        return Frame(self._number, time_ns, way, b"".join(pieces), eep, port)

    def _way_and_port(self, row: Row) -> tuple[Way | None, str]:
        if self._to_device is not None:
            named = self._to_device in (row.direction, row.port)
            self._to_device_seen |= named
            return "out" if named else "in", ""
        way = WAYS.get(row.direction)
        return way, row.port if way else f"{row.port} {row.direction}".strip()[:40]

    def _remark(self, remark: str) -> None:
        first, count = self._remarks.get(remark, (self._number, 0))
        self._remarks[remark] = first, count + 1

    def _finish(self) -> None:
        capture = self._capture
        if self._to_device is not None and self._last_on_port and not self._to_device_seen:
            raise InputError(
                f"--to-device: no row has the direction or port '{self._to_device}'", capture.path
            )
        capture.resolution_ns, capture.dated = ceil(self._clock.resolution_ns), self._clock.dated
        if self._clock.guessed_a_date:
            capture.warnings.append(
                "day and month could be either way round; the fewest days are taken to pass"
            )
        for remark, (first, count) in self._remarks.items():
            capture.warnings.append(f"line {first}{f' and {count - 1:,} more' * (count > 1)}: {remark}")
