"""Scenarios spread over processes, each scenario in a simulation of its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from threading import Event
from typing import NamedTuple

from stptester.bench.runner import Delegation, Runner
from stptester.bench.scenario import Scenario
from stptester.errors import BenchError
from stptester.judge.results import ScenarioResult
from stptester.protocol import Plan
from stptester.records import Start
from stptester.workers import INTERRUPTED, workers

#: Results come in order, so the other jobs need work while one is busy with a long scenario.
_AHEAD_PER_JOB = 8


class Outcome(NamedTuple):
    start: Start
    result: ScenarioResult
    lost: bool


def in_parallel(
    runner: Runner, scheduled: Iterable[tuple[Scenario, Plan]], jobs: int, enough: Event
) -> Iterator[Outcome]:
    """In the schedule's order. After `enough`, what has begun is still given, since its trace is written."""
    pending: deque[Future[Outcome]] = deque()
    try:
        with workers(jobs, "spawn") as pool:
            for scenario, plan in scheduled:
                pending.append(pool.submit(_run, runner.delegate(), scenario, plan))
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


def _run(delegation: Delegation, scenario: Scenario, plan: Plan) -> Outcome:
    with Runner.delegated(delegation, INTERRUPTED) as runner:
        return Outcome(*runner.run(scenario, plan), runner.lost)
