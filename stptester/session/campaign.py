"""A test campaign: scenarios run by a schedule, until it ends or going on is pointless."""

import time
import typing
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from threading import Event
from typing import Self

from stptester.bench.scenario import Scenario
from stptester.errors import BenchError, InputError, suggest
from stptester.judge.reasons import Reason, ReasonCode
from stptester.judge.results import RunResult, ScenarioResult, Verdict
from stptester.protocol import Plan, SuiteType
from stptester.report.sentences import sentence
from stptester.session.jobs import in_parallel
from stptester.session.retries import can_write_waves, run_scenario
from stptester.session.session import Session
from stptester.text import SECOND, parse_duration

LIFELESS_SCENARIOS_IN_A_ROW = 3
_RECONNECT_AFTER_S = 1
_REPORT_EVERY_S = 5


@dataclass(frozen=True)
class Schedule:
    rounds: int | None
    seconds: float | None
    fail_fast: bool
    #: So many rounds are played whatever the clock says.
    least_rounds: int = 0

    @classmethod
    def parse(cls, rounds: int | None, duration: str | None, fail_fast: bool, least_rounds: int = 0) -> Self:
        if duration is None:
            return cls(max(rounds or 1, least_rounds), None, fail_fast)
        try:
            seconds = parse_duration(duration) / SECOND
            return cls(rounds and max(rounds, least_rounds), seconds, fail_fast, least_rounds)
        except ValueError as error:
            raise InputError(f"--duration: {error}") from error


class Watcher(typing.Protocol):
    def begin(self, scenario_id: str) -> None: ...

    def finish(self, result: ScenarioResult) -> None: ...


class Campaign:
    """Plans the first round at once, so that a scenario past a limit is refused before anything is sent."""

    def __init__(
        self,
        session: Session,
        scenarios: Sequence[Scenario],
        schedule: Schedule,
        jobs: int = 1,
    ) -> None:
        if session.wave and not can_write_waves(session.bench):
            raise InputError("--wave needs an hdl:// link, and wave under [link.simulator] in the bench file")
        if jobs > 1 and not session.traits.virtual_time:
            raise InputError("--jobs needs a link on simulated time, such as sim:// or hdl://")
        self._session = session
        # A device that lasts for the whole run may fail by what an earlier scenario did to it.
        self._jobs = jobs if session.traits.fresh_each_scenario else 1
        self._lifeless = 0
        self._hung_in = ""
        self._first_round = [(scenario, session.plan(scenario)) for scenario in scenarios]
        nothing_runs = all(plan.skip or plan.unplayable for _, plan in self._first_round)
        if schedule.seconds is not None and nothing_runs:
            schedule = Schedule(1, None, schedule.fail_fast)
        self._schedule = schedule
        self._soak = schedule.seconds is not None
        #: How many scenarios are to run; 0 against the clock.
        self.planned = 0 if self._soak else len(scenarios) * (schedule.rounds or 0)

    def run(self, watcher: Watcher, report_so_far: Callable[[RunResult], None]) -> Exception | None:
        """Puts the device's memory back at the end. Gives the trouble that ended the run, if any."""
        session, reported, enough = self._session, time.monotonic(), Event()
        try:
            for result in self._results(watcher, enough):
                watcher.finish(result)
                if self._ends_after(result):
                    enough.set()
                if self._soak and time.monotonic() - reported >= _REPORT_EVERY_S:
                    report_so_far(session.tally.result(still_running=True))
                    reported = time.monotonic()
        except (BenchError, InputError) as trouble:
            session.troubles.append(str(trouble))
            return trouble
        finally:
            session.put_back()
        return None

    def _results(self, watcher: Watcher, enough: Event) -> Iterator[ScenarioResult]:
        if self._jobs > 1:
            for result in in_parallel(self._session, self._scheduled(), self._jobs, enough):
                watcher.begin(result.id)
                yield result
            return
        for scenario, plan in self._scheduled():
            watcher.begin(scenario.id)
            yield run_scenario(self._session, scenario, plan)
            if enough.is_set():
                return

    def _scheduled(self) -> Iterator[tuple[Scenario, Plan]]:
        """Later rounds are planned anew, so that their random steps differ."""
        schedule = self._schedule
        ends = time.monotonic() + (schedule.seconds or 0)
        for number in range(1, schedule.rounds + 1) if schedule.rounds else count(1):
            for scenario, first_plan in self._first_round:
                plan = first_plan if number == 1 else self._session.plan(scenario, round_number=number)
                if self._given_up and not plan.skip:
                    # Were they left out, a rule or a requirement could pass on a part of its scenarios.
                    plan = Plan(unplayable=sentence(Reason(ReasonCode.STILL_HUNG, scenario=self._hung_in)))
                yield scenario, plan
                if self._soak and number > schedule.least_rounds and time.monotonic() >= ends:
                    return
            if self._given_up:
                return

    @property
    def _given_up(self) -> bool:
        return not self._soak and self._lifeless >= LIFELESS_SCENARIOS_IN_A_ROW

    def _ends_after(self, result: ScenarioResult) -> bool:
        lost = self._session.lost
        if result.reason.code is ReasonCode.HUNG:
            self._hung_in = result.id
        if result.reason.code in (ReasonCode.NO_SIGN_OF_LIFE, ReasonCode.STILL_HUNG):
            self._lifeless += 1
        elif result.verdict is not Verdict.SKIPPED and not self._given_up:
            self._lifeless = 0
        hopeless = (lost and not self._soak) or (self._given_up and not self._hung_in)
        if hopeless or (self._schedule.fail_fast and result.verdict in (Verdict.FAIL, Verdict.ERROR)):
            return True
        if lost:
            time.sleep(_RECONNECT_AFTER_S)
        return self._session.stop.is_set()


def required_rules(require: list[str], protocol: SuiteType) -> tuple[str, ...]:
    names = [name.strip().lower() for text in require for name in text.split(",") if name.strip()]
    for name in names:
        if name != "all" and name not in protocol.rules:
            raise InputError(f"--require: unknown rule '{name}'{suggest(name, protocol.rules)}")
    return tuple(protocol.rules) if "all" in names else tuple(names)
