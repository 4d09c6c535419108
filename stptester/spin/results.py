"""What a check of a Promela model returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

SearchVerdict = Literal["pass", "inconclusive", "fail"]
Kind = Literal["assertions", "deadlock", "ltl", "never", "acceptance", "non-progress"]

#: From best to worst.
VERDICTS: tuple[SearchVerdict, ...] = ("pass", "inconclusive", "fail")


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Statement:
    process: str
    place: Place
    text: str


@dataclass(frozen=True)
class Step:
    number: int
    """SPIN's depth, which also counts the claim's moves."""
    statement: Statement
    effects: list[str]
    printed: str


@dataclass(frozen=True)
class Counterexample:
    steps: list[Step]
    loop_from: int | None
    """Steps from this number on repeat forever; if there are none, the last state does."""
    skipped: int
    """Steps before this number were not replayed."""
    unfinished: list[Statement]
    """Where each process that is not at a valid end stands after the last step."""


@dataclass(frozen=True)
class Statistics:
    states: int
    transitions: int
    depth: int
    memory_mb: float
    cpu_seconds: float


@dataclass(frozen=True)
class Result:
    kind: Kind
    name: str
    formula: str
    verdict: SearchVerdict
    reason: str
    statistics: Statistics | None
    counterexample: Counterexample | None


@dataclass(frozen=True)
class Unreached:
    statements: list[Statement] | None
    """None if no search covered every state."""


def worst_verdict(results: Iterable[Result]) -> SearchVerdict:
    return max((result.verdict for result in results), key=VERDICTS.index)
