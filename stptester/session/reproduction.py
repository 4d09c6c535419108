"""From the trace of a failure to the shortest scenario file that repeats it, by trials on the bench."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from stptester.bench.bench_file import BenchSource
from stptester.bench.checks import invariants, with_invariants
from stptester.bench.scenario import MAX_STEPS, Scenario
from stptester.bench.steps import StepTable, step_from
from stptester.errors import InputError
from stptester.explorer.found import scenario_text
from stptester.explorer.shrinker import Candidate, Shrinker, after_bursts
from stptester.files import new_file
from stptester.judge.reasons import FATAL
from stptester.judge.results import CheckResult, ScenarioResult, Verdict
from stptester.judge.scenario import judge
from stptester.records import RunHeader, ScenarioHeader
from stptester.report.sentences import sentence
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.text import counted
from stptester.trace.reader.traces import find_traces, read_trace
from stptester.trace.trace import Trace

CONFIRMATIONS = 2

_BETWEEN_SCENARIOS: StepTable = {"wait": "settled"}


class Failure(NamedTuple):
    """Two scenarios with the same one are taken to show the same defect."""

    rule: str
    is_hang: bool

    @classmethod
    def of(cls, check: CheckResult) -> "Failure":
        return cls(check.rule, check.reason.code in FATAL)

    @property
    def name(self) -> str:
        return "hang" if self.is_hang else self.rule


def first_failed(result: ScenarioResult) -> CheckResult | None:
    """The later ones may only follow from it."""

    def time_ns(check: CheckResult) -> int:
        return max((entry.t for entry in check.counterexample if entry.marked), default=result.duration_ns)

    return min((each for each in result.checks if each.verdict is Verdict.FAIL), key=time_ns, default=None)


class _TrialsOver(Exception):
    """Its text says why."""


class Reproduction:
    """Raises InputError for a trace that shows no failure, or holds no steps."""

    def __init__(self, trace: Trace) -> None:
        header, failed = trace.start.scenario, first_failed(judge(trace))
        if failed is None:
            raise InputError("shows no failure, so there is nothing to shrink", trace.path)
        if not (header and header.steps):
            cause = "holds no steps: it is a capture, or a script or an older version made it"
            raise InputError(cause, trace.path)
        self._trace, self._failed = trace, failed
        self.failure = Failure.of(failed)
        # A hang, or a packet that nothing explains, fails a check that every scenario makes unasked.
        check = next((each for each in header.checks if each.formula == failed.formula), header.checks[0])
        self._check = replace(check, invariant=False, optional=True)
        self.best = Candidate(header.steps)
        #: Whether the bench showed the failure in each of the last trials.
        self.is_confirmed = False
        #: What a reader of the file should know.
        self.notes: list[str] = []
        self._deadline = 0.0
        self._reference: Session | None = None

    def shrink(self, session: Session, budget_s: float, out: Path) -> None:
        """Writes the best so far, whatever ends the search."""
        self._session, self._name = session, out.stem
        self._deadline = time.monotonic() + budget_s
        with new_file(out) as draft:
            try:
                self._search_and_confirm()
            finally:
                if self._reference:
                    self._reference.close()
            source = f"Shrunk from {self._trace.path.name}, which failed: {sentence(self._failed.reason)}"
            text = scenario_text(session.suite.name, self.best, self._check, [source, *self.notes])
            draft.write_text(text, encoding="utf-8")

    def _search_and_confirm(self) -> None:
        try:
            self._search()
        except _TrialsOver as why:
            self.notes.append(f"Shrinking ended early, because {why}.")
        self._deadline = float("inf")
        try:
            repeats = sum(bool(self._failing_round(self.best)) for _ in range(CONFIRMATIONS))
            self.is_confirmed = repeats == CONFIRMATIONS
            if not self.is_confirmed:
                self.notes.append(
                    f"The failure does not repeat reliably: it occurred in {repeats} of {CONFIRMATIONS}"
                    " tries."
                )
        except _TrialsOver:
            self.notes.append("These steps were not tried again, so the failure may not repeat.")

    def _search(self) -> None:
        self._reference = self._reference_if_needed()
        for candidate in self._with_history():
            if rounds := self._failing_round(candidate):
                shrinker = Shrinker(Candidate(candidate.steps, rounds), self._failing_round, self._has_count)
                try:
                    return shrinker.run()
                finally:
                    self.best = shrinker.best
        return None

    def _with_history(self) -> Iterator[Candidate]:
        """The scenario alone; then after ever more of those before it; then with bursts, or many times."""
        yield self.best
        if self._session.traits.fresh_each_scenario:
            return
        steps, scenarios = list(self.best.steps), 1
        for earlier in _earlier_steps(self._trace):
            if len(earlier) + len(steps) >= MAX_STEPS:
                break
            steps, scenarios = [*earlier, _BETWEEN_SCENARIOS, *steps], scenarios + 1
            if scenarios.bit_count() == 1:
                yield Candidate(steps)
        # Twice the run, since it cannot be told how much of it took part.
        work = 2 * (self._trace.start.run or RunHeader()).number * Candidate(steps).work // scenarios
        yield after_bursts(self.best.steps, self._has_count, work)
        yield self.best.repeated_to(work)
        if scenarios > 1:
            yield Candidate(steps).repeated_to(work)

    def _failing_round(self, candidate: Candidate) -> int:
        """0 if no round fails in the same way, or if a conforming device would fail too."""
        try:
            steps = tuple(step_from(each, type(self._session.suite)) for each in candidate.steps)
        except InputError:
            return 0  # It lacks a key that its step needs.
        checks = with_invariants([self._check], type(self._session.suite))
        header = ScenarioHeader(self._name, self._check.rule, checks=checks, probed=True)
        scenario = Scenario(header, steps, self._session.suite.name)
        rounds = self._play(self._session, scenario, candidate.rounds)
        return 0 if rounds and self._reference and self._play(self._reference, scenario, 1) else rounds

    def _play(self, session: Session, scenario: Scenario, rounds: int) -> int:
        try:
            plan = session.plan(scenario)
        except InputError:
            return 0  # It is past a limit.
        self._require_time()
        if not session.renew() and not self.notes:
            self.notes.append(
                "The bench has no way to reset the unit, so earlier trials may have affected later ones."
            )
        for number in range(1, rounds + 1):
            result = run_scenario(session, scenario, plan)
            if any(
                Failure.of(each) == self.failure for each in result.checks if each.verdict is Verdict.FAIL
            ):
                return number
            self._require_time()
            if result.verdict is Verdict.ERROR or session.traces.run.hung_in:
                if number == 1 and not session.is_alive():
                    raise _TrialsOver("the unit no longer answers")
                break
        return 0

    def _require_time(self) -> None:
        if self._session.stop.is_set():
            raise _TrialsOver("it was interrupted")
        if time.monotonic() > self._deadline:
            raise _TrialsOver("the time allowed by --budget was used up")

    def _has_count(self, step: StepTable) -> bool:
        return "count" in self._session.suite.steps[next(iter(step))].__struct_fields__

    def _reference_if_needed(self) -> Session | None:
        """An invariant holds whatever the steps are. Any other check may fail for want of a step."""
        suite = self._session.suite
        always = {each.formula for each in invariants(suite.name)}
        if self._check.formula in always or self._check.formula != self._failed.formula:
            return None
        if suite.simulator:
            reference = Session(BenchSource(self._session.source.file, "sim://", suite.name))
            steps = tuple(step_from(each, type(suite)) for each in self.best.steps)
            header = ScenarioHeader(self._name, self._check.rule, checks=(self._check,), probed=True)
            if not self._play(reference, Scenario(header, steps, suite.name), 1):
                return reference
            reference.close()
        self.notes.append(
            "No simulated device passes this check. Make sure that a good unit passes these steps."
        )
        return None

    def summary(self) -> str:
        rounds = f", played {self.best.rounds} times" if self.best.rounds > 1 else ""
        return counted(len(self.best.steps), "step") + rounds


def _earlier_steps(trace: Trace) -> Iterator[tuple[StepTable, ...]]:
    """Those of the same run's scenarios, the latest first. Their traces' names begin with their numbers."""
    run = trace.start.run or RunHeader()
    number = run.number
    for path in reversed(find_traces([trace.path.parent])):
        if path.name < trace.path.name:
            with suppress(InputError):
                start = read_trace(path).start
                if start.run and start.run.began_utc == run.began_utc and start.run.number < number:
                    number = start.run.number
                    if start.scenario and start.scenario.steps:
                        yield start.scenario.steps
