"""Earlier runs, read back from their report.json: what changed between two, and what to run again."""

import json
import re
from collections.abc import Collection, Iterator
from math import ceil
from pathlib import Path
from typing import NamedTuple

import msgspec

from stptester.errors import InputError
from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import FORMAT, Measurement, RunResult, ScenarioResult, Verdict, worst
from stptester.report import wording
from stptester.report.wording import TROUBLE
from stptester.text import format_ms, read_text

#: A time has moved if its least or its most differs by this share of the old value, and by this much.
MOVED_BY_SHARE = 0.1
MOVED_BY_NS = 1000

_BROKE, _FIXED, _UNJUDGED, _NEW, _MILDER = _HEADINGS = (
    "Broke",
    "Fixed",
    "No longer judged",
    "Newly judged, and passed",
    "Changed, but still not passing",
)

MAX_REPORT_BYTES = 256 << 20


class _Change(NamedTuple):
    subject: str
    old: Verdict | None
    new: Verdict | None

    @property
    def heading(self) -> str:
        old, new = self.old or Verdict.SKIPPED, self.new or Verdict.SKIPPED
        if new is old:
            return ""
        if new is Verdict.SKIPPED:
            return _UNJUDGED
        if new is Verdict.PASS:
            return _NEW if old is Verdict.SKIPPED else _FIXED
        return _BROKE if worst([old, new]) is new else _MILDER

    def __str__(self) -> str:
        return f"{self.subject}: {self.old or 'not run'} -> {self.new or 'not run'}"


class Comparison:
    def __init__(self, old: RunResult, new: RunResult) -> None:
        self._old, self._new = old, new
        before, after = _verdicts(old), _verdicts(new)
        self._changes = [_Change(each, before.get(each), after.get(each)) for each in before | after]

    @property
    def got_worse(self) -> bool:
        return any(change.heading == _BROKE for change in self._changes)

    def lines(self) -> Iterator[str]:
        for name, run in (("Old", self._old), ("New", self._new)):
            marks = "".join(f", {mark}" for mark in wording.marks_of(run))
            yield f"{name}: {wording.LABELS[run.verdict]}, {wording.format_tally(run.counts)}{marks}"
        sections = {name: [str(each) for each in self._changes if each.heading == name] for name in _HEADINGS}
        sections["Settings that changed"] = list(self._settings())
        sections["Timings that moved"] = list(self._timings())
        for heading, lines in sections.items():
            if lines:
                yield from ("", f"{heading}:", *(f"  {line}" for line in lines))
        yield from ("", "A verdict got worse." if self.got_worse else "No verdict got worse.")

    def _settings(self) -> Iterator[str]:
        old, new = self._old.settings, self._new.settings
        if not (old and new):
            if not self._old.bench_sha256 or self._old.bench_sha256 != self._new.bench_sha256:
                yield "not known: one of the reports is too old to hold its settings"
            return
        for key in old | new:
            if old.get(key) != new.get(key):
                yield f"{key}: {old.get(key, 'not set')} -> {new.get(key, 'not set')}"

    def _timings(self) -> Iterator[str]:
        before = {each.what: each for each in self._old.measurements if each.count}
        for new in self._new.measurements:
            old = before.get(new.what)
            if old and new.count and (_moved(old.least_ns, new.least_ns) or _moved(old.most_ns, new.most_ns)):
                yield f"{new.what}: {_span(old)} -> {_span(new)} (allowed: {wording.format_limits(new)})"


def _verdicts(run: RunResult) -> dict[str, Verdict]:
    verdicts = {"the run as a whole": run.verdict} | {f"rule {each.rule}": each.verdict for each in run.rules}
    verdicts |= {f"requirement {each.id}": each.verdict for each in run.requirements}
    verdicts |= {f"clause {each.id}": each.verdict for each in run.clauses}
    for scenario in run.scenarios:
        verdicts[scenario.id] = worst([scenario.verdict, verdicts.get(scenario.id, scenario.verdict)])
    return verdicts


def _moved(old_ns: int, new_ns: int) -> bool:
    return abs(new_ns - old_ns) >= max(MOVED_BY_SHARE * old_ns, MOVED_BY_NS)


def _span(measured: Measurement) -> str:
    return f"{format_ms(measured.least_ns)} to {format_ms(measured.most_ns)}"


def read_report(run: Path) -> RunResult:
    """`run` is a run's folder, or its report.json."""
    path = run / "report.json" if run.is_dir() else run
    if run.is_dir() and not path.exists():
        raise InputError("holds no report.json; `stptester replay RUN --out DIR` makes one from traces", run)
    try:
        report = msgspec.convert(
            json.loads(read_text(path, MAX_REPORT_BYTES)), RunResult, dec_hook=_stored_reason
        )
    except json.JSONDecodeError as error:
        raise InputError(f"not a report.json: {error.msg}", path, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a report.json: {error}", path) from error
    if report.format != FORMAT:
        raise InputError(
            f"this report has format {report.format}, but this version of stptester reads only format"
            f" {FORMAT}",
            path,
        )
    return report


def _stored_reason(_: type, text: object) -> Reason:
    if not isinstance(text, str):
        raise TypeError("Expected `str`")
    return Reason(ReasonCode.FROM_REPORT, note=text) if text else NO_REASON


def to_run_again(report: RunResult) -> tuple[Collection[str], int]:
    """The ids of the scenarios, and how many rounds of them repeat all that did not pass.

    What failed in a later round may need all that came before it, so then no scenario is left out.
    """
    troubled = [each for each in report.scenarios if each.verdict in TROUBLE]
    every_id = dict.fromkeys(each.id for each in report.scenarios)
    rounds = max((ceil(_place_in_run(each) / len(every_id)) for each in troubled), default=0)
    return (every_id if rounds > 1 else dict.fromkeys(each.id for each in troubled)).keys(), rounds


def _place_in_run(scenario: ScenarioResult) -> int:
    """A run's traces are named by it."""
    number = re.match(r"(\d{3,8})-", Path(scenario.trace).name)
    return int(number[1]) if number else 1
