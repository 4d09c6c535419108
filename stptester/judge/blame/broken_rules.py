"""Which of the rules with a failed check the device broke, by the evidence of a whole run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set

from msgspec.structs import replace

from stptester.judge.reasons import Reason, ReasonCode
from stptester.judge.results import CheckResult, RuleResult, ScenarioResult, Suspects, Verdict, reason_for


class Blame:
    """In constant memory. The order of the scenarios makes no difference."""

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

    def unjudged(self) -> dict[str, list[str]]:
        """Each rule whose every failure a broken rule explains, with those rules."""
        broken: set[str] = set()
        while undecided := self._failures.keys() - broken - self._explained_by(broken):
            broken |= self._next_broken(undecided, broken)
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
            moved.append(replace(check, rule=_among(set(causes), check.suspects[:1])[0], suspects=()))
            checks.append(check.overruled(Verdict.INCONCLUSIVE, _not_judged(causes)))
        else:
            checks.append(check)
    if not moved:
        return result
    if not any(check.verdict is Verdict.FAIL for check in checks):
        checks += moved
    return replace(result, checks=tuple(checks), reason=reason_for(Verdict.FAIL, checks))
