"""Which rule each failed scenario is put down to."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from stptester.judge.causes.traits import shared_traits
from stptester.judge.results import Cause, CheckResult, ScenarioResult, Verdict
from stptester.protocol import Vocabulary

#: The share of its own scenarios that a rule is taken to fail if none of them ran.
_PRIOR_SHARE = 0.2


def causes_of(scenarios: Sequence[ScenarioResult], words: Vocabulary) -> tuple[Cause, ...]:
    """The likeliest first. Each failed scenario follows from one of them."""
    judged = Counter(_subject(each) for each in scenarios if each.verdict in (Verdict.PASS, Verdict.FAIL))
    unexplained = [each for each in scenarios if each.verdict is Verdict.FAIL and _rules(each, Verdict.FAIL)]
    causes = []
    while unexplained:
        rule = _likeliest(unexplained, judged)
        direct = [each for each in unexplained if rule in _rules(each, Verdict.FAIL)]
        direct.sort(key=lambda each: example_rank(each, rule))
        symptoms = {sign for each in direct for check in _failures(each) for sign in _symptoms(check)}
        others = [each for each in unexplained if rule not in _rules(each, Verdict.FAIL)]
        alike = [each for each in others if symptoms & _symptoms(_first_failure(each))]
        unexplained = [each for each in others if not symptoms & _symptoms(_first_failure(each))]
        checks = [check for each in direct for check in _failures(each) if check.rule == rule]
        causes.append(_cause(checks[0], direct + alike, shared_traits(checks, scenarios, words)))
    return tuple(causes)


def example_rank(scenario: ScenarioResult, rule: str) -> tuple[bool, int]:
    """A scenario about the rule itself comes first, then the one that fails after the fewest packets."""
    packet = min(check.packet or 0 for check in _failures(scenario) if check.rule == rule)
    return _subject(scenario) != rule, packet


def _likeliest(failed: Sequence[ScenarioResult], judged: Counter[str]) -> str:
    """A broken rule fails often, fails first, and fails in much of what was written to try it."""
    failures = Counter(rule for each in failed for rule in _rules(each, Verdict.FAIL))
    failures.update(_first_failure(each).rule for each in failed)
    own = Counter(_subject(each) for each in failed if _subject(each) in _rules(each, Verdict.FAIL))
    return max(failures, key=lambda rule: failures[rule] * (own[rule] + _PRIOR_SHARE) / (judged[rule] + 1))


def _subject(scenario: ScenarioResult) -> str:
    return scenario.checks[0].rule if scenario.checks else ""


def _cause(example: CheckResult, scenarios: Sequence[ScenarioResult], traits: list[str]) -> Cause:
    ids = tuple(dict.fromkeys(each.id for each in scenarios))
    rules = dict.fromkeys(rule for each in scenarios for rule in _rules(each, Verdict.FAIL))
    only = "".join(f", only {trait}" for trait in traits)
    count = f"{len(ids):,} scenario{'s' * (len(ids) != 1)}"
    summary = f"Fails {count}{only}. Expected: {example.says or example.formula}"
    return Cause(example.rule, summary, ids, tuple(traits), tuple(r for r in rules if r != example.rule))


def _symptoms(check: CheckResult) -> set[str]:
    """Failures are alike if they share the formula, or the reason but for its numbers."""
    return {check.formula, re.sub(r"\d[\d.,]*", "", check.reason)}


def _rules(scenario: ScenarioResult, *verdicts: Verdict) -> list[str]:
    return list(dict.fromkeys(c.rule for c in scenario.checks if c.rule and c.verdict in verdicts))


def _failures(scenario: ScenarioResult) -> Iterator[CheckResult]:
    return (check for check in scenario.checks if check.rule and check.verdict is Verdict.FAIL)


def _first_failure(scenario: ScenarioResult) -> CheckResult:
    def began_ns(check: CheckResult) -> int:
        return max((entry.t for entry in check.counterexample if entry.marked), default=scenario.duration_ns)

    return min(_failures(scenario), key=began_ns)
