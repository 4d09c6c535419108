"""A run on standard output: its banner and its summary."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from stptester import __version__
from stptester.judge.reasons import ReasonCode
from stptester.judge.results import RunResult, Verdict
from stptester.protocol import suite_named
from stptester.report import compliance, wording
from stptester.report.sentences import sentence
from stptester.report.summary import cause_text, waiver_lines
from stptester.report.wording import INDENT, LABELS, TROUBLE, failure_text, headline
from stptester.text import printable, write_output

MOST_FAILURES_IN_FULL = 5

#: A line that begins with one of these has it coloured.
_STYLES = {
    "PASS": "green",
    "FAIL": "bold red",
    "CAUSE": "bold red",
    "ERROR": "bold magenta",
    "INCONCLUSIVE": "bold yellow",
    "SKIP": "dim",
    "WAIVED": "cyan",
    "SIMULATED": "bold yellow",
    "PROVISIONAL LAYOUT": "bold yellow",
}


def banner(unit: str, link: str, simulated: bool, unconfirmed_layout: str, seed: int | None) -> str:
    subject = " on ".join(filter(None, (unit, link)))
    facts = ", ".join(filter(None, (subject, "" if seed is None else f"seed {seed}")))
    title = f"stptester {__version__}: {facts}".removesuffix(": ")
    return "\n".join([printable(title), *mark_lines(wording.marks(simulated, unconfirmed_layout))])


def print_summary(run: RunResult, folder: Path, wrote_reports: bool = True) -> None:
    sections = (
        *_failure_sections(run, folder),
        _formula_lines(run, folder) if wording.asks_only_formulas(run) else _rule_lines(run),
        (line for waiver in run.waivers for line in waiver_lines(waiver)),
        _compliance_lines(run),
        _requirement_lines(run),
        _measurement_lines(run),
        (f"NOTE  {note}" for note in (*run.warnings, *wording.omissions(run))),
        _closing_lines(run, folder, wrote_reports),
    )
    for section in sections:
        if lines := list(section):
            print_lines(["", *lines])


def _failure_sections(run: RunResult, folder: Path) -> Iterator[list[str]]:
    """Each cause once, then what did not pass for no known cause."""
    for number, cause in enumerate(run.causes, start=1):
        yield cause_text(number, cause, run, folder).split("\n")
    explained = {Verdict.FAIL} if run.causes else set()
    shown = [
        each
        for each in wording.troubled(run)
        if each.verdict not in explained and each.reason.code is not ReasonCode.STILL_HUNG
    ][:MOST_FAILURES_IN_FULL]
    for scenario in shown:
        yield failure_text(scenario, folder).split("\n")
    more = sum(run.counts.get(verdict, 0) for verdict in TROUBLE if verdict not in explained) - len(shown)
    if more > 0:
        yield [f"... and {more:,} more that did not pass."]


def _compliance_lines(run: RunResult) -> Iterator[str]:
    if run.clauses:
        yield compliance.tally_text(run)
    rows = [(LABELS[each.verdict], each.subset, compliance.claim_text(each)) for each in run.subsets]
    yield from _table(("Verdict", "Subset", ""), rows, align="<<<")


def _requirement_lines(run: RunResult) -> Iterator[str]:
    rows = [(LABELS[each.verdict], each.id, sentence(each.reason)) for each in run.requirements]
    return _table(("Verdict", "Requirement", ""), rows, align="<<<")


def _rule_lines(run: RunResult) -> Iterator[str]:
    rows = [
        ("WAIVED" if rule.waived else LABELS[rule.verdict], rule.rule, rule.basis, sentence(rule.reason))
        for rule in run.rules
        # The last line counts them.
        if rule.reason.code is not ReasonCode.NOT_CHECKED
    ]
    yield from _table(("Verdict", "Rule", "Basis", ""), rows)
    if any(rule.verdict is Verdict.FAIL for rule in run.rules):
        yield suite_named(run.protocol).about_bases


def _formula_lines(run: RunResult, folder: Path) -> Iterator[str]:
    for scenario in run.scenarios:
        if len(run.scenarios) > 1:
            yield f"In {wording.trace_path(scenario, folder)}:"
        for check in scenario.checks:
            yield headline(check.verdict, check.formula)
            if check.verdict is not Verdict.PASS and check.reason:
                yield INDENT + sentence(check.reason)


def _measurement_lines(run: RunResult) -> Iterator[str]:
    rows = [
        (
            measured.what,
            f"{measured.count:,}",
            *wording.format_times(measured),
            wording.format_limits(measured)
            + (f"  ({measured.outside:,} outside)" if measured.outside else ""),
        )
        for measured in run.measurements
    ]
    yield from _table(("Measured", "Count", *wording.TIME_HEADS, "Limits"), rows, align="<>>>>><")
    yield from wording.uncertainty_lines(run.measurements)


def _closing_lines(run: RunResult, folder: Path, wrote_reports: bool) -> Iterator[str]:
    yield from mark_lines(wording.marks_of(run))
    yield wording.format_tally(run.counts)
    yield f"{LABELS[run.verdict]}  {wording.run_reason(run)}".rstrip()
    if wrote_reports:
        tables = {"matrix.csv": run.requirements, "compliance.csv": run.clauses}
        *others, last = "report.json", "junit.xml", *(name for name, rows in tables.items() if rows)
        yield f"Reports: {folder / 'report.html'}, with {', '.join(others)} and {last} beside it"


def mark_lines(marks: dict[str, str]) -> list[str]:
    return [printable(f"{mark}: {meaning}.") for mark, meaning in marks.items()]


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]], align: str = "<<<<") -> Iterator[str]:
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for row in (heads, *rows):
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True))
        yield "  ".join(cells).rstrip()


def print_lines(lines: Iterable[str]) -> None:
    safe = [printable(line) for line in lines]
    if sys.stdout.isatty():
        _print_in_colour(safe)
    else:
        write_output("".join(f"{line}\n" for line in safe))


def _print_in_colour(lines: Iterable[str]) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    with console.capture() as coloured:
        for line in lines:
            word = next(filter(line.startswith, _STYLES), "")
            console.print(Text.assemble((word, _STYLES.get(word, "")), line.removeprefix(word)))
    write_output(coloured.get())
