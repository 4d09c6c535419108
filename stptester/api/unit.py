"""`connect`: a unit on the bench, driven from the user's own script."""

import atexit
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Self

from stptester.api.calls import Calls
from stptester.api.script import Script
from stptester.bench.bench_file import BenchSource
from stptester.bench.selection import select
from stptester.errors import BenchError, InputError, Unsupported
from stptester.judge.results import RunResult, ScenarioResult, Verdict
from stptester.judge.tally import Tally
from stptester.records import Check, ScenarioHeader
from stptester.report.files import write_reports
from stptester.report.sentences import sentence
from stptester.report.wording import failure_text, run_reason
from stptester.session.retries import run_scenario
from stptester.session.session import Session


@dataclass(frozen=True)
class Result:
    """Each verdict is "pass", "fail", "inconclusive" or "error"; a scenario or a rule may be "skipped"."""

    verdict: str
    #: The last line that `stptester run` would print, and its exit code.
    reason: str
    exit_code: int
    #: The verdicts by id, and by name.
    scenarios: dict[str, str]
    rules: dict[str, str]

    @classmethod
    def of(cls, run: RunResult) -> Self:
        by_severity = sorted(run.scenarios, key=lambda each: list(Verdict).index(each.verdict))
        worst = {each.id: each.verdict.value for each in by_severity}
        scenarios = {each.id: worst[each.id] for each in run.scenarios}
        rules = {each.rule: each.verdict.value for each in run.rules}
        return cls(run.verdict.value, run_reason(run), run.exit_code, scenarios, rules)


def connect(
    bench: str | PathLike[str] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    link: str | None = None,
    protocol: str | None = None,
    seed: int | None = None,
) -> "Unit":
    """Opens the bench that the file describes, or with none the simulated device.

    The traces and the reports go into `out`, by default logs/<UTC time>/. Raises InputError for a bad bench
    file, and BenchError if the link cannot be opened.
    """
    source = BenchSource(None if bench is None else Path(bench), link, protocol)
    return Unit(
        Session(source, seed, needs_probes=False, runs_hooks=True), None if out is None else Path(out)
    )


class Unit(Calls):
    """All that passes is recorded and judged. Use it in a `with` block, or call `close`."""

    def __init__(self, session: Session, out: Path | None) -> None:
        self._session = session
        self._result: Result | None = None
        self._script: Script | None = None
        with ExitStack() as opened:
            opened.enter_context(session)
            #: It holds the traces and the reports.
            self.folder = session.traces.folder = session.make_folder(out, "out=").absolute()
            opened.callback(self._write_reports)
            self._through_script(Script.begin)
            self._opened = opened.pop_all()
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: TracebackType | None) -> None:
        finished = raised is None or (isinstance(raised, SystemExit) and not raised.code)
        self._close(finished)

    def __repr__(self) -> str:
        return f"<{self._session.suite.title} unit on {self._session.bench.link.url}>"

    @property
    def result(self) -> Result:
        """Of all that passed. It is there once the unit is closed."""
        if self._result is None:
            raise RuntimeError("the unit is still connected; its verdict comes after the `with` block")
        return self._result

    @property
    def verdict(self) -> str:
        """One of "pass", "fail", "inconclusive" and "error", once the unit is closed."""
        return self.result.verdict

    def run(self, *selectors: str | PathLike[str]) -> Result:
        """Runs scenarios, named as for `stptester run`, and gives their result alone."""
        session = self._session
        if session.suite.why_no_probe:
            raise Unsupported(session.suite.why_no_probe)
        scenarios = select([str(each) for each in selectors], session.suite.name)
        plans = [session.plan(scenario) for scenario in scenarios]
        self._require_open()
        self._end_script()
        tally, known_troubles = Tally(session.suite.name), len(session.troubles)
        try:
            for scenario, plan in zip(scenarios, plans, strict=True):
                tally.add(session.traces.common, run_scenario(session, scenario, plan))
        finally:
            # At once, or it would undo what the script writes next.
            session.put_back()
        self._through_script(Script.begin)
        return Result.of(tally.result(trouble=" ".join(session.troubles[known_troubles:])))

    def close(self) -> None:
        """Looks for a last sign of life, undoes `hold` and `set`, and writes the reports."""
        self._close(finished=True)

    def _close(self, finished: bool) -> None:
        atexit.unregister(self.close)
        with self._opened:
            self._end_script(finished)

    def _write_reports(self) -> None:
        self._session.finish()
        for trouble in self._session.troubles:
            self._session.say(trouble)
        run = self._session.result()
        self._result = Result.of(run)
        write_reports(run, self.folder)

    def _end_script(self, finished: bool = True) -> ScenarioResult | None:
        script, self._script = self._script, None
        try:
            return script.end(finished=finished) if script and script.scenario else None
        except (BenchError, InputError) as trouble:
            self._session.troubles.append(str(trouble))
            raise

    def _require_open(self) -> None:
        if self._result is not None:
            raise RuntimeError("the unit is closed; call connect() again")

    def _through_script(self, use: Callable[[Script], object]) -> object:
        """After a lost link or Ctrl-C, the next call begins a new trace."""
        self._require_open()
        if self._script is None:
            probed = not self._session.suite.why_no_probe
            header = ScenarioHeader("script", title="A script drives the unit", probed=probed, scripted=True)
            self._script = Script(self._session, header)
        script = self._script
        try:
            value = use(script)
        finally:
            result = self._end_script() if script.is_over else None
        if result:
            raise (Unsupported if result.verdict is Verdict.SKIPPED else BenchError)(sentence(result.reason))
        if isinstance(value, Exception):
            raise value
        return value

    def _checked(self, check: Check, result: ScenarioResult) -> None:
        if result.verdict is Verdict.FAIL:
            raise AssertionError(failure_text(result, self.folder))
