"""A trace as the judge takes it: its states in columns, and its records on request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from stptester.logic.traces.table import StateTable
from stptester.protocol import Suite, suite_named
from stptester.records import BENCH_EVENTS, Record, Start
from stptester.text import format_ms

_LISTED_DAMAGE = 10


class RecordSource(Protocol):
    def records(self) -> Iterator[Record]: ...

    def states(self, rows: Sequence[int]) -> list[Record]: ...


@dataclass(slots=True, eq=False)
class Trace:
    path: Path
    start: Start
    table: StateTable
    #: The records whose event is one of BENCH_EVENTS.
    events: list[Record]
    #: The number of each line that could not be read, and why.
    damage: list[tuple[int, str]]
    _source: RecordSource

    @classmethod
    def from_records(cls, start: Start, records: list[Record], path: Path) -> "Trace":
        """A trace in memory. The records are taken to be whole and in order."""
        states = [record for record in records if record.event == "state"]
        table = StateTable.from_states(
            [(state.t, state.packet, state.atoms) for state in states],
            end_ns=max(records[-1].t, states[-1].t if states else 0) if records else 0,
            cut=not records or records[-1].event != "end",
        )
        events = [record for record in records if record.event in BENCH_EVENTS]
        return cls(path, start, table, events, [], _InMemory(records, states))

    @property
    def suite(self) -> Suite[Any]:
        """A trace that only lists states has its protocol's default bench."""
        suite = suite_named(self.start.protocol)
        return suite(self.start.bench or suite.settings())

    def records(self) -> Iterator[Record]:
        """Every whole record after `start`, in order. One with no time has that of the record before."""
        return self._source.records()

    def states(self, rows: Sequence[int]) -> list[Record]:
        """The records of these rows of the table."""
        return self._source.states(rows)

    def has_state(self, *atoms: str) -> bool:
        """Whether any one state has all these atoms."""
        return any(labels.issuperset(atoms) for labels in self.table.label_sets)

    def before(self, end_ns: int, *, cut: bool) -> "Trace":
        """What came before this time. Unless it is to count as `cut`, the observation ends there."""
        records = [record for record in self.records() if record.t < end_ns and record.event != "end"]
        part = Trace.from_records(
            self.start, records if cut else [*records, Record("end", end_ns)], self.path
        )
        # A stall is noted only when it is over.
        part.events = self.events
        return part

    def flaws(self) -> list[str]:
        """The first damaged lines and a cut, in words."""
        flaws = [f"{self.path}:{line}: {cause}" for line, cause in self.damage[:_LISTED_DAMAGE]]
        if len(self.damage) > _LISTED_DAMAGE:
            flaws.append(f"{self.path}: {len(self.damage):,} lines are damaged in all")
        if self.table.cut:
            flaws.append(
                f"{self.path}: the trace breaks off at {format_ms(self.table.end_ns)}, with no end record"
            )
        return flaws


@dataclass(slots=True)
class _InMemory:
    all_records: list[Record]
    state_records: list[Record]

    def records(self) -> Iterator[Record]:
        return iter(self.all_records)

    def states(self, rows: Sequence[int]) -> list[Record]:
        return [self.state_records[row] for row in rows]
