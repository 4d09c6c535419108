"""A run on standard output: its banner, a line for each scenario, and the summary."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from stptester import __version__
from stptester.judge.reasons import ReasonCode
from stptester.judge.results import RunResult, ScenarioResult, Verdict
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


class Progress:
    """A line for each finished scenario and, on a terminal, a live line for the one under way."""

    def __init__(self, folder: Path, total: int | None, quiet_passes: bool = False) -> None:
        self._folder = folder
        self._total = total
        self._quiet_passes = quiet_passes
        self._counts: Counter[Verdict] = Counter()
        self._live_line = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._show_live("")

    def begin(self, scenario_id: str) -> None:
        place = f"{self._counts.total() + 1}" + (f"/{self._total}" if self._total else "")
        so_far = f"  ({wording.format_counts(self._counts)})" if self._counts else ""
        self._show_live(f"[{place}] {scenario_id}{so_far}")

    def finish(self, result: ScenarioResult) -> None:
        self._counts[result.verdict] += 1
        if self._quiet_passes and result.verdict not in TROUBLE:
            return
        detail = "" if result.verdict is Verdict.PASS else sentence(result.reason)
        if self._quiet_passes and result.trace:  # in a soak, the id does not tell which trace it was
            detail += f"    {wording.trace_path(result, self._folder)}"
        self._show_live("")
        _print([headline(result.verdict, result.id, detail)])

    def say(self, text: str) -> None:
        under_way = self._live_line
        self._show_live("")
        _print(text.split("\n"))
        self._show_live(under_way)

    def _show_live(self, line: str) -> None:
        if not sys.stdout.isatty() or not (line or self._live_line):
            return
        # A carriage return goes back over one row only, so the line is kept to one, of narrow characters.
        width = shutil.get_terminal_size().columns - 1
        self._live_line = printable(line).encode("ascii", "backslashreplace").decode()[:width]
        write_output(f"\r{'':{width}}\r{self._live_line}")


def banner(unit: str, link: str, simulated: bool, provisional_layout: bool, seed: int | None) -> str:
    subject = " on ".join(filter(None, (unit, link)))
    facts = ", ".join(filter(None, (subject, "" if seed is None else f"seed {seed}")))
    title = f"stptester {__version__}: {facts}".removesuffix(": ")
    return "\n".join([printable(title), *_mark_lines(simulated, provisional_layout)])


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
            _print(["", *lines])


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
    ]
    return _table(("Verdict", "Rule", "Basis", ""), rows)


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
            *wording.format_times(measured)[:2],
            wording.format_limits(measured) + ("  (outside)" if wording.is_outside_limits(measured) else ""),
        )
        for measured in run.measurements
    ]
    yield from _table(("Measured", "Times", "Least", "Most", "Limits"), rows, align="<>>><")
    yield from wording.left_out_lines(run.measurements)


def _closing_lines(run: RunResult, folder: Path, wrote_reports: bool) -> Iterator[str]:
    yield from _mark_lines(run.simulated, run.provisional_layout, run.simulator)
    yield wording.format_tally(run.counts)
    yield f"{LABELS[run.verdict]}  {wording.run_reason(run)}".rstrip()
    if wrote_reports:
        tables = {"matrix.csv": run.requirements, "compliance.csv": run.clauses}
        *others, last = "report.json", "junit.xml", *(name for name, rows in tables.items() if rows)
        yield f"Reports: {folder / 'report.html'}, with {', '.join(others)} and {last} beside it"


def _mark_lines(simulated: bool, provisional_layout: bool, simulator: str = "") -> list[str]:
    marks = wording.marks(simulated, provisional_layout, simulator)
    return [f"{mark}: {meaning}." for mark, meaning in marks.items()]


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]], align: str = "<<<<") -> Iterator[str]:
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for row in (heads, *rows):
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True))
        yield "  ".join(cells).rstrip()


def _print(lines: Iterable[str]) -> None:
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
