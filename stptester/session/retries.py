"""A scenario file's steps, tried again if the bench spoilt them, and how the user can repeat them."""

from msgspec.structs import replace

from stptester.bench.scenario import Scenario
from stptester.bench.selection import shipped_folder
from stptester.judge.results import ScenarioResult, Verdict
from stptester.judge.scenario import judge
from stptester.protocol import Plan
from stptester.records import Start
from stptester.session.session import Session
from stptester.settings import Bench
from stptester.text import command_line
from stptester.trace.trace import Trace

MAX_TRIES = 3


def run_scenario(session: Session, scenario: Scenario, plan: Plan | None = None) -> ScenarioResult:
    """Every try is kept, and the last counts."""
    plan = plan or session.plan(scenario)
    for attempt in range(1, MAX_TRIES + 1):
        trace = session.play(scenario.header, plan, attempt)
        result = judge(trace)
        if attempt == MAX_TRIES or not _worth_another_try(session, trace, result):
            break
    if trace.start.simulator and result.verdict not in (Verdict.PASS, Verdict.SKIPPED):
        result = replace(result, repeat=_how_to_repeat(session, scenario, trace.start, result))
    return session.count(trace, replace(result, earlier_tries=session.traces.earlier_tries(scenario.header)))


def _worth_another_try(session: Session, trace: Trace, result: ScenarioResult) -> bool:
    if session.traits.fresh_each_scenario:
        return False  # The same simulation would end the same way.
    events = {event.event for event in trace.events}
    if "disturbance" in events and session.traits.driven_by == "operator":
        return False
    spoilt = not events.isdisjoint({"stall", "disturbance"})
    doubtful = result.verdict is Verdict.INCONCLUSIVE or (
        result.verdict is Verdict.ERROR and not trace.table.cut
    )
    return spoilt and doubtful and not session.stop.is_set()


def can_write_waves(bench: Bench) -> bool:
    return bool(bench.simulator and bench.simulator.wave)


def _how_to_repeat(session: Session, scenario: Scenario, start: Start, result: ScenarioResult) -> str:
    check = next((each for each in result.checks if each.verdict is result.verdict), None)
    times = [entry.t for entry in check.counterexample if entry.marked] if check else []
    at_us = (start.began_ns + max(times, default=result.duration_ns)) / 1000
    own_file = scenario.path and not scenario.path.resolve().is_relative_to(shipped_folder())
    selector = scenario.path if own_file else scenario.id
    wave = ["--wave"] if can_write_waves(session.bench) else []
    words = selector, *session.source.options, "--seed", start.seed, *wave
    return f"At {at_us:.3f} us of simulation time. To repeat it: {command_line('stptester', 'run', *words)}"
