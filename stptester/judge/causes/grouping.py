"""Which rule each failed scenario is put down to."""

from collections import Counter
from collections.abc import Iterator, Sequence

from stptester.judge.causes.traits import shared_traits
from stptester.judge.results import Cause, CheckResult, ScenarioResult, Verdict
from stptester.protocol import Vocabulary


def causes_of(scenarios: Sequence[ScenarioResult], words: Vocabulary) -> tuple[Cause, ...]:
    """The likeliest first. Each failed scenario follows from one of them."""
    judged = Counter(rule for each in scenarios for rule in _rules(each, Verdict.PASS, Verdict.FAIL))
    unexplained = [each for each in scenarios if each.verdict is Verdict.FAIL and _rules(each, Verdict.FAIL)]
    causes = []
    while unexplained:
        rule = _likeliest(unexplained, judged)
        direct = [each for each in unexplained if rule in _rules(each, Verdict.FAIL)]
        direct.sort(key=lambda each: example_rank(each, rule))
        symptoms = {check.formula for each in direct for check in _failures(each)}
        others = [each for each in unexplained if rule not in _rules(each, Verdict.FAIL)]
        alike = [each for each in others if _first_failure(each).formula in symptoms]
        unexplained = [each for each in others if _first_failure(each).formula not in symptoms]
        checks = [check for each in direct for check in _failures(each) if check.rule == rule]
        causes.append(_cause(checks[0], direct + alike, shared_traits(checks, scenarios, words)))
    return tuple(causes)


def example_rank(scenario: ScenarioResult, rule: str) -> tuple[bool, int, int]:
    """A scenario about the rule itself comes first, then the one that fails after the fewest packets."""
    packet = min(check.packet or 0 for check in _failures(scenario) if check.rule == rule)
    return scenario.checks[0].rule != rule, packet, scenario.duration_ns


def _likeliest(failed: Sequence[ScenarioResult], judged: Counter[str]) -> str:
    """A broken rule fails often, and in much of what judges it. Others fail only here and there."""
    failures = Counter(rule for each in failed for rule in _rules(each, Verdict.FAIL))
    first = Counter(_first_failure(each).rule for each in failed)
    return max(failures, key=lambda rule: (failures[rule] + first[rule]) * failures[rule] / judged[rule])


def _cause(example: CheckResult, scenarios: Sequence[ScenarioResult], traits: list[str]) -> Cause:
    ids = tuple(dict.fromkeys(each.id for each in scenarios))
    rules = dict.fromkeys(rule for each in scenarios for rule in _rules(each, Verdict.FAIL))
    only = "".join(f", only {trait}" for trait in traits)
    count = f"{len(ids):,} scenario{'s' * (len(ids) != 1)}"
    summary = f"Fails {count}{only}. Expected: {example.says or example.formula}"
    return Cause(example.rule, summary, ids, tuple(traits), tuple(r for r in rules if r != example.rule))


def _rules(scenario: ScenarioResult, *verdicts: Verdict) -> list[str]:
    return list(dict.fromkeys(c.rule for c in scenario.checks if c.rule and c.verdict in verdicts))


def _failures(scenario: ScenarioResult) -> Iterator[CheckResult]:
    return (check for check in scenario.checks if check.rule and check.verdict is Verdict.FAIL)


def _first_failure(scenario: ScenarioResult) -> CheckResult:
    def began_ns(check: CheckResult) -> int:
        return max((entry.t for entry in check.counterexample if entry.marked), default=scenario.duration_ns)

    return min(_failures(scenario), key=began_ns)
