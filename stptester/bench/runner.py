"""Plans, conducts, records and judges each scenario, and tries it again if the bench spoilt it."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from random import Random
from threading import Event
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from stptester import __version__
from stptester.bench.repeating import how_to_repeat
from stptester.bench.scenario import Scenario
from stptester.bench.series import TraceSeries, utc_now
from stptester.bench.sink import Sink
from stptester.errors import BenchLostError, InputError, Interrupted
from stptester.judge.checks import why_skipped
from stptester.judge.hangs import last_closing_answer
from stptester.judge.illustration import illustrate
from stptester.judge.results import ReasonCode, ScenarioResult, Verdict
from stptester.judge.scenario import judge
from stptester.protocol import Conductor, Plan, Recording, RunContext, Tester, protocol_named
from stptester.records import Record, RunHeader, ScenarioHeader, Start
from stptester.settings import Bench
from stptester.station.connection import Connection, OpenStation
from stptester.station.station import Station
from stptester.text import showing_times_to
from stptester.trace.trace import Trace

MAX_TRIES = 3


@dataclass(frozen=True)
class RunOptions:
    #: Where traces go. With None they stay in memory, and results carry no illustrations.
    folder: Path | None = None
    bench_sha256: str = ""
    required: tuple[str, ...] = ()
    planned: int = 0
    prompt: Callable[[str], None] = print
    stop: Event = field(default_factory=Event)
    #: Whether an HDL simulator writes a waveform beside each trace.
    wave: bool = False
    #: The command line's words that name the bench, for a command that repeats a scenario.
    bench_options: tuple[str, ...] = ()
    #: With no `folder`: makes one, for what has to be saved before the device is changed.
    make_folder: Callable[[], Path] | None = None


class Delegation(NamedTuple):
    """What another process needs to run one scenario of this run."""

    bench: Bench
    seed: int
    run: RunHeader
    folder: Path | None
    wave: bool
    bench_options: tuple[str, ...]


class Runner:
    """Touches no hardware until a scenario needs it.

    Raises InputError for a bad URL, and BenchLostError for an HDL simulator that does not start.
    """

    def __init__(
        self,
        bench: Bench,
        seed: int | None = None,
        open_station: OpenStation = Station.open,
        only_looking: bool = False,
    ) -> None:
        self.protocol = protocol_named(bench.protocol)
        self.bench = bench = self.protocol.for_a_run(bench)
        self._connection = Connection(bench, open_station, only_looking)
        self.abilities = self._connection.abilities
        self.seed = seed if seed is not None else 1 if self.abilities.simulated else secrets.randbelow(10**9)
        self.lost = False
        #: Whether each scenario has a simulation of its own, and so owes nothing to those before it.
        self.isolated = bool(self.abilities.simulator)
        self._planner = self.protocol.planner(bench, self.abilities)
        self._at_end: list[Callable[[Callable[[], Station]], str]] = []
        self._greeted: Station | None = None
        self._entered = ExitStack()
        self.begin(RunOptions())

    @classmethod
    def delegated(cls, delegation: Delegation, stop: Event) -> Self:
        bench, seed, run, folder, wave, bench_options = delegation
        runner = cls(bench, seed)
        runner.begin(RunOptions(folder, stop=stop, wave=wave, bench_options=bench_options), run)
        runner.isolated = True
        return runner

    def delegate(self) -> Delegation:
        """Gives the run's next place away."""
        self._connection.close()
        run, options = self._traces.give_away(), self.options
        return Delegation(
            self._connection.bench, self.seed, run, options.folder, options.wave, options.bench_options
        )

    def __enter__(self) -> Self:
        self._entered.enter_context(showing_times_to(self.bench.tolerance_ns))
        self._entered.callback(self.finish)
        return self

    def __exit__(self, *_: object) -> None:
        self._entered.close()

    def finish(self) -> list[str]:
        """Leaves the device as it was found, and closes the bench. Tells what had to stay changed."""
        tasks, self._at_end[:] = list(self._at_end), []
        try:
            return [trouble for task in tasks if (trouble := task(self.connect))]
        finally:
            self._connection.close()

    def begin(self, options: RunOptions, run: RunHeader | None = None) -> None:
        """Before the first scenario. Plans can be made earlier, and so can decide the options."""
        self.options = options
        run = run or RunHeader(
            __version__, utc_now(), options.bench_sha256, options.required, 0, 1, options.planned
        )
        self._traces = TraceSeries(self.bench, self.abilities, self.seed, run, options.folder)

    @cached_property
    def tester(self) -> Tester:
        # A real device remembers the ids of the last run, which the same seed would use again.
        return self._new_tester(Random(self.seed if self.abilities.simulated else secrets.randbits(64)))

    @property
    def can_write_waves(self) -> bool:
        return bool(self.bench.simulator and self.bench.simulator.wave)

    def why_unjudged(self, scenario: Scenario) -> str:
        """Empty if this bench can judge any of its checks."""
        observable = self.abilities.observable
        reasons = [
            why_skipped(check, self.protocol.name, self.bench, observable) for check in scenario.own_checks
        ]
        return reasons[0] if all(reasons) else ""

    def plan(self, scenario: Scenario, earlier: Sequence[Any] = (), round_number: int = 1) -> Plan:
        """Raises InputError for a scenario that is past a limit."""
        if reason := self.why_unjudged(scenario):
            return Plan(skip=reason)
        # What is drawn does not depend on the other scenarios, so that it can be repeated without them.
        random = Random(f"{self.seed} {scenario.id} {round_number} {len(earlier)}")
        try:
            return self._planner.plan(scenario.steps, random, earlier)
        except InputError as error:
            raise InputError(f"{scenario.id}: {error.cause}") from error

    def run(self, scenario: Scenario, plan: Plan | None = None) -> tuple[Start, ScenarioResult]:
        plan = plan or self.plan(scenario)
        earlier: list[str] = []
        for attempt in range(1, MAX_TRIES + 1):
            trace = self._try(scenario.header, plan, attempt)
            result = judge(trace)
            if attempt == MAX_TRIES or not self._worth_another_try(trace, result):
                break
            earlier.append(result.trace)
        self.note_life(trace, result)
        if self.options.folder is not None:
            result = illustrate(result, trace)
        if trace.start.simulator and result.verdict not in (Verdict.PASS, Verdict.SKIPPED):
            options = self.options.bench_options
            repeat = how_to_repeat(scenario, trace.start, result, options, wave=self.can_write_waves)
            result = replace(result, repeat=repeat)
        return trace.start, replace(result, earlier_tries=tuple(earlier))

    def note_life(self, trace: Trace, result: ScenarioResult) -> None:
        """A device that is alive at the end of a scenario, but not at the start of the next, has hung."""
        if self._connection.station is None:
            self._traces.note_life("", "")
        elif result.reason_code is ReasonCode.HUNG:
            self._traces.note_life("", result.id)
        elif (packet := last_closing_answer(trace)) is not None:
            self._traces.note_life(f"packet {packet} of {result.id}", "")

    def connect(self) -> Station:
        return self._connection.open()

    def new_sink(self, header: ScenarioHeader, attempt: int = 1) -> Sink:
        station = self._connection.station
        return self._traces.new_sink(header, attempt, station.link if station else None)

    @contextmanager
    def conducting(self, recording: Recording) -> Iterator[tuple[Conductor, bool]]:
        """A scenario under way, and whether the device is alive. A lost bench is closed."""
        station = self.connect()
        conductor = self._tester_for(recording.start).conductor(station, recording)
        greet, self._greeted = self._greeted is not station, station
        alive, revive = False, bool(recording.start.run and recording.start.run.hung_in)
        try:
            with conductor.scenario(greet=greet, revive=revive) as alive:
                yield conductor, alive
        except BenchLostError:
            # A new simulation is as good as this one was, unless it never got past the opening probe.
            self.lost = not (self.isolated and alive)
            self._connection.close()
            raise
        finally:
            if self.isolated:
                self._connection.close()

    def record_unplayed(self, header: ScenarioHeader, event: str, why: str, attempt: int = 1) -> Trace:
        """The trace of a scenario that did not start. `event` is "skip", "unplayable" or "error"."""
        sink = self.new_sink(header, attempt)
        with sink.writing() as recording:
            recording.write(Record(event, 0, note=why))
            if event != "error":
                recording.write(Record("end", 0))
        return sink.trace()

    def _tester_for(self, start: Start) -> Tester:
        if not (self.isolated and start.scenario):
            return self.tester
        return self._new_tester(Random(f"{self.seed} {start.scenario.id}"), disposable=True)

    def _new_tester(self, random: Random, disposable: bool = False) -> Tester:
        options = self.options
        context = RunContext(
            self.abilities,
            random,
            options.stop,
            options.prompt,
            folder=(lambda: None) if disposable else options.make_folder or (lambda: options.folder),
            at_end=(lambda _: None) if disposable else self._at_end.append,
            disposable=disposable,
            bench_options=options.bench_options,
        )
        return self.protocol.tester(self.bench, context)

    def _try(self, header: ScenarioHeader, plan: Plan, attempt: int) -> Trace:
        self.lost = False
        if plan.skip:
            return self.record_unplayed(header, "skip", plan.skip, attempt)
        if plan.unplayable:
            return self.record_unplayed(header, "unplayable", plan.unplayable, attempt)
        try:
            self._connection.open(self._traces.next_path(header) if self.options.wave else None)
        except BenchLostError as error:
            self.lost = True
            return self.record_unplayed(header, "error", str(error), attempt)
        sink = self.new_sink(header, attempt)
        with sink.writing() as recording:
            for omission in plan.omitted:
                recording.write(Record("omitted", 0, note=omission))
            # The conductor has recorded either of these before it raises it.
            with (
                suppress(Interrupted, BenchLostError),
                self.conducting(recording) as (conductor, alive),
            ):
                conductor.perform(plan.steps if alive else [])
        return sink.trace()

    def _worth_another_try(self, trace: Trace, result: ScenarioResult) -> bool:
        if self.abilities.simulator:
            return False  # The same simulation would end the same way.
        events = {event.event for event in trace.events}
        if "disturbance" in events and self.abilities.driven_by == "operator":
            return False
        spoilt = not events.isdisjoint({"stall", "disturbance"})
        doubtful = result.verdict is Verdict.INCONCLUSIVE or (
            result.verdict is Verdict.ERROR and not trace.table.cut
        )
        return spoilt and doubtful and not self.options.stop.is_set()
