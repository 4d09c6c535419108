"""A scenario that Python makes up as it goes. `connect` and the pytest fixture are both built on it."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from stptester.api.link_server import LinkServer
from stptester.api.methods import read_arguments
from stptester.bench.checks import OWN_RULE, with_invariants
from stptester.bench.scenario import Scenario
from stptester.bench.steps import read_step
from stptester.errors import InputError, Unsupported
from stptester.files import replacing
from stptester.judge.results import ScenarioResult, Verdict
from stptester.judge.scenario import judge
from stptester.logic.parser import parse
from stptester.protocol import Plan
from stptester.records import Check, ScenarioHeader
from stptester.session.open_scenario import OpenScenario
from stptester.session.session import Session
from stptester.trace.reader.traces import read_trace
from stptester.trace.recorder import Recorder
from stptester.trace.trace import Trace

__tracebackhide__ = True

#: Stands for the checks that were not made, so that such a trace is inconclusive in a replay too.
UNFINISHED = Check(
    OWN_RULE,
    "The Python code makes its checks.",
    "false",
    doubt="The test never called stp.check(), or its code stopped before the end.",
)


class Script:
    """One trace. It begins with the first call."""

    def __init__(self, session: Session, header: ScenarioHeader) -> None:
        self.session = session
        self.header = header
        self.checks: list[Check] = []
        self.scenario: OpenScenario | None = None
        self._server: LinkServer | None = None
        self._planned: list[Any] = []
        self._calls = 0
        #: The places in `checks` of those that no step has followed yet, and when each was made.
        self._latest_checks: dict[int, int] = {}

    @property
    def is_over(self) -> bool:
        return self.scenario is not None and self.scenario.conductor is None

    def begin(self) -> tuple[OpenScenario, LinkServer]:
        if self.scenario is None or self._server is None:
            self.scenario = self.session.begin(self._header_with([UNFINISHED]), called=True)
            self._server = LinkServer(self.scenario, self.session.traits.virtual_time)
        return self.scenario, self._server

    def perform(self, table: Mapping[str, Any]) -> object:
        """Raises Unsupported, and sends nothing, if the bench cannot do the step or does not allow it."""
        plan = self._plan(table)
        scenario, server = self.begin()
        self._limit_latest_checks()
        with server.paused():
            if self.header.scripted and scenario.conductor:
                # The limits are there to stop a babbling device, and not a script that polls for hours.
                scenario.conductor.traffic.limits.count_anew()
            return scenario.perform(plan)

    def receive(self, timeout_ns: int) -> object:
        scenario, server = self.begin()
        self._limit_latest_checks()
        with server.paused(), scenario.stepping():
            return scenario.caller.receive(timeout_ns) if scenario.caller and scenario.conductor else None
        return None

    def check(self, check: Check) -> ScenarioResult | None:
        """Waits out the deadlines, and judges all so far. None if only the scenario's end can tell."""
        scenario, server = self.begin()
        self.checks.append(check)
        with server.paused():
            with scenario.stepping():
                if not (scenario.caller and scenario.conductor) or "closing" in parse(check.formula).atoms:
                    return None
                if not scenario.caller.settle():
                    return None
                scenario.conductor.traffic.wait(1)  # On virtual time, the next step then has a later time.
            if scenario.conductor is None:
                return None
            now_ns = self._latest_checks[len(self.checks) - 1] = scenario.conductor.traffic.now_ns()
            trace = scenario.recorder.trace()
        trace = trace.before(now_ns, cut=False)
        trace.start = replace(trace.start, scenario=self._header_with([check]))
        # A script may go on after a missing ack, so its check speaks of its own formula alone.
        return judge(trace, [check] if self.header.scripted else (), so_far=True)

    def end(self, cause: BaseException | None = None, *, finished: bool = True) -> ScenarioResult:
        """Counts it in the run. `cause` is what ended it early, such as a skip."""
        if self.scenario is None and isinstance(cause, Unsupported):
            trace = self.session.play(self._header_with([UNFINISHED]), Plan(skip=str(cause)))
            return self.session.count(trace, judge(trace))
        scenario, server = self.begin()
        with server.paused():
            trace = scenario.end(cause)
        trace.start = replace(trace.start, scenario=self._header_with(self.checks))
        has_checks = self.checks or self.header.scripted
        if not (has_checks and (finished or judge(trace).verdict is Verdict.FAIL)):
            trace.start = replace(trace.start, scenario=self._header_with([*self.checks, UNFINISHED]))
        trace = _rewritten(trace)
        return self.session.count(trace, judge(trace))

    def _plan(self, table: Mapping[str, Any]) -> Plan:
        suite, name = type(self.session.suite), next(iter(table))
        if name not in suite.steps:
            raise ValueError(f"{suite.title} has no step '{name}'")
        step = read_arguments(lambda file: read_step(file, table, (), suite))
        self._calls += 1
        scenario = Scenario(replace(self.header, checks=(UNFINISHED,)), (step,), suite.name)
        try:
            plan = self.session.plan(scenario, self._planned, round_number=self._calls)
        except InputError as error:
            raise ValueError(error.cause) from None
        if plan.skip or plan.unplayable:
            raise Unsupported(plan.skip or plan.unplayable)
        if not self.header.scripted:
            self._planned += (
                plan.steps
            )  # A test has the limits of a scenario file. A script may run for days.
        return plan

    def _limit_latest_checks(self) -> None:
        for place, made_ns in self._latest_checks.items():
            self.checks[place] = replace(self.checks[place], until_ns=made_ns)
        self._latest_checks.clear()

    def _header_with(self, checks: list[Check]) -> ScenarioHeader:
        """Anything unexpected is judged under the first rule that is not waived."""
        device = self.session.bench.device
        rule = next((each.rule for each in checks if not device.waives(each.rule)), OWN_RULE)
        return replace(self.header, rule=rule, checks=with_invariants(checks, type(self.session.suite)))


def _rewritten(trace: Trace) -> Trace:
    """Writes the checks into the trace's first record, where a replay looks for them."""
    with replacing(trace.path) as draft, Recorder(trace.start, draft) as recorder:
        for record in trace.records():
            recorder.write(record)
    return read_trace(trace.path)
