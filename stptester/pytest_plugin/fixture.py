"""The `stp` fixture: a script whose verdict becomes its test's outcome."""

from collections.abc import Callable

import pytest

from stptester.api.calls import Calls
from stptester.api.script import UNFINISHED, Script
from stptester.bench.checks import OWN_RULE
from stptester.errors import Interrupted, Unsupported
from stptester.judge.results import ScenarioResult, Verdict
from stptester.pytest_plugin.outcomes import NoVerdict, raise_unless_passed
from stptester.pytest_plugin.run import Run
from stptester.records import Check, ScenarioHeader
from stptester.report.sentences import sentence

__tracebackhide__ = True


def header_for(item: pytest.Item) -> ScenarioHeader:
    purpose = (getattr(getattr(item, "function", None), "__doc__", None) or "").strip()
    title = purpose.partition("\n")[0] or item.name
    return ScenarioHeader(item.nodeid, OWN_RULE, title, checks=(UNFINISHED,), probed=True)


class Stp(Calls):
    """One scenario. A step that the bench cannot do, or does not allow, skips the test."""

    def __init__(self, run: Run, item: pytest.Item) -> None:
        self._run = run
        self._script = Script(run.session, header_for(item))
        self._result: ScenarioResult | None = None
        self._concluded = False
        self._skip = ""
        #: The rules whose failure a check has raised. The test may have expected that, and caught it.
        self._raised: set[str] = set()

    def _conclude(self, raised: BaseException | None = None) -> None:
        """Ends the scenario and counts it, once. If the test raised nothing, raises what it has missed."""
        if self._concluded:
            return
        self._concluded = True
        cause: BaseException | None = None
        if isinstance(raised, pytest.skip.Exception):
            cause = Unsupported(raised.msg or "the test skipped itself")
        elif isinstance(raised, KeyboardInterrupt) and self._script.scenario:
            cause = Interrupted()
        elif raised and not self._script.scenario:
            return  # The test broke before its first step. The run is one scenario short, and does not pass.
        elif not self._script.scenario:
            cause = Unsupported("the test takes the stp fixture, but does not use it")
        result = self._end(cause, finished=raised is None or isinstance(raised, NoVerdict))
        failed = {check.rule for check in result.checks if check.verdict is Verdict.FAIL}
        if raised is None and not (failed and failed <= self._raised):
            raise_unless_passed(result, self._run.shown_folder)
            if self._skip:
                pytest.skip(self._skip)

    def _end(self, cause: BaseException | None = None, finished: bool = True) -> ScenarioResult:
        if self._result is None:
            with self._run.reporting_bench_errors():
                self._run.begin()
                self._result = self._script.end(cause, finished=finished)
        return self._result

    def _through_script(self, use: Callable[[Script], object]) -> object:
        if self._concluded or self._result:
            raise RuntimeError("the scenario is over; steps and checks belong in the test's body")
        try:
            with self._run.reporting_bench_errors():
                self._run.begin()
                value = use(self._script)
        except Unsupported as obstacle:
            value = self._end(obstacle)
        if self._result or self._script.is_over:
            raise_unless_passed(self._end(finished=False), self._run.shown_folder)
        if isinstance(value, Exception):
            raise value
        return value

    def _checked(self, check: Check, result: ScenarioResult) -> None:
        """A skip or a doubt is kept for the test's end, so that it hides no failure of a later check."""
        if result.verdict is Verdict.FAIL:
            self._raised.update(each.rule for each in result.checks if each.verdict is Verdict.FAIL)
            raise_unless_passed(result, self._run.shown_folder)
        if result.verdict is Verdict.SKIPPED and not check.optional:
            self._skip = self._skip or sentence(result.reason)
