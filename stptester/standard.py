"""A standard's requirements as data, from which the judge makes the compliance matrix."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

#: For each thing that a suite looks for in the traffic, the least and the most value that a run showed.
Observed = Mapping[Hashable, tuple[int, int]]


class ClauseCheck(NamedTuple):
    """What tests a requirement: every check of a rule, or the one with this formula."""

    #: The rule's name, or the common check's.
    name: str
    formula: str = ""
    #: Atoms joined by `!`, `&` and `|`. They narrow the check's triggers to what the requirement is about.
    when: str = ""
    #: If False, a failure counts against the requirement, but the requirement can pass without this check.
    needed: bool = True


@dataclass(frozen=True)
class Clause:
    """One requirement."""

    id: str
    title: str
    binds: str
    checks: tuple[ClauseCheck, ...] = ()
    #: If it has no checks, why.
    untested: str = ""
    #: The conformance subsets that call it up.
    subsets: tuple[str, ...] = ()
    #: Where one check serves several requirements: what a state of the packet has if this one is broken.
    broken_if: str = ""
    #: Whether other requirements state the same more exactly. A failure then cites one of those.
    general: bool = False


@dataclass(frozen=True, eq=False)
class Standard:
    name: str
    #: In the standard's own order.
    clauses: tuple[Clause, ...]

    def tested_by(self, rule: str, formula: str) -> list[tuple[Clause, ClauseCheck]]:
        return [*self._index.get(formula, ()), *self._index.get(rule, ())]

    @cached_property
    def _index(self) -> dict[str, list[tuple[Clause, ClauseCheck]]]:
        index = defaultdict(list)
        for clause in self.clauses:
            for check in clause.checks:
                index[check.formula or check.name].append((clause, check))
        return index


class Cell(Struct, frozen=True):
    text: str = ""
    #: The run showed it, or the bench file states it, or neither.
    source: Literal["measured", "declared", "unknown"] = "unknown"


class ProductTable(Struct, frozen=True):
    """A table of the product's characteristics, which the standard asks of a supplier."""

    title: str
    columns: tuple[str, ...]
    #: A row has a cell for each column, or one for them all.
    rows: dict[str, tuple[Cell, ...]]
