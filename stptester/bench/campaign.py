"""A test campaign: scenarios run by a schedule, until it ends or going on is pointless."""

import time
import typing
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from threading import Event
from typing import Self

from stptester.bench.jobs import Outcome, in_parallel
from stptester.bench.runner import Runner
from stptester.bench.scenario import Scenario
from stptester.errors import BenchError, InputError, suggest
from stptester.judge.results import RunResult, ScenarioResult, Verdict
from stptester.judge.scenario import NO_SIGN_OF_LIFE
from stptester.judge.tally import Tally
from stptester.protocol import Plan, Protocol
from stptester.text import SECOND, parse_duration

LIFELESS_SCENARIOS_IN_A_ROW = 3
_RECONNECT_AFTER_S = 1
_REPORT_EVERY_S = 5


@dataclass(frozen=True)
class Schedule:
    rounds: int | None
    seconds: float | None
    fail_fast: bool

    @classmethod
    def parse(cls, rounds: int | None, duration: str | None, fail_fast: bool) -> Self:
        if duration is None:
            return cls(rounds or 1, None, fail_fast)
        try:
            return cls(rounds, parse_duration(duration) / SECOND, fail_fast)
        except ValueError as error:
            raise InputError(f"--duration: {error}") from error


class Watcher(typing.Protocol):
    def begin(self, scenario_id: str) -> None: ...

    def finish(self, result: ScenarioResult) -> None: ...


class Campaign:
    """Plans the first round at once, so that a scenario past a limit is refused before anything is sent."""

    def __init__(
        self,
        runner: Runner,
        scenarios: Sequence[Scenario],
        schedule: Schedule,
        jobs: int = 1,
        wave: bool = False,
    ) -> None:
        if wave and not runner.can_write_waves:
            raise InputError("--wave needs an hdl:// link, and wave under [link.simulator] in the bench file")
        if jobs > 1 and not runner.abilities.virtual:
            raise InputError("--jobs needs a link on simulated time, such as sim:// or hdl://")
        self._runner = runner
        self._jobs = jobs
        self._first_round = [(scenario, runner.plan(scenario)) for scenario in scenarios]
        if schedule.seconds is not None and all(plan.skip for _, plan in self._first_round):
            schedule = Schedule(1, None, schedule.fail_fast)
        self._schedule = schedule
        self._soak = schedule.seconds is not None
        #: How many scenarios are to run; 0 against the clock.
        self.planned = 0 if self._soak else len(scenarios) * (schedule.rounds or 0)

    def run(
        self, watcher: Watcher, report_so_far: Callable[[RunResult], None]
    ) -> tuple[RunResult, BenchError | InputError | None]:
        """The result, and the trouble that ended the run, if any."""
        runner, tally = self._runner, Tally(self._runner.protocol.name)
        lifeless, reported, enough = 0, time.monotonic(), Event()
        try:
            try:
                for start, result, lost in self._outcomes(watcher, enough):
                    tally.add(start, result)
                    watcher.finish(result)
                    if result.verdict is not Verdict.SKIPPED:
                        lifeless = lifeless + 1 if result.reason == NO_SIGN_OF_LIFE else 0
                    if self._ends_after(result, lost, lifeless):
                        enough.set()
                    if self._soak and time.monotonic() - reported >= _REPORT_EVERY_S:
                        report_so_far(tally.result(still_running=True))
                        reported = time.monotonic()
            finally:
                tally.warn(runner.finish())
        except (BenchError, InputError) as trouble:
            return tally.result(trouble=str(trouble)), trouble
        return tally.result(interrupted=runner.options.stop.is_set(), whole_run=True), None

    def _outcomes(self, watcher: Watcher, enough: Event) -> Iterator[Outcome]:
        if self._jobs > 1:
            for outcome in in_parallel(self._runner, self._scheduled(), self._jobs, enough):
                watcher.begin(outcome.result.id)
                yield outcome
            return
        for scenario, plan in self._scheduled():
            watcher.begin(scenario.id)
            yield Outcome(*self._runner.run(scenario, plan), self._runner.lost)
            if enough.is_set():
                return

    def _scheduled(self) -> Iterator[tuple[Scenario, Plan | None]]:
        """Later rounds are planned anew, so that their random steps differ."""
        rounds, ends = self._schedule.rounds, time.monotonic() + (self._schedule.seconds or 0)
        for number in range(rounds) if rounds else count():
            for scenario, plan in self._first_round:
                yield scenario, None if number else plan
                if self._soak and time.monotonic() >= ends:
                    return

    def _ends_after(self, result: ScenarioResult, lost: bool, lifeless: int) -> bool:
        hopeless = not self._soak and (lost or lifeless >= LIFELESS_SCENARIOS_IN_A_ROW)
        if hopeless or (self._schedule.fail_fast and result.verdict in (Verdict.FAIL, Verdict.ERROR)):
            return True
        if lost:
            time.sleep(_RECONNECT_AFTER_S)
        return self._runner.options.stop.is_set()


def required_rules(require: list[str], protocol: Protocol) -> tuple[str, ...]:
    names = [name.strip().lower() for text in require for name in text.split(",") if name.strip()]
    for name in names:
        if name != "all" and name not in protocol.rules:
            raise InputError(f"--require: unknown rule '{name}'{suggest(name, protocol.rules)}")
    return tuple(protocol.rules) if "all" in names else tuple(names)
