"""The work of `stptester selftest`, which joins the bench to the simulator."""

import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib.resources import files
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from stptester.bench.bench_file import load_bench
from stptester.bench.runner import Runner, RunOptions
from stptester.bench.suite import select
from stptester.errors import InputError, suggest
from stptester.judge.results import ScenarioResult, Verdict
from stptester.stpiss.rules import RULES
from stptester.stpiss.settings import Bench, Driver
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.oddities import ODDITIES

LAYOUTS = ("default", "other")
SETUPS: tuple[tuple[str, Driver | None], ...] = (
    ("inside", None),
    ("console", None),
    ("link", None),
    ("link", "echo"),
    ("console", "echo"),
    ("link", "operator"),
)
_TELEMETRY_APPLICATION = 30


class Trial(NamedTuple):
    device: str
    layout: str = "default"
    view: str = "console"
    driven_by: Driver | None = None
    seed: int = 1
    defect: str | None = None

    def bench(self) -> Bench:
        bench = _bench_with(self.layout)
        url = f"sim://?device={self.device}&observe={self.view}" + (
            f"&defect={self.defect}" if self.defect else ""
        )
        background = (_TELEMETRY_APPLICATION,) if ODDITIES[self.device].telemetry_period_ns else ()
        device = replace(bench.device, driven_by=self.driven_by, background_applications=background)
        return replace(bench, link=replace(bench.link, url=url), device=device)

    def results(self, selectors: tuple[str, ...] = ()) -> Iterator[ScenarioResult]:
        with Runner(self.bench(), RunOptions(self.seed)) as runner:
            for scenario in select(selectors):
                yield runner.run(scenario)[1]


def failed_rules(trial: Trial) -> set[str]:
    """Of the scenarios that check a rule which the defect breaks."""
    results = trial.results(DEFECTS[trial.defect].breaks if trial.defect else ())
    return {check.rule for result in results for check in result.checks if check.verdict is Verdict.FAIL}


def complaints(trial: Trial) -> list[str]:
    """Whatever keeps a conforming device from passing."""
    place = (
        f"{trial.layout} layout, {trial.view}, driven by {trial.driven_by or 'default'}, seed {trial.seed}"
    )
    results = [result for result in trial.results() if result.verdict is not Verdict.SKIPPED]
    if not results:
        return [f"{place}: nothing was judged"]
    wrong = [result for result in results if result.verdict is not Verdict.PASS]
    return [f"{place}: {result.id}: {result.verdict}: {result.reason}" for result in wrong]


def describe() -> None:
    print("Defects, for sim://?defect=NAME:")
    for defect in DEFECTS.values():
        print(f"  {defect.name:28}{', '.join(defect.breaks):20}{defect.description}")
    print("\nConforming devices, for sim://?device=NAME:")
    for name, firmware in ODDITIES.items():
        print(f"  {name:28}{firmware.__doc__}")


def run_selftest(names: list[str], seeds: int, jobs: int | None) -> bool:
    for name in names:
        if name not in DEFECTS and name not in ODDITIES:
            raise InputError(f"unknown defect or device '{name}'{suggest(name, [*DEFECTS, *ODDITIES])}")
    defects = [name for name in DEFECTS if not names or name in names]
    devices = [name for name in ODDITIES if not names or name in names]
    pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        missed = _try_defects(pool, defects)
        wronged = _try_devices(pool, devices, seeds)
    finally:
        pool.shutdown(cancel_futures=True)
    subtle = sum(DEFECTS[name].subtle for name in defects)
    rules = {rule for name in defects for rule in DEFECTS[name].breaks}
    print(f"Caught {len(defects) - missed} of {len(defects)} defects ({subtle} subtle), ", end="")
    print(f"which break {len(rules)} of the {len(RULES)} rules.")
    print(f"Passed {len(devices) - wronged} of {len(devices)} conforming devices.")
    print("FAIL" if missed or wronged else "PASS")
    return not (missed or wronged)


def _try_defects(pool: ProcessPoolExecutor, names: list[str]) -> int:
    trials = [Trial("ordinary", layout, defect=name) for name, layout in product(names, LAYOUTS)]
    outcomes, missed = pool.map(failed_rules, trials), 0
    if names:
        print(f"{'':8}{'Defect':28}{'':8}{'Breaks':20}Failed, with link and console, on both layouts")
    for name in names:
        defect, on_each_layout = DEFECTS[name], [next(outcomes) for _ in LAYOUTS]
        caught = all(failed.intersection(defect.breaks) for failed in on_each_layout)
        missed += not caught
        failed = (
            ", ".join(rule for rule in RULES if all(rule in each for each in on_each_layout)) or "nothing"
        )
        marks = f"{'caught' if caught else 'MISSED':8}{name:28}{'subtle' * defect.subtle:8}"
        print(f"{marks}{', '.join(defect.breaks):20}{failed}", flush=True)
    return missed


def _try_devices(pool: ProcessPoolExecutor, names: list[str], seeds: int) -> int:
    benches = [(layout, *setup) for setup, layout in product(SETUPS, LAYOUTS)]
    # The first seed meets every bench; each further one meets the next of them.
    rounds = [(*bench, 1) for bench in benches]
    rounds += [(*bench, seed) for seed, bench in zip(range(2, seeds + 1), cycle(benches), strict=False)]
    outcomes = pool.map(complaints, [Trial(name, *each) for name, each in product(names, rounds)])
    wronged = 0
    if names:
        print(f"\n{'':8}{'Conforming device':28}Runs of the whole suite")
    for name in names:
        found = [complaint for _ in rounds for complaint in next(outcomes)]
        wronged += bool(found)
        print(f"{'WRONGED' if found else 'passed':8}{name:28}{len(rounds)}", flush=True)
        for complaint in found[:8]:
            print(f"{'':8}{complaint}")
    print()
    return wronged


@cache
def _bench_with(layout: str) -> Bench:
    return (
        Bench()
        if layout == "default"
        else load_bench(Path(str(files("stptester.stpiss.simulator") / "other_layout.toml")))
    )
