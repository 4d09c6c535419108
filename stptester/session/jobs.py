"""Scenarios spread over processes, each scenario in a simulation of its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from copy import copy
from threading import Event
from typing import NamedTuple

from msgspec.structs import replace

from stptester.bench.bench_file import BenchSource
from stptester.bench.scenario import Scenario
from stptester.commit import commit
from stptester.errors import BenchError
from stptester.judge.results import ScenarioResult
from stptester.protocol import Plan
from stptester.session.retries import run_scenario
from stptester.session.series import TraceSeries
from stptester.session.session import Session
from stptester.settings import Bench
from stptester.workers import INTERRUPTED, workers

#: Results come in order, so the other jobs need work while one is busy with a long scenario.
_AHEAD_PER_JOB = 8


class _Job(NamedTuple):
    """What another process needs to run one scenario of this run."""

    bench: Bench
    source: BenchSource
    traces: TraceSeries
    wave: bool
    scenario: Scenario
    plan: Plan


def in_parallel(
    session: Session, scheduled: Iterable[tuple[Scenario, Plan]], jobs: int, enough: Event
) -> Iterator[ScenarioResult]:
    """In the schedule's order. After `enough`, what has begun is still given, since its trace is written."""
    pending: deque[Future[tuple[ScenarioResult, bool]]] = deque()
    traces = session.traces

    def oldest() -> ScenarioResult:
        result, session.lost = pending.popleft().result()
        session.enter(replace(traces.common, run=replace(traces.run, tool_commit=commit())), result)
        return result

    session.connection.close()
    try:
        with workers(jobs, "spawn") as pool:
            for scenario, plan in scheduled:
                # The connection's bench has been built already.
                job = _Job(
                    session.connection.bench, session.source, copy(traces), session.wave, scenario, plan
                )
                pending.append(pool.submit(_run, job))
                if len(pending) >= jobs * _AHEAD_PER_JOB:
                    yield oldest()
                if enough.is_set():
                    break
            while pending:
                if enough.is_set():
                    pending = deque(each for each in pending if not each.cancel())
                if pending:
                    yield oldest()
    except BrokenExecutor as error:
        # A signal to the whole process group ends the jobs, and only asks this process to stop.
        if not session.stop.is_set():
            raise BenchError("a worker process was killed by another program") from error


def _run(job: _Job) -> tuple[ScenarioResult, bool]:
    with Session(job.bench, job.traces.common.seed, stop=INTERRUPTED) as session:
        session.source, session.traces, session.wave = job.source, job.traces, job.wave
        return run_scenario(session, job.scenario, job.plan), session.lost
