"""One defect, one failed rule: a failure that another broken rule explains counts under that rule."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cache

from msgspec.structs import replace

from stptester.judge.evaluator import CheckEvaluator
from stptester.judge.knock_ons import Life, knock_ons_of, lives_in
from stptester.judge.reasons import Reason, ReasonCode
from stptester.judge.results import CheckResult, RuleResult, ScenarioResult, Suspects, Verdict, reason_for
from stptester.records import Check
from stptester.trace.trace import Trace


class Blame:
    """Which rules the device broke, by a whole run in any order, and in constant memory."""

    def __init__(self) -> None:
        self._failures: dict[str, Counter[Suspects]] = defaultdict(Counter)

    def add(self, result: ScenarioResult) -> None:
        for check in result.checks:
            if check.verdict is Verdict.FAIL:
                self._failures[check.rule].update(check.suspects or [Suspects()])

    def settle(
        self, rules: Iterable[RuleResult], scenarios: Iterable[ScenarioResult]
    ) -> tuple[tuple[RuleResult, ...], tuple[ScenarioResult, ...]]:
        """The same, with only the broken rules failing."""
        unjudged = self.unjudged()
        return (
            tuple(_settled_rule(rule, unjudged) for rule in rules),
            tuple(_settled_scenario(scenario, unjudged) for scenario in scenarios),
        )

    def broken(self) -> set[str]:
        broken: set[str] = set()
        while undecided := self._failures.keys() - broken - self._explained_by(broken):
            broken |= self._next_broken(undecided, broken)
        return broken

    def unjudged(self) -> dict[str, list[str]]:
        """Each rule whose every failure a broken rule explains, with those rules."""
        broken = self.broken()
        return {rule: _among(broken, self._failures[rule]) for rule in self._failures if rule not in broken}

    def _explained_by(self, broken: Set[str]) -> set[str]:
        return {
            rule
            for rule, failures in self._failures.items()
            if not any(broken.isdisjoint(each.rules) for each in failures)
        }

    def _next_broken(self, undecided: Set[str], broken: Set[str]) -> set[str]:
        """Those with a failure that nothing else explains. If they all explain each other, the likeliest."""
        suspects = undecided | broken
        if certain := undecided - self._explained_by(suspects):
            return set(certain)

        def likelihood(rule: str) -> tuple[bool, int, int]:
            on_own_packets = any(suspects.isdisjoint(each.tested) for each in self._failures[rule])
            return on_own_packets, len(self._explained_by(broken | {rule})), self._failures[rule].total()

        return {max(sorted(undecided), key=likelihood)}


def _among(broken: Set[str], suspects: Iterable[Suspects]) -> list[str]:
    return sorted(broken & {rule for each in suspects for rule in each.rules})


def _not_judged(causes: list[str]) -> Reason:
    return Reason(ReasonCode.KNOCK_ON, rules=tuple(causes))


def _settled_rule(result: RuleResult, unjudged: Mapping[str, list[str]]) -> RuleResult:
    if result.rule not in unjudged:
        return result
    return replace(result, verdict=Verdict.INCONCLUSIVE, reason=_not_judged(unjudged[result.rule]))


def _settled_scenario(result: ScenarioResult, unjudged: Mapping[str, list[str]]) -> ScenarioResult:
    """The scenario still fails, but under a rule that is broken."""
    checks: list[CheckResult] = []
    moved: list[CheckResult] = []
    for check in result.checks:
        if check.verdict is Verdict.FAIL and check.rule in unjudged:
            causes = _among(set(unjudged[check.rule]), check.suspects)
            rule = _among(set(causes), check.suspects[:1])[0]
            moved.append(replace(check, rule=rule, suspects=(), clause=""))
            checks.append(check.overruled(Verdict.INCONCLUSIVE, _not_judged(causes)))
        else:
            checks.append(check)
    if not moved:
        return result
    if not any(check.verdict is Verdict.FAIL for check in checks):
        checks += moved
    return replace(result, checks=tuple(checks), reason=reason_for(Verdict.FAIL, checks))


def with_suspects(trace: Trace, check: Check, result: CheckResult) -> CheckResult:
    """A counterexample shows one packet, so the check is made again without those of its sort."""
    if result.verdict is not Verdict.FAIL or not check.rule:
        return result
    possible, lives_of = knock_ons_of(check, trace.suite.vocabulary), cache(lives_in)
    if trace.start.is_capture:
        # Nobody sent these packets to test one rule, so a packet that breaks several counts against each.
        possible = [each for each in possible if not each.own_matter]
    whichever_packet = Suspects(tuple(sorted({*check.rests_on} - {check.rule})))
    found: list[Suspects] = []

    @cache
    def suspects_of(life: Life) -> Suspects:
        knock_ons = list(filter(life.suffers, possible))
        rules = set(check.rests_on).union(*(each.causes for each in knock_ons)) - {check.rule}
        # Whatever follows an upheaval tests the upheaval too.
        tested = {rule for each in knock_ons if each.own_matter or each.after for rule in each.causes}
        return Suspects(tuple(sorted(rules)), tuple(sorted(tested - {check.rule, *check.rests_on})))

    def accounted_for(labelled: Trace) -> list[int]:
        return [packet for packet, life in lives_of(labelled).items() if suspects_of(life) in found]

    packet = result.packet
    while True:
        life = None if packet is None else lives_of(trace).get(packet)
        suspects = suspects_of(life) if life else whichever_packet
        if suspects in found:
            # Labelling anew, after a stall, gave the packets other numbers.
            suspects = whichever_packet
        found.append(suspects)
        if suspects == whichever_packet:
            break  # No further packet can be harder to explain.
        rest = CheckEvaluator(trace, leave_out=accounted_for).examine(check)
        # With no packet, the formula only misses a trigger that was left out.
        if rest.verdict is not Verdict.FAIL or rest.packet is None:
            break
        packet = rest.packet
    return replace(result, suspects=tuple(found))
