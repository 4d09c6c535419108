"""One run on one bench. Scenario files, pytest, scripts, `doctor` and the self-test all go through it."""

import dataclasses
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from random import Random
from threading import Event
from typing import Any, Self

from msgspec.structs import replace

from stptester import __version__
from stptester.bench.bench_file import BenchSource, file_hash, load_bench
from stptester.bench.scenario import Scenario
from stptester.bench.simulation import completed
from stptester.bench.steps import Mix, StepTable, step_from, table_of
from stptester.errors import BenchError, BenchLostError, InputError
from stptester.explorer.generator import Generator
from stptester.explorer.repertoire import Explorable
from stptester.judge.checks import why_skipped
from stptester.judge.hangs import last_closing_answer
from stptester.judge.illustration import illustrate
from stptester.judge.reasons import Reason, ReasonCode
from stptester.judge.results import HookCall, RunResult, ScenarioResult
from stptester.judge.tally import Tally
from stptester.protocol import Plan, RunContext, Step, Tester, suite_for
from stptester.records import FORMAT, Record, RunHeader, ScenarioHeader, Start
from stptester.report.files import keep_bench_file, new_run_folder
from stptester.report.journals import Journals
from stptester.report.sentences import sentence
from stptester.report.terminal import banner
from stptester.session.hooks import Hooks
from stptester.session.open_scenario import OpenScenario
from stptester.session.series import TraceSeries, utc_now
from stptester.session.watchdog import CYCLES_IN_A_ROW, Watchdog
from stptester.settings import Bench, HookSettings
from stptester.station.connection import Connection, OpenStation
from stptester.station.station import Station
from stptester.trace.recorder import Recorder
from stptester.trace.trace import Trace

MAX_SEED = 2**63 - 1

# As a script's, it changes nothing in the device.
_PROBE_ALONE = ScenarioHeader("probe", probed=True, scripted=True)
_UNUSED_RANDOM = Random(0)


class Session:
    """Touches no hardware until a scenario needs it, and keeps its traces in memory until it has a folder.

    Raises InputError for a bad bench, and BenchLostError for an HDL simulator that does not start.
    """

    def __init__(
        self,
        bench: Bench | BenchSource,
        seed: int | None = None,
        *,
        stop: Event | None = None,
        only_looking: bool = False,
        needs_probes: bool = True,
        runs_hooks: bool = False,
        open_station: OpenStation = Station.open,
    ) -> None:
        if seed is not None and not 0 <= seed <= MAX_SEED:
            raise InputError(f"the seed must lie between 0 and {MAX_SEED}")
        self.source = bench if isinstance(bench, BenchSource) else BenchSource()
        self.bench = bench = completed(load_bench(*bench) if isinstance(bench, BenchSource) else bench)
        self.suite = suite_for(bench)
        if needs_probes and self.suite.why_no_probe:
            raise InputError(self.suite.why_no_probe)
        self.connection = Connection(bench, open_station, only_looking)
        self.traits = traits = self.connection.traits
        self.seed = seed if seed is not None else 1 if traits.simulated else secrets.randbelow(10**9)
        self.stop = stop or Event()
        #: Tells the user something at once.
        self.say: Callable[[str], None] = print
        #: The tester's own log: an event, and its details by keyword.
        self.log: Callable[..., object] = lambda *_, **__: None
        #: Whether an HDL simulator writes a waveform beside each trace.
        self.wave = False
        #: Whether the last scenario lost the bench.
        self.lost = False
        #: Bench errors that no trace could record.
        self.troubles: list[str] = []
        self.tally = Tally(bench.protocol)
        self.tally.warn(traits.warnings)
        common = Start(
            FORMAT,
            bench=bench.with_simulator(None),
            seed=self.seed,
            observable=traits.observable,
            driven_by=traits.driven_by,
            simulated=traits.simulated,
            protocol=bench.protocol,
            simulator=traits.simulator,
        )
        self.traces = TraceSeries(
            common, RunHeader(__version__, utc_now(), file_hash(self.source.file), number=0)
        )
        self.journals = Journals()
        hooks = self._hook_settings() if runs_hooks and not only_looking else HookSettings()
        self.hooks = Hooks(hooks, self.source.file.parent if self.source.file else Path(), self.enter_hook)
        self.watchdog = Watchdog(
            self.hooks, self.connection.close, self.is_alive, lambda text: self.say(text), self.stop
        )
        self._planner = self.suite.planner(traits)
        #: Where a session that keeps no traces saves the device's memory.
        self._memory_folder: Path | None = None
        self._greeted: Station | None = None
        self._entered = ExitStack()

    def __enter__(self) -> Self:
        self._entered.callback(self.close)
        return self

    def __exit__(self, *_: object) -> None:
        self._entered.close()

    @property
    def banner(self) -> str:
        bench = self.bench
        return banner(
            bench.device.name,
            bench.link.url,
            self.traits.simulated,
            bench.caveats().unconfirmed_layout,
            self.seed,
        )

    @cached_property
    def tester(self) -> Tester:
        # A real device remembers the ids of the last run, which the same seed would use again.
        seed = self.seed if self.traits.simulated else secrets.randbits(64)
        return self._new_tester(Random(seed), self._folder_for_saved_memory)

    @cached_property
    def generator(self) -> Generator | None:
        """It draws the steps of each `mix`. None if the protocol has nothing to draw from."""
        if not isinstance(self.suite, Explorable):
            return None
        return Generator(self.suite.repertoire(self.traits), self._step_if_possible)

    def make_folder(self, out: Path | None = None, option: str = "--out") -> Path:
        """For the traces and the reports. By default it is named by the time, and else by `option`."""
        self.traces.folder = folder = new_run_folder(out, option)
        self.journals = Journals(folder.absolute())
        keep_bench_file(self.source.file, folder)
        return folder

    def why_unjudged(self, scenario: Scenario) -> str:
        """Empty if this bench can judge any of its checks."""
        observable = self.traits.observable
        reasons = [why_skipped(check, self.suite, observable) for check in scenario.own_checks]
        return sentence(reasons[0]) if all(reasons) else ""

    def plan(self, scenario: Scenario, earlier: Sequence[Any] = (), round_number: int = 1) -> Plan:
        """Raises InputError for a scenario that is past a limit."""
        if reason := self.why_unjudged(scenario):
            return Plan(skip=reason)
        # What is drawn does not depend on the other scenarios, so that it can be repeated without them.
        random = Random(f"{self.seed} {scenario.id} {round_number} {len(earlier)}")
        steps, tables, events = list[Step](), list[StepTable](), list[str]()
        for step in scenario.steps:
            if not isinstance(step, Mix):
                steps.append(step)
                tables.append(table_of(step))
            elif self.generator and (drawn := self.generator.draw(step.mix, random, round_number)):
                steps += (each.step for each in drawn)
                tables += (each.table for each in drawn)
                events += self.generator.drawn_events
            else:
                return Plan(
                    skip=self.suite.why_no_probe
                    or "this bench supports none of the steps that a random mix uses"
                )
        try:
            return dataclasses.replace(
                self._planner.plan(steps, random, earlier), tables=tables, events=events
            )
        except InputError as error:
            raise InputError(f"{scenario.id}: {error.cause}") from error

    def play(self, header: ScenarioHeader, plan: Plan, attempt: int = 1) -> Trace:
        if plan.skip or plan.unplayable:
            event, why = "skip" if plan.skip else "unplayable", str(plan.skip or plan.unplayable)
            return self._unplayed(header, attempt, Record(event, 0, note=why)).end()
        scenario = self.begin(replace(header, steps=tuple(plan.tables)), attempt)
        scenario.perform(plan)
        trace = scenario.end()
        if plan.events and scenario.alive and self.generator:
            self.generator.note_played(
                plan.events, supported=all(each.event != "skip" for each in trace.events)
            )
        return trace

    def begin(self, header: ScenarioHeader, attempt: int = 1, *, called: bool = False) -> OpenScenario:
        """Opens the bench if need be, and looks for a sign of life. With `called`, Python calls follow.

        Raises BenchError if a hook fails.
        """
        self.hooks.begin_run()
        if self.watchdog.revive():
            self.traces.change(last_answered="the probe after the power cycle", hung_in="")
        if self.watchdog.has_given_up:
            why = sentence(Reason(ReasonCode.NOT_REVIVED, cycles=CYCLES_IN_A_ROW))
            return self._unplayed(header, attempt, Record("unplayable", 0, note=why))
        if attempt == 1:
            self.hooks.call("before_scenario", header.id)
        self.log("scenario begins", id=header.id, attempt=attempt)
        try:
            station = self.connection.open(self.traces.next_path(header) if self.wave else None)
        except BenchLostError as error:
            return self._unplayed(header, attempt, Record("error", 0, note=str(error)))
        fresh = self.traits.fresh_each_scenario
        tester = self._new_tester(Random(f"{self.seed} {header.id}"), lambda: None) if fresh else self.tester

        def on_end(lost: bool) -> None:
            # A new simulation is as good as this one was, unless it never got past the opening probe.
            self.lost = lost and not (fresh and scenario.alive)
            if lost or fresh:
                self.log("link closed", lost=lost)
                self.connection.close()

        recorder = self.traces.recorder(header, attempt, station.link)
        scenario = OpenScenario(recorder, tester.conductor(station, recorder), on_end)
        greet, self._greeted = self._greeted is not station, station
        scenario.begin(header, greet, revive=bool(self.traces.run.hung_in), called=called)
        return scenario

    def count(self, trace: Trace, result: ScenarioResult) -> ScenarioResult:
        """Enters a scenario's last try into the run. Gives the result with what its reports show."""
        self.log("scenario judged", id=result.id, verdict=str(result.verdict), trace=result.trace)
        # A device that is alive at the end of a scenario, but not at the start of the next, has hung.
        if self.connection.station is None:
            self.traces.change(last_answered="", hung_in="")
        elif result.reason.code is ReasonCode.HUNG:
            self.traces.change(last_answered="", hung_in=result.id)
        elif (packet := last_closing_answer(trace)) is not None:
            self.traces.change(last_answered=f"packet {packet} of {result.id}", hung_in="")
        if self.traces.folder:
            result = illustrate(result, trace)
        self.watchdog.note(result, answered=trace.has_state("alive"), lost=self.lost)
        self.enter(trace.start, result)
        return result

    def enter(self, start: Start, result: ScenarioResult) -> None:
        """For a result that is complete, whoever judged it."""
        self.tally.add(start, result)
        self.journals.add_timings(result)

    def enter_hook(self, call: HookCall) -> None:
        self.tally.add_hook(call)
        self.journals.add_hook(call)

    def renew(self, *, may_power_cycle: bool = True) -> bool:
        """Makes the device forget the scenarios so far. False if the bench has no way to."""
        if self.traits.virtual_time and not self.traits.hardware:
            self.connection.close()
            if not self.traces.folder:
                # As in a new run. With a folder, the tester has saved the device's memory there.
                vars(self).pop("tester", None)
        elif may_power_cycle and self.hooks.settings.power_cycle:
            self.hooks.begin_run()
            if not self.watchdog.restart():
                return False
        elif self.generator and (reset := self.generator.reset):
            self.hooks.begin_run()
            if not self.is_alive(self._planner.plan(reset, _UNUSED_RANDOM)):
                return False
        else:
            return False
        self.traces.change(last_answered="", hung_in="")
        return True

    def put_back(self) -> None:
        """Leaves the device's memory as it was found, or adds to `troubles`."""
        if tester := vars(self).pop("tester", None):
            self.log("putting memory back")
            with self._keeping_trouble():
                tester.put_back(self.connection.open)

    def finish(self) -> None:
        """Leaves the device alive and as it was found, if it can, and ends the run's hooks."""
        try:
            if not self.hooks.failures:
                with self._keeping_trouble():
                    self.watchdog.revive()
            self.put_back()
        finally:
            self.connection.close()
            with self._keeping_trouble():
                self.hooks.end_run()

    def close(self) -> None:
        self.finish()
        if self._memory_folder:
            with suppress(OSError):  # It still holds the copy.
                self._memory_folder.rmdir()

    def result(self, *, interrupted: bool = False, whole_run: bool = True) -> RunResult:
        interrupted = interrupted or self.stop.is_set()
        trouble = " ".join(dict.fromkeys([*self.hooks.failures, *self.troubles]))
        return self.tally.result(whole_run=whole_run, interrupted=interrupted, trouble=trouble)

    @contextmanager
    def _keeping_trouble(self) -> Iterator[None]:
        try:
            yield
        except BenchError as trouble:
            self.troubles.append(str(trouble))

    def _hook_settings(self) -> HookSettings:
        """None apply to a simulation that stands in for the unit: they would switch the real one."""
        if self.bench.hooks and self.source.link_url:
            own = load_bench(self.source.file).link
            is_replaced = own.scheme not in ("sim", "hdl") and own.url != self.bench.link.url
            if is_replaced and self.connection.leads_to_simulation():
                return HookSettings()
        return self.bench.hooks or HookSettings()

    def _step_if_possible(self, table: StepTable) -> Step | None:
        step = step_from(table, type(self.suite))
        plan = self._planner.plan([step], _UNUSED_RANDOM)
        return None if plan.skip or plan.unplayable else step

    def is_alive(self, reviving: Plan | None = None) -> bool:
        """Probes, and takes these steps. It leaves no trace, since a device that is booting is not judged."""
        try:
            station = self.connection.open()
        except BenchLostError:
            return False

        def on_end(lost: bool) -> None:
            if lost or self.traits.fresh_each_scenario:
                self.connection.close()

        recorder = Recorder(self.traces.start(_PROBE_ALONE, station.link))
        probe = OpenScenario(recorder, self.tester.conductor(station, recorder), on_end)
        probe.begin(_PROBE_ALONE, greet=True, revive=bool(reviving), called=False)
        probe.perform(reviving or Plan())
        probe.end()
        self._greeted = None
        return probe.alive and all(record.event != "skip" for record in recorder.records)

    def _unplayed(self, header: ScenarioHeader, attempt: int, why: Record) -> OpenScenario:
        self.lost = why.event == "error"
        station = self.connection.station
        with self.traces.recorder(header, attempt, station.link if station else None) as recorder:
            recorder.write(why)
            if not self.lost:
                recorder.write(Record("end", 0))
        return OpenScenario(recorder, None, lambda _: None)

    def _new_tester(self, random: Random, folder: Callable[[], Path | None]) -> Tester:
        context = RunContext(
            self.traits, random, self.stop, lambda text: self.say(text), folder, self.source.options
        )
        return self.suite.tester(context)

    def _folder_for_saved_memory(self) -> Path | None:
        if not (self.traces.folder or self._memory_folder or self.traits.simulated):
            self._memory_folder = new_run_folder(None)
        return self.traces.folder or self._memory_folder
