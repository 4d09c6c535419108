"""A scenario that a Python test makes up as it goes: steps first, then checks."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

import pytest
from msgspec.structs import replace

from stptester.bench.checks import OWN_RULE, with_invariants
from stptester.bench.scenario import MAX_STEPS, Scenario
from stptester.bench.sink import Sink
from stptester.errors import BenchError, BenchLostError, InputError, Unsupported
from stptester.files import replacing
from stptester.judge.illustration import illustrate
from stptester.judge.results import ScenarioResult, Verdict
from stptester.judge.scenario import judge
from stptester.protocol import Conductor, Plan, Step
from stptester.pytest_plugin.outcomes import NoVerdict, raise_unless_passed
from stptester.pytest_plugin.run import Run
from stptester.records import Check, Record, ScenarioHeader
from stptester.trace.reader.traces import read_trace
from stptester.trace.recorder import recording
from stptester.trace.trace import Trace

#: Stands for the checks that were not made, so that such a trace is inconclusive in a replay too.
_UNFINISHED = Check(
    OWN_RULE,
    "The Python test makes its checks.",
    "false",
    doubt="The test has no stp.check(), or stopped before its end.",
)


def header_for(item: pytest.Item) -> ScenarioHeader:
    purpose = (getattr(getattr(item, "function", None), "__doc__", None) or "").strip()
    title = purpose.partition("\n")[0] or item.name
    return ScenarioHeader(item.nodeid, OWN_RULE, title, checks=(_UNFINISHED,), probed=True)


class LiveScenario:
    def __init__(self, run: Run, header: ScenarioHeader) -> None:
        self._run = run
        self._header = header
        self.protocol = run.runner.protocol
        self._step_count = 0
        self._planned: list[Step] = []
        self._checks: list[Check] = []
        self._skip = ""
        self._under_way: tuple[Callable[[Record], None], Conductor] | None = None
        self._open = ExitStack()
        self._trace: Trace | None = None
        self._over = self._concluded = False

    def perform(self, step: Step) -> None:
        __tracebackhide__ = True
        if self._over:
            raise RuntimeError("the scenario is over; all steps come before the first stp.check()")
        plan = self._plan(step)
        with self._run.minding_the_host():
            if plan.skip:
                self._end(Unsupported(plan.skip))
            else:
                self._advance(plan)
        if self._over:
            raise_unless_passed(self._judged([_UNFINISHED]), self._run.shown_folder)

    def check(self, check: Check) -> None:
        """A skip is kept for the test's end, so that it hides no failure of a later check."""
        __tracebackhide__ = True
        if self._concluded:
            raise RuntimeError("the test is over; stp.check() belongs in its body")
        with self._run.minding_the_host():
            self._advance(Plan())
            self._end()
        result = self._judged([check])
        self._checks.append(check)
        if result.verdict is not Verdict.SKIPPED:
            raise_unless_passed(result, self._run.shown_folder)
        elif not check.optional:
            self._skip = self._skip or result.reason

    def conclude(self, raised: BaseException | None = None) -> None:
        """Ends the scenario and counts it, once. If the test raised nothing, raises what it has missed."""
        __tracebackhide__ = True
        if self._concluded:
            return
        self._concluded = True
        with self._run.minding_the_host():
            self._end(self._ending_for(raised))
            if self._trace is None:
                # The test broke before its first step. The run is one scenario short, and so does not pass.
                return
            result = self._keep(self._final_checks(raised))
        # A test may expect a check to fail, and catch that.
        expected = self._checks and result.verdict is Verdict.FAIL
        if raised is None and not expected:
            raise_unless_passed(result, self._run.shown_folder)
            if self._skip:
                pytest.skip(self._skip)

    def _plan(self, step: Step) -> Plan:
        __tracebackhide__ = True
        self._step_count += 1
        if self._step_count > MAX_STEPS:
            raise ValueError(f"a scenario has at most {MAX_STEPS} steps; count= repeats one")
        try:
            plan = self._run.runner.plan(Scenario(self._header, (step,), self.protocol.name), self._planned)
        except InputError as error:
            raise ValueError(error.cause) from None
        self._planned += plan.steps
        return plan

    def _advance(self, plan: Plan) -> None:
        if not (self._under_way or self._over):
            self._begin()
        if self._under_way:
            write, conductor = self._under_way
            # Whatever is raised here ends the scenario, as it would inside the conductor's `with` block.
            with self._open.pop_all() as opened:
                for omission in plan.omitted:
                    write(Record("omitted", 0, note=omission))
                conductor.perform(plan.steps)
                self._open = opened.pop_all()

    def _begin(self) -> None:
        runner = self._run.begun()
        try:
            runner.connect()
        except BenchLostError as error:
            self._over = True
            self._trace = self._run.begun().record_unplayed(self._header, "error", str(error))
            return
        sink = runner.new_sink(self._header)
        with ExitStack() as opened:
            opened.callback(self._ended, sink)
            traced = opened.enter_context(sink.writing())
            opened.enter_context(suppress(BenchLostError))  # The conductor has recorded it.
            conductor, alive = opened.enter_context(runner.conducting(traced))
            if alive:
                self._under_way, self._open = (traced.write, conductor), opened.pop_all()

    def _end(self, cause: BaseException | None = None) -> None:
        if self._under_way:
            self._open.__exit__(type(cause) if cause else None, cause, None)
        elif not self._over and isinstance(cause, Unsupported):
            self._trace = self._run.begun().record_unplayed(self._header, "skip", str(cause))
        self._over = True

    def _ended(self, sink: Sink) -> None:
        self._under_way, self._over = None, True
        self._trace = sink.trace()

    def _ending_for(self, raised: BaseException | None) -> BaseException | None:
        if raised is None and not self._under_way:
            return Unsupported("the test takes the stp fixture, but does not use it")
        if isinstance(raised, pytest.skip.Exception):
            return Unsupported(raised.msg or "the test skipped itself")
        return raised if isinstance(raised, KeyboardInterrupt) else None

    def _final_checks(self, raised: BaseException | None) -> list[Check]:
        explained = raised is None or isinstance(raised, NoVerdict | pytest.skip.Exception)
        if self._checks and (explained or self._judged(self._checks).verdict is Verdict.FAIL):
            return self._checks
        return [*self._checks, _UNFINISHED]

    def _judged(self, checks: list[Check]) -> ScenarioResult:
        return judge(self._trace_with(checks))

    def _trace_with(self, checks: list[Check]) -> Trace:
        if self._trace is None:
            raise NoVerdict(Verdict.ERROR, "ERROR the trace could not be written")
        # Anything unexpected is judged under this rule.
        rule = next(
            (each.rule for each in checks if not self._run.bench.device.waives(each.rule)), checks[0].rule
        )
        header = replace(self._header, rule=rule, checks=with_invariants(checks, self.protocol))
        self._trace.start = replace(self._trace.start, scenario=header)
        return self._trace

    def _keep(self, checks: list[Check]) -> ScenarioResult:
        """Writes the checks into the trace's first record, where a replay looks for them."""
        trace = self._trace_with(checks)
        try:
            with replacing(trace.path) as draft, recording(draft, trace.start) as recorder:
                for record in trace.records():
                    recorder.write(record)
        except OSError as error:
            raise BenchError(f"cannot write {trace.path}: {error.strerror}") from error
        trace = read_trace(trace.path)
        result = illustrate(judge(trace), trace)
        self._run.runner.note_life(trace, result)
        self._run.tally.add(trace.start, result)
        return result
