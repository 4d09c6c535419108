"""The work of `stptester run`: the schedule, live progress, and reports however the run ends."""

import gc
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from random import Random
from threading import Event
from typing import Self

from stptester.bench.bench_file import file_hash, load_bench
from stptester.bench.runner import Runner, RunOptions
from stptester.bench.scenario import Scenario
from stptester.bench.suite import select
from stptester.cli.interrupts import stop_on_signal
from stptester.errors import BenchError, InputError, suggest
from stptester.judge.results import RunResult, Verdict
from stptester.judge.scenario import NO_SIGN_OF_LIFE
from stptester.judge.tally import Tally
from stptester.report.files import new_run_folder, write_reports
from stptester.report.terminal import Progress, banner, print_summary
from stptester.station.station import Abilities
from stptester.stpiss.rules import RULES
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.planner import Planner
from stptester.text import SECOND, parse_duration

LIFELESS_SCENARIOS_IN_A_ROW = 3
_RECONNECT_AFTER_S = 1
_REPORT_EVERY_S = 5


@dataclass(frozen=True)
class Schedule:
    rounds: int | None
    seconds: float | None
    fail_fast: bool

    @classmethod
    def parse(cls, rounds: int | None, duration: str | None, fail_fast: bool) -> Self:
        if duration is None:
            return cls(rounds or 1, None, fail_fast)
        try:
            return cls(rounds, parse_duration(duration) / SECOND, fail_fast)
        except ValueError as error:
            raise InputError(f"--duration: {error}") from error

    def of(self, scenarios: Sequence[Scenario]) -> Iterator[Scenario]:
        ends = time.monotonic() + (self.seconds or 0)
        for scenario in chain.from_iterable(
            repeat(scenarios, self.rounds) if self.rounds else repeat(scenarios)
        ):
            yield scenario
            if self.seconds is not None and time.monotonic() >= ends:
                return


def run_and_report(
    selectors: list[str],
    bench_file: Path | None,
    link: str | None,
    out: Path | None,
    seed: int | None,
    schedule: Schedule,
    require: list[str],
) -> int:
    bench, scenarios, required = load_bench(bench_file, link), select(selectors), _rules_in(require)
    planner = Planner(bench, Abilities.foreseen(bench))
    runnable = [not planner.plan(scenario, Random(0)).skip for scenario in scenarios]
    if schedule.seconds is not None and not any(runnable):
        schedule = Schedule(1, None, schedule.fail_fast)
    planned = len(scenarios) * (schedule.rounds or 0) if schedule.seconds is None else 0
    seed = seed if seed is not None else 1 if bench.simulated else secrets.randbelow(10**9)
    folder = new_run_folder(out)
    # A full collection of all that is loaded by now would stall the tester for tens of milliseconds.
    gc.freeze()
    with stop_on_signal() as stop:
        with Progress(folder, planned or None, quiet_passes=not planned) as progress:
            progress.say(
                banner(bench.device.name, bench.link.url, bench.simulated, bench.layout.provisional, seed)
            )
            options = RunOptions(seed, folder, file_hash(bench_file), required, planned, progress.say, stop)
            run, trouble = _run(bench, options, schedule, scenarios, progress)
        try:
            write_reports(run, folder)
        except BenchError as error:
            print_summary(run, folder, wrote_reports=False)
            raise trouble or error from None
        print_summary(run, folder)
    if trouble:
        raise trouble
    return run.exit_code


def _run(
    bench: Bench, options: RunOptions, schedule: Schedule, scenarios: list[Scenario], progress: Progress
) -> tuple[RunResult, BenchError | InputError | None]:
    tally, soak, lifeless, reported = Tally(), schedule.seconds is not None, 0, time.monotonic()
    try:
        with Runner(bench, options) as runner:
            for scenario in schedule.of(scenarios):
                progress.begin(scenario.id)
                start, result = runner.run(scenario)
                tally.add(start, result)
                progress.finish(result)
                if result.verdict is not Verdict.SKIPPED:
                    lifeless = lifeless + 1 if result.reason == NO_SIGN_OF_LIFE else 0
                hopeless = not soak and (runner.lost or lifeless >= LIFELESS_SCENARIOS_IN_A_ROW)
                failed = result.verdict in (Verdict.FAIL, Verdict.ERROR)
                if hopeless or (schedule.fail_fast and failed) or _stopped(options.stop, runner.lost):
                    break
                if options.folder and time.monotonic() - reported >= _REPORT_EVERY_S and soak:
                    write_reports(tally.result(still_running=True), options.folder)
                    reported = time.monotonic()
    except (BenchError, InputError) as trouble:
        return tally.result(trouble=str(trouble)), trouble
    return tally.result(interrupted=options.stop.is_set(), whole_run=True), None


def _stopped(stop: Event, lost: bool) -> bool:
    if lost:
        time.sleep(_RECONNECT_AFTER_S)
    return stop.is_set()


def _rules_in(require: list[str]) -> tuple[str, ...]:
    names = [name.strip().lower() for text in require for name in text.split(",") if name.strip()]
    for name in names:
        if name != "all" and name not in RULES:
            raise InputError(f"--require: unknown rule '{name}'{suggest(name, RULES)}")
    return tuple(RULES) if "all" in names else tuple(names)
