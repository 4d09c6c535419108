"""Plans, conducts, records and judges each scenario, and tries it again if the bench spoilt it."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from threading import Event
from typing import Self

from msgspec.structs import replace

from stptester import __version__
from stptester.bench.scenario import Scenario
from stptester.judge.illustration import illustrate
from stptester.judge.results import ScenarioResult, Verdict
from stptester.judge.scenario import judge
from stptester.records import FORMAT, Record, RunHeader, ScenarioHeader, Start
from stptester.station.station import Abilities, BenchLostError, Station
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.carryover import Carryover
from stptester.stpiss.tester.conductor import Conductor
from stptester.stpiss.tester.lower_tester import Interrupted, Tester
from stptester.stpiss.tester.planner import Plan, Planner
from stptester.stpiss.tester.stimuli import Stimuli
from stptester.trace.reader.traces import read_trace
from stptester.trace.recorder import recording
from stptester.trace.trace import Trace

MAX_TRIES = 3
_LONGEST_NAME = 120


@dataclass(frozen=True)
class RunOptions:
    seed: int
    #: Where traces go. With None they stay in memory, and results carry no illustrations.
    folder: Path | None = None
    bench_sha256: str = ""
    required: tuple[str, ...] = ()
    planned: int = 0
    prompt: Callable[[str], None] = print
    stop: Event = field(default_factory=Event)


class Sink:
    """Takes the records of one trace, and gives the trace back once it is closed."""

    def __init__(self, start: Start, name: str, folder: Path | None) -> None:
        self.start = start
        self._folder = folder
        self._path = (folder or Path()) / name
        self._records: list[Record] = []

    @contextmanager
    def writing(self) -> Iterator[Callable[[Record], None]]:
        if self._folder is None:
            yield self._records.append
        else:
            with recording(self._path, self.start) as recorder:
                yield recorder.write

    def trace(self) -> Trace:
        if self._folder is None:
            return Trace.from_records(self.start, self._records, self._path)
        return read_trace(self._path)


class Runner:
    """Opens the bench when a scenario first needs it, and again after it was lost."""

    def __init__(
        self, bench: Bench, options: RunOptions, open_station: Callable[[Bench], Station] = Station.open
    ):
        self.bench = bench
        self.abilities = Abilities.foreseen(bench)
        self.planner = Planner(bench, self.abilities)
        self.lost = False
        self._options = options
        self._open_station = open_station
        self._random = Random(options.seed)
        # A real device remembers the ids of the last run, which the same seed would use again.
        id_seed = options.seed if bench.simulated else secrets.randbits(64)
        self.memory = Carryover(Stimuli(bench, Random(id_seed)), options.stop)
        self._station: Station | None = None
        self._greeted = False
        self._run = RunHeader(
            __version__, _utc_now(), options.bench_sha256, options.required, 0, 1, options.planned
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def run(self, scenario: Scenario) -> tuple[Start, ScenarioResult]:
        plan = self.planner.plan(scenario, self._random)
        earlier: list[str] = []
        for attempt in range(1, MAX_TRIES + 1):
            trace = self._try(scenario.header, plan, attempt)
            result = judge(trace)
            if attempt == MAX_TRIES or not self._worth_another_try(trace, result):
                break
            earlier.append(result.trace)
        if self._options.folder is not None:
            result = illustrate(result, trace)
        return trace.start, replace(result, earlier_tries=tuple(earlier))

    def connect(self) -> Station:
        if self._station is None:
            self._station, self._greeted = self._open_station(self.bench), False
        return self._station

    def new_sink(self, header: ScenarioHeader, attempt: int = 1) -> Sink:
        self._run = run = replace(self._run, number=self._run.number + (attempt == 1), attempt=attempt)
        link = self._station.link if self._station else None
        start = Start(
            FORMAT,
            header,
            self.bench,
            run,
            self._options.seed,
            self.abilities.observable,
            self.abilities.driven_by,
            simulated=self.bench.simulated,
            clock="virtual" if link and link.virtual else "host, monotonic",
            utc=_utc_now(),
            byte_ns=link.byte_ns if link else 0,
            latency_ns=link.latency_ns if link else 0,
        )
        digits = max(len(str(run.planned)), 3) if run.planned else 8
        name = re.sub(r"[^A-Za-z0-9_+-]+", "-", header.id)[:_LONGEST_NAME]
        again = f".try{attempt}" if attempt > 1 else ""
        return Sink(start, f"{run.number:0{digits}}-{name}{again}.jsonl", self._options.folder)

    @contextmanager
    def conducting(self, start: Start, write: Callable[[Record], None]) -> Iterator[tuple[Conductor, bool]]:
        """A scenario under way, and whether the device is alive. A lost bench is closed."""
        conductor = Conductor(Tester(self.connect(), self.memory, start, write), self._options.prompt)
        greet, self._greeted = not self._greeted, True
        try:
            with conductor.scenario(greet=greet) as alive:
                yield conductor, alive
        except BenchLostError:
            self.lost = True
            self._disconnect()
            raise

    def _try(self, header: ScenarioHeader, plan: Plan, attempt: int) -> Trace:
        self.lost, trouble = False, ""
        try:
            if not plan.skip:
                self.connect()
        except BenchLostError as error:
            self.lost, trouble = True, str(error)
        sink = self.new_sink(header, attempt)
        with sink.writing() as write:
            if plan.skip:
                write(Record("skip", 0, note=plan.skip))
                write(Record("end", 0))
            elif trouble:
                write(Record("error", 0, note=trouble))
            else:
                for omission in plan.omitted:
                    write(Record("omitted", 0, note=omission))
                # Both are in the trace by now.
                with (
                    suppress(Interrupted, BenchLostError),
                    self.conducting(sink.start, write) as (conductor, alive),
                ):
                    conductor.perform(plan.steps if alive else [])
        return sink.trace()

    def _worth_another_try(self, trace: Trace, result: ScenarioResult) -> bool:
        events = {event.event for event in trace.events}
        if "disturbance" in events and self.abilities.driven_by == "operator":
            return False
        spoilt = not events.isdisjoint({"stall", "disturbance"})
        doubtful = result.verdict is Verdict.INCONCLUSIVE or (
            result.verdict is Verdict.ERROR and not trace.table.cut
        )
        return spoilt and doubtful and not self._options.stop.is_set()

    def _disconnect(self) -> None:
        if self._station is not None:
            self._station.close()
            self._station = None


def _utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
