"""The self-test: the suite must fail each defective simulated device, and pass each conforming one."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import chain, cycle
from typing import NamedTuple

from stptester.bench.selection import select
from stptester.bench.simulation import simulator_of
from stptester.judge.results import RunResult, ScenarioResult, Verdict
from stptester.judge.tally import Tally
from stptester.protocol import SuiteType, suite_named
from stptester.records import FORMAT, Start
from stptester.report.sentences import sentence
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.settings import Bench


class Trial(NamedTuple):
    name: str
    bench: Bench
    seed: int = 1
    selectors: tuple[str, ...] = ()

    def results(self) -> Iterator[ScenarioResult]:
        with Session(self.bench, self.seed) as session:
            for scenario in select(self.selectors, self.bench.protocol):
                yield run_scenario(session, scenario)


class DefectOutcome(NamedTuple):
    name: str
    caught: bool
    #: Whether the whole suite failed the rules that it breaks, and no other.
    exact: bool
    #: The rules that the whole suite failed.
    failed: list[str]
    #: The requirements of the standard that it failed.
    clauses: list[str]


class DeviceOutcome(NamedTuple):
    name: str
    runs: int
    #: Whatever kept the device from passing.
    complaints: list[str]


def try_defects(pool: Executor, protocol: SuiteType, names: Sequence[str]) -> Iterator[DefectOutcome]:
    return pool.map(partial(_try_defect, protocol.name), names)


def _try_defect(protocol_name: str, name: str) -> DefectOutcome:
    """On its first bench it meets the whole suite. On the others, one failure is enough."""
    protocol = suite_named(protocol_name)
    breaks = simulator_of(protocol.name).defects[name].breaks
    first, *others = (Trial(*each) for each in simulator_of(protocol.name).trials("ordinary", name).items())
    run = _whole_run(first)
    failed = [each.rule for each in run.rules if each.verdict is Verdict.FAIL]
    caught = any(rule in failed for rule in breaks) and all(_fails_one_of(breaks, each) for each in others)
    exact = set(failed) == set(breaks)
    clauses = [each.id for each in run.clauses if each.verdict is Verdict.FAIL]
    return DefectOutcome(name, caught, exact, failed, clauses)


def unbroken_clauses(protocol: SuiteType, outcomes: Sequence[DefectOutcome]) -> list[str]:
    """The requirements that have checks, but that none of these defects failed."""
    standard, broken = (
        protocol(protocol.settings()).standard(),
        {c for each in outcomes for c in each.clauses},
    )
    return [each.id for each in standard.clauses if each.checks and each.id not in broken] if standard else []


def try_devices(
    pool: Executor, protocol: SuiteType, names: Sequence[str], seeds: int
) -> Iterator[DeviceOutcome]:
    """The first seed meets every bench; each further one meets the next of them."""
    trials = {}
    for name in names:
        benches = simulator_of(protocol.name).trials(name, None).items()
        further = zip(range(2, seeds + 1), cycle(benches), strict=False)
        trials[name] = [Trial(*each) for each in benches] + [Trial(*each, seed) for seed, each in further]
    outcomes = pool.map(_complaints, [trial for name in names for trial in trials[name]])
    for name in names:
        yield DeviceOutcome(name, len(trials[name]), [each for _ in trials[name] for each in next(outcomes)])


def _whole_run(trial: Trial) -> RunResult:
    tally, start = Tally(), Start(FORMAT, protocol=trial.bench.protocol, bench=trial.bench)
    for result in trial.results():
        tally.add(start, result)
    return tally.result()


def _fails_one_of(rules: tuple[str, ...], trial: Trial) -> bool:
    """The rules' own scenarios come first, since they nearly always suffice."""
    results = chain(trial._replace(selectors=rules).results(), trial.results())
    return any(
        check.rule in rules and check.verdict is Verdict.FAIL for result in results for check in result.checks
    )


def _complaints(trial: Trial) -> list[str]:
    place = f"{trial.name}, seed {trial.seed}"
    results = [result for result in trial.results() if result.verdict is not Verdict.SKIPPED]
    if not results:
        return [f"{place}: nothing was judged"]
    wrong = [result for result in results if result.verdict is not Verdict.PASS]
    return [f"{place}: {result.id}: {result.verdict}: {sentence(result.reason)}" for result in wrong]
