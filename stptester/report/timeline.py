"""A trace as lines of text, for `stptester show`."""

from collections.abc import Iterator
from dataclasses import dataclass

from stptester.errors import InputError, suggest
from stptester.judge.results import in_microseconds
from stptester.judge.timeline import describer_of, entry_of
from stptester.records import Record, Start
from stptester.report.wording import format_entry, marks
from stptester.text import parse_duration, parse_hex, printable
from stptester.trace.reader.lines import MAX_TIME_NS
from stptester.trace.trace import Trace

_BYTES_IN_A_LINE = 16
_ATOMS_COLUMN = 72
_HEX_INDENT = " " * 19


@dataclass(frozen=True)
class Selection:
    packets: frozenset[int]
    atoms: frozenset[str]
    earliest_ns: int
    latest_ns: int

    @classmethod
    def from_options(
        cls, packets: list[int], atoms: list[str], earliest: str | None, latest: str | None
    ) -> "Selection":
        span = _time("--from", earliest, 0), _time("--to", latest, MAX_TIME_NS)
        if span[0] > span[1]:
            raise InputError(f"--from {earliest} is after --to {latest}")
        return cls(frozenset(packets), frozenset(atoms), *span)

    def check_against(self, trace: Trace) -> None:
        known = set(trace.suite.vocabulary.atoms).union(*trace.table.label_sets)
        for atom in sorted(self.atoms - known):
            raise InputError(f"unknown atom '{atom}'{suggest(atom, known)}")
        for packet in sorted(self.packets):
            if packet < 0 or packet not in trace.table.packets:
                raise InputError(f"there is no packet {packet} in this trace", trace.path)

    def keeps(self, record: Record) -> bool:
        if not self.earliest_ns <= record.t <= self.latest_ns:
            return False
        if record.event == "end":
            return not self.atoms or "end" in self.atoms
        if record.event != "state":
            return not (record.signals or self.atoms or self.packets)
        in_life = not self.packets or record.packet in self.packets
        return in_life and not (self.atoms and self.atoms.isdisjoint(record.atoms))


def _time(option: str, text: str | None, default: int) -> int:
    try:
        return default if text is None else 0 if text == "0" else parse_duration(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from error


def timeline_lines(trace: Trace, selection: Selection, with_hex: bool, with_atoms: bool) -> Iterator[str]:
    yield from _heading(trace.start)
    describer = describer_of(trace.start)
    matched, is_fine = False, trace.suite.vocabulary.in_microseconds
    for record in filter(selection.keeps, trace.records()):
        matched = True
        moment = entry_of(record, describer)
        moment = in_microseconds(moment) if is_fine else moment
        line, atoms = format_entry(moment), " ".join(record.atoms)
        if with_atoms and record.event == "state" and not moment.text.startswith(atoms):
            line = f"{line:<{_ATOMS_COLUMN}}  {printable(atoms)}"
        life = f"#{record.packet}" if record.event == "state" and record.packet is not None else ""
        yield f"{life:>5} {line}"
        if with_hex and record.bytes:
            yield from _hex_lines(record.bytes)
    if not matched:
        yield "No records match."


def _heading(start: Start) -> Iterator[str]:
    parts = [start.scenario.id, start.scenario.title] if start.scenario else []
    parts += marks(start.simulated, start.bench.caveats().unconfirmed_layout if start.bench else "")
    if parts:
        yield printable("    ".join(filter(None, parts)))


def _hex_lines(text: str) -> Iterator[str]:
    try:
        data = parse_hex(text)
    except ValueError as error:
        yield printable(f"{_HEX_INDENT}{error}")
        return
    for offset in range(0, len(data), _BYTES_IN_A_LINE):
        yield f"{_HEX_INDENT}{offset:04x}  {data[offset : offset + _BYTES_IN_A_LINE].hex(' ')}"
