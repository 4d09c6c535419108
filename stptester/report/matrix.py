"""matrix.csv: the verification matrix, with a row for each requirement."""

import csv
import io
from collections.abc import Iterable, Sequence

from stptester.judge.results import RequirementResult, RunResult, Verdict, worst
from stptester.report import wording
from stptester.report.sentences import sentence
from stptester.text import printable

_COLUMNS = (Verdict.PASS, *wording.TROUBLE, Verdict.SKIPPED)


def matrix_csv(run: RunResult) -> bytes:
    rows: list[Sequence[str]] = [("requirement", "verdict", "verified_by", "reason", *_COLUMNS, "marks")]
    marks = ", ".join(wording.marks_of(run))
    for each in run.requirements:
        selectors = ", ".join(coverage.selector for coverage in each.evidence)
        scenarios = (", ".join(_scenarios_with(verdict, each)) for verdict in _COLUMNS)
        rows.append((each.id, each.verdict, selectors, sentence(each.reason), *scenarios, marks))
    return spreadsheet(rows)


def spreadsheet(rows: Iterable[Sequence[str]], encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode(encoding)


def _scenarios_with(verdict: Verdict, requirement: RequirementResult) -> list[str]:
    tables = [coverage.scenarios for coverage in requirement.evidence]
    names = dict.fromkeys(name for table in tables for name in table)
    return [name for name in names if worst(table[name] for table in tables if name in table) is verdict]


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
