"""A scenario file's steps, tried again if the bench spoilt them."""

from msgspec.structs import replace

from stptester.bench.scenario import Scenario
from stptester.judge.results import ScenarioResult, Verdict
from stptester.judge.scenario import judge
from stptester.protocol import Plan
from stptester.session.repeating import how_to_repeat
from stptester.session.session import Session
from stptester.trace.trace import Trace

MAX_TRIES = 3


def run_scenario(session: Session, scenario: Scenario, plan: Plan | None = None) -> ScenarioResult:
    """Every try is kept, and the last counts."""
    plan = plan or session.plan(scenario)
    earlier: list[str] = []
    for attempt in range(1, MAX_TRIES + 1):
        trace = session.play(scenario.header, plan, attempt)
        result = judge(trace)
        if attempt == MAX_TRIES or not _worth_another_try(session, trace, result):
            break
        earlier.append(result.trace)
    if trace.start.simulator and result.verdict not in (Verdict.PASS, Verdict.SKIPPED):
        result = replace(result, repeat=how_to_repeat(session, scenario, trace.start, result))
    return session.count(trace, replace(result, earlier_tries=tuple(earlier)))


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
