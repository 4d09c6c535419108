"""Which checks a trace is judged by, and which of them this bench cannot judge."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import CheckResult, Origin, Verdict
from stptester.logic.parser import parse
from stptester.protocol import suite_named
from stptester.records import Check, Record, ScenarioHeader, Start, View
from stptester.settings import Bench

_MISSING_VIEW = {
    "inside": ReasonCode.NEEDS_INSIDE_VIEW,
    "console": ReasonCode.NEEDS_CONSOLE,
    "link": ReasonCode.NEEDS_LINK_VIEW,
}


class CatchAll(Check, frozen=True):
    """The check with which every scenario ends."""


def checks_of(scenario: ScenarioHeader) -> tuple[Check, ...]:
    """The scenario's own checks, and the one that every scenario makes."""
    if not scenario.rule:
        return scenario.checks
    says = "The device sends and reports nothing that the tester did not cause."
    return (*scenario.checks, CatchAll(scenario.rule, says, "AG !unexpected"))


def result_of(check: Check, verdict: Verdict, reason: Reason) -> CheckResult:
    origin: Origin = "catch-all" if isinstance(check, CatchAll) else "invariant" if check.invariant else "own"
    return CheckResult(check.rule, verdict, check.formula, reason, check.says, check.over, origin=origin)


def why_skipped(
    check: Check, protocol: str, bench: Bench | None, observable: Collection[View] | None
) -> Reason:
    """No reason if the check can be judged. With no `observable`, everything counts as observed."""
    if bench and bench.device.waives(check.rule):
        return Reason(ReasonCode.WAIVED)
    if bench and (note := bench.why_unjudged(check.rule, parse(check.formula).atoms)):
        return Reason(ReasonCode.RULED_OUT_BY_SETTINGS, note=note)
    if observable is None:
        return NO_REASON
    missing = _views_of(check.formula, protocol).difference(observable)
    return next((Reason(code) for view, code in _MISSING_VIEW.items() if view in missing), NO_REASON)


def durations_for(start: Start, events: list[Record]) -> Mapping[str, int]:
    """The bench's timings by name, allowing for the longest that bytes may have taken."""
    delays = [event for event in events if event.event == "delay"]
    link_ns = max((delay.ns for delay in delays), default=0)
    console_ns = max((delay.console_ns for delay in delays), default=0)
    return (start.bench or suite_named(start.protocol).settings()).durations(link_ns, console_ns)


@lru_cache(maxsize=1024)
def _views_of(text: str, protocol: str) -> frozenset[View]:
    formula, vocabulary = parse(text), suite_named(protocol).vocabulary
    views = {vocabulary.atoms[atom].view for atom in formula.atoms if atom in vocabulary.atoms}
    return frozenset(views.union(vocabulary.further_views(formula)))
