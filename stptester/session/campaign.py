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
#: The most of a run's time that goes into the reports that it writes on the way.
_REPORTING_SHARE = 0.02


@dataclass(frozen=True)
class Schedule:
    rounds: int | None
    seconds: float | None
    fail_fast: bool
    #: So many rounds are played whatever the clock says.
    least_rounds: int = 0
    #: The run ends with the scenario in which so many packets have passed.
    packets: int | None = None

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
        # A hook expects the bench to be idle.
        hooks = session.hooks.settings
        apart = session.traits.fresh_each_scenario and not (hooks.before_scenario or hooks.power_cycle)
        self._jobs = jobs if apart else 1
        self._lifeless = self._packets = 0
        self._hung_in = ""
        self._first_round = [(scenario, session.plan(scenario)) for scenario in scenarios]
        nothing_runs = all(plan.skip or plan.unplayable for _, plan in self._first_round)
        if (schedule.seconds is not None or schedule.packets) and nothing_runs:
            schedule = Schedule(1, None, schedule.fail_fast)
        self.schedule = schedule
        self._soak = schedule.seconds is not None
        #: How many scenarios are to run; 0 against the clock.
        self.planned = 0 if self._soak else len(scenarios) * (schedule.rounds or 0)
        #: Whether it reached the end of its schedule, with a bench and a device that still work.
        self.is_complete = False
        session.traces.change(planned=self.planned)
        session.tally.expect(scenario.id for scenario in scenarios)

    def run(
        self,
        watcher: Watcher,
        report_so_far: Callable[[RunResult], None],
        is_done: Callable[[int], bool] = lambda _: False,
        spent_s: float = 0,
    ) -> Exception | None:
        """Puts the device's memory back at the end. Gives the trouble that ended the run, if any.

        A run that is resumed has spent some of its time, and `is_done` knows the places that it has played.
        """
        session, enough = self._session, Event()
        report_at = time.monotonic() + _REPORT_EVERY_S
        try:
            session.hooks.begin_run()
            for result in self._results(self._scheduled(is_done, spent_s), watcher, enough):
                watcher.finish(result)
                self._packets += result.packets
                if self._ends_after(result):
                    enough.set()
                if (began := time.monotonic()) >= report_at:
                    report_so_far(session.tally.result(whole_run=True, still_running=True))
                    took_s = time.monotonic() - began
                    report_at = began + max(_REPORT_EVERY_S, took_s / _REPORTING_SHARE)
        except (BenchError, InputError) as trouble:
            session.troubles.append(str(trouble))
            return trouble
        finally:
            session.finish()
        self.is_complete = not (enough.is_set() or self._lifeless or self._given_up or session.stop.is_set())
        return None

    def _results(
        self, scheduled: Iterator[tuple[Scenario, Plan]], watcher: Watcher, enough: Event
    ) -> Iterator[ScenarioResult]:
        if self._jobs > 1:
            for result in in_parallel(self._session, scheduled, self._jobs, enough):
                watcher.begin(result.id)
                yield result
            return
        for scenario, plan in scheduled:
            watcher.begin(scenario.id)
            yield run_scenario(self._session, scenario, plan)
            if enough.is_set():
                return

    def _scheduled(self, is_done: Callable[[int], bool], spent_s: float) -> Iterator[tuple[Scenario, Plan]]:
        """Later rounds are planned anew, so that their random steps differ."""
        schedule, places = self.schedule, count(1)
        ends = time.monotonic() + (schedule.seconds or 0) - spent_s
        for number in range(1, schedule.rounds + 1) if schedule.rounds else count(1):
            for (scenario, first_plan), place in zip(self._first_round, places, strict=False):
                if is_done(place):
                    continue
                plan = first_plan if number == 1 else self._session.plan(scenario, round_number=number)
                if self._given_up and not (plan.skip or self._session.watchdog.has_given_up):
                    # Were they left out, a rule or a requirement could pass on a part of its scenarios.
                    plan = Plan(unplayable=sentence(Reason(ReasonCode.STILL_HUNG, scenario=self._hung_in)))
                self._session.traces.change(number=place - 1)
                yield scenario, plan
                if self._soak and number > schedule.least_rounds and time.monotonic() >= ends:
                    return
                if schedule.packets and self._packets >= schedule.packets:
                    return
            if self._given_up:
                return

    @property
    def _given_up(self) -> bool:
        """A soak goes on looking, since a hang may pass by itself."""
        lifeless = not self._soak and self._lifeless >= LIFELESS_SCENARIOS_IN_A_ROW
        return lifeless or self._session.watchdog.has_given_up

    def _ends_after(self, result: ScenarioResult) -> bool:
        lost = self._session.lost and not self._session.watchdog.is_armed
        if result.reason.code is ReasonCode.HUNG:
            self._hung_in = result.id
        if result.reason.code in (ReasonCode.NO_SIGN_OF_LIFE, ReasonCode.STILL_HUNG):
            self._lifeless += 1
        elif result.verdict is not Verdict.SKIPPED and not self._given_up:
            self._lifeless = 0
        hopeless = (lost and not self._soak) or (self._given_up and not self._hung_in)
        if hopeless or (self.schedule.fail_fast and result.verdict in (Verdict.FAIL, Verdict.ERROR)):
            return True
        if lost:
            time.sleep(_RECONNECT_AFTER_S)
        return self._session.stop.is_set()


def required_rules(require: Sequence[str], protocol: SuiteType) -> tuple[str, ...]:
    names = [name.strip().lower() for text in require for name in text.split(",") if name.strip()]
    for name in names:
        if name != "all" and name not in protocol.rules:
            raise InputError(f"--require: unknown rule '{name}'{suggest(name, protocol.rules)}")
    return tuple(protocol.rules) if "all" in names else tuple(names)
