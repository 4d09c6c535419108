"""Where to look in a simulation that did not pass, and how to run it again."""

from stptester.bench.scenario import Scenario
from stptester.bench.selection import shipped_folder
from stptester.judge.results import ScenarioResult
from stptester.records import Start
from stptester.session.session import Session
from stptester.settings import Bench
from stptester.text import command_line


def can_write_waves(bench: Bench) -> bool:
    return bool(bench.simulator and bench.simulator.wave)


def how_to_repeat(session: Session, scenario: Scenario, start: Start, result: ScenarioResult) -> str:
    check = next((each for each in result.checks if each.verdict is result.verdict), None)
    times = [entry.t for entry in check.counterexample if entry.marked] if check else []
    at_us = (start.began_ns + max(times, default=result.duration_ns)) / 1000
    own_file = scenario.path and not scenario.path.resolve().is_relative_to(shipped_folder())
    selector = scenario.path if own_file else scenario.id
    wave = ["--wave"] if can_write_waves(session.bench) else []
    words = selector, *session.source.options, "--seed", start.seed, *wave
    return f"At {at_us:.3f} us of simulation time. To repeat it: {command_line('stptester', 'run', *words)}"
