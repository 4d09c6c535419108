"""What changed between two runs."""

from collections.abc import Iterator
from typing import NamedTuple

from stptester.judge.results import Measurement, RunResult, Verdict, worst
from stptester.report import wording
from stptester.text import format_ms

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
            marks = "".join(f", {mark}" for mark in wording.marks(run.simulated, run.provisional_layout))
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
    for scenario in run.scenarios:
        verdicts[scenario.id] = worst([scenario.verdict, verdicts.get(scenario.id, scenario.verdict)])
    return verdicts


def _moved(old_ns: int, new_ns: int) -> bool:
    return abs(new_ns - old_ns) >= max(MOVED_BY_SHARE * old_ns, MOVED_BY_NS)


def _span(measured: Measurement) -> str:
    return f"{format_ms(measured.least_ns)} to {format_ms(measured.most_ns)}"
