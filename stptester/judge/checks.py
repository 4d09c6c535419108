"""Which checks a trace is judged by, and which of them this bench cannot judge."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import CheckResult, Origin, Verdict
from stptester.logic.parser import parse
from stptester.protocol import Suite, Vocabulary
from stptester.records import Check, ScenarioHeader, View
from stptester.settings import Bench
from stptester.trace.trace import Trace

_MISSING_VIEW = {
    "inside": ReasonCode.NEEDS_INSIDE_VIEW,
    "console": ReasonCode.NEEDS_CONSOLE,
    "link": ReasonCode.NEEDS_LINK_VIEW,
}


class CatchAll(Check, frozen=True):
    """The check with which every scenario ends."""


class SignOfLife(Check, frozen=True):
    """That a probe was answered. A waiver of `recover` must not let a dead device pass, so none covers it."""


def checks_of(scenario: ScenarioHeader) -> tuple[Check, ...]:
    """The scenario's own checks, and the one that every scenario makes."""
    if not scenario.rule:
        return scenario.checks
    says = "The device sends no packet and prints no report that the tester did not cause."
    return (*scenario.checks, CatchAll(scenario.rule, says, "AG !unexpected"))


def result_of(check: Check, verdict: Verdict, reason: Reason) -> CheckResult:
    origin: Origin = "catch-all" if isinstance(check, CatchAll) else "invariant" if check.invariant else "own"
    return CheckResult(check.rule, verdict, check.formula, reason, check.says, check.over, origin=origin)


def why_skipped(check: Check, suite: Suite[Any], observable: Collection[View] | None) -> Reason:
    """No reason if the check can be judged. With no `observable`, everything counts as observed."""
    if suite.bench.device.waives(check.rule) and not isinstance(check, SignOfLife):
        return Reason(ReasonCode.WAIVED)
    if note := suite.bench.why_unjudged(check.rule, parse(check.formula).atoms):
        return Reason(ReasonCode.RULED_OUT_BY_SETTINGS, note=note)
    missing = () if observable is None else _views_of(check.formula, suite.vocabulary).difference(observable)
    return next((Reason(code) for view, code in _MISSING_VIEW.items() if view in missing), NO_REASON)


def durations_for(trace: Trace) -> Mapping[str, int]:
    """The bench's timings by name, allowing for the longest that bytes may have taken."""
    delays = [event for event in trace.events if event.event == "delay"]
    link_ns = max((delay.ns for delay in delays), default=0)
    console_ns = max((delay.console_ns for delay in delays), default=0)
    bench: Bench = trace.suite.bench
    return bench.timings(link_ns, console_ns).by_name


@lru_cache(maxsize=1024)
def _views_of(text: str, vocabulary: Vocabulary) -> frozenset[View]:
    formula = parse(text)
    views = {atom.view for atom in vocabulary.rows(formula.atoms)}
    return frozenset(views.union(vocabulary.further_views(formula)))
