"""Finds trace files and reads them. Only the table stays in memory; records are read again on request."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from stptester.errors import InputError
from stptester.records import Record
from stptester.trace.reader.chunks import BrokenArchive, LongLine, chunks, chunks_at, split_lines
from stptester.trace.reader.lines import BadLine, parse_record
from stptester.trace.reader.scan import Scan
from stptester.trace.trace import Trace

SUFFIXES = (".jsonl", ".jsonl.gz")


def find_traces(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and the traces anywhere below each folder, in sorted order. Each file comes once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError("no such file or folder", path)
        for file in _traces_below(path) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _traces_below(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.rglob("*") if _is_trace_name(file.name) and file.is_file())
    if not files:
        raise InputError("no traces (.jsonl or .jsonl.gz) in this folder", folder)
    return files


def _is_trace_name(name: str) -> bool:
    # macOS puts a ._NAME beside each file that it copies to a stick or an archive.
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def read_trace(path: Path) -> Trace:
    """Raises InputError if the file is no trace, or is past a limit. Damage is listed in the result."""
    scan, index, offset = Scan(path), [], 0
    try:
        for chunk in chunks(path):
            place = scan.line_count + 1, scan.state_count, scan.record_ns
            lines = split_lines(chunk)
            index.append(_Chunk(offset, len(chunk), *place, crc32(lines[-1])))
            scan.take(lines)
            offset += len(chunk)
    except LongLine as error:
        raise InputError(str(error), path, scan.line_count + 1) from None
    except BrokenArchive as error:
        scan.break_off(str(error))
    if scan.start is None:
        raise InputError("not a trace: the file is empty", path, 1)
    table = scan.finish()
    whole = range(scan.start_line + 1, (scan.end_line or scan.line_count) + 1)
    source = _OnDisk(path, index, whole, {line for line, _ in scan.damage})
    return Trace(path, scan.start, table, scan.events, scan.damage, source)


class _Chunk(NamedTuple):
    offset: int
    size: int
    first_line: int
    first_row: int
    time_before: int
    last_line_crc: int


@dataclass
class _OnDisk:
    """Reads just the bytes that the table was made from, so a trace that is still growing agrees with it."""

    path: Path
    index: list[_Chunk]
    record_lines: range
    damaged_lines: set[int]

    def records(self) -> Iterator[Record]:
        for records in self._records_in(self.index):
            yield from records

    def states(self, rows: Sequence[int]) -> list[Record]:
        wanted = {chunk: list(its_rows) for chunk, its_rows in groupby(sorted(rows), self._chunk_of)}
        found: dict[int, Record] = {}
        for chunk, records in zip(wanted, self._records_in(list(wanted)), strict=True):
            states = [record for record in records if record.event == "state"]
            found.update((row, states[row - chunk.first_row]) for row in wanted[chunk])
        return [found[row] for row in rows]

    def _chunk_of(self, row: int) -> _Chunk:
        return self.index[bisect_right(self.index, row, key=lambda chunk: chunk.first_row) - 1]

    def _records_in(self, wanted: list[_Chunk]) -> Iterator[list[Record]]:
        spans = [(chunk.offset, chunk.size) for chunk in wanted]
        try:
            for chunk, lines in zip(wanted, chunks_at(self.path, spans), strict=True):
                if not lines or crc32(lines[-1]) != chunk.last_line_crc:
                    raise BadLine
                yield self._parse(chunk, lines)
        except (BadLine, BrokenArchive) as error:
            raise InputError("the file changed while it was being read", self.path) from error

    def _parse(self, chunk: _Chunk, lines: list[bytes]) -> list[Record]:
        records, time = [], chunk.time_before
        for number, line in enumerate(lines, chunk.first_line):
            if number in self.record_lines and number not in self.damaged_lines and not line.isspace():
                records.append(parse_record(line, time))
                time = records[-1].t
        return records
