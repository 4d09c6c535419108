"""Scenarios spread over processes, each scenario in a simulation of its own."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from threading import Event, Thread
from typing import NamedTuple

from msgspec.structs import replace

from stptester.bench.runner import Delegation, Runner
from stptester.bench.scenario import Scenario
from stptester.errors import BenchError
from stptester.judge.results import ScenarioResult
from stptester.protocol import Plan
from stptester.records import Start

#: Results come in order, so the other jobs need work while one is busy with a long scenario.
_AHEAD_PER_JOB = 8
_interrupted = Event()


class Outcome(NamedTuple):
    start: Start
    result: ScenarioResult
    lost: bool


def in_parallel(
    runner: Runner, scheduled: Iterable[tuple[Scenario, Plan | None]], jobs: int, enough: Event
) -> Iterator[Outcome]:
    """In the schedule's order. After `enough`, what has begun is still given, since its trace is written."""
    pending: deque[Future[Outcome]] = deque()
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        for scenario, plan in scheduled:
            pending.append(pool.submit(_run, runner.delegate(), scenario, plan or runner.plan(scenario)))
            if len(pending) >= jobs * _AHEAD_PER_JOB:
                yield pending.popleft().result()
            if enough.is_set():
                break
        while pending:
            if enough.is_set():
                pending = deque(each for each in pending if not each.cancel())
            if pending:
                yield pending.popleft().result()
    except BrokenExecutor as error:
        # A signal to the whole process group ends the jobs, and only asks this process to stop.
        if not runner.options.stop.is_set():
            raise BenchError("a job's process was ended from outside") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, lambda *_: _interrupted.set())
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(delegation: Delegation, scenario: Scenario, plan: Plan) -> Outcome:
    with Runner.delegated(delegation, _interrupted) as runner:
        start, result = runner.run(scenario, plan)
        # The packets are sorted on demand, by code that cannot be sent to another process.
        return Outcome(start, replace(result, packets=frozenset(result.packets)), runner.lost)
