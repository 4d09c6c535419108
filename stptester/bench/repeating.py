"""Where to look in a simulation that did not pass, and how to run it again."""

from collections.abc import Sequence

from stptester.bench.scenario import Scenario
from stptester.bench.suite import shipped_folder
from stptester.judge.results import ScenarioResult
from stptester.records import Start
from stptester.text import command_line


def how_to_repeat(
    scenario: Scenario, start: Start, result: ScenarioResult, bench_options: Sequence[str], *, wave: bool
) -> str:
    check = next((each for each in result.checks if each.verdict is result.verdict), None)
    times = [entry.t for entry in check.counterexample if entry.marked] if check else []
    at_us = (start.began_ns + max(times, default=result.duration_ns)) / 1000
    own_file = scenario.path and not scenario.path.resolve().is_relative_to(shipped_folder())
    selector = scenario.path if own_file else scenario.id
    words = selector, *bench_options, "--seed", start.seed, *["--wave"] * wave
    return f"At {at_us:.3f} us of simulation time. To repeat it: {command_line('stptester', 'run', *words)}"
