"""Which rule each failed scenario is put down to."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from stptester.judge.causes.traits import shared_traits
from stptester.judge.results import Cause, CheckResult, ScenarioResult, Verdict
from stptester.protocol import Vocabulary

#: The share of its own scenarios that a rule is taken to fail if none of them ran.
_PRIOR_SHARE = 0.2
#: A group that merely resembles an earlier one is still a cause if it is among the first, and this large.
_MOST_DOUBTFUL_CAUSES = 3
_SCENARIOS_OF_A_DOUBTFUL_CAUSE = 3


class _Group(NamedTuple):
    rule: str
    #: Those in which the rule fails, the best example first.
    direct: list[ScenarioResult]
    #: Those that fail in the same way under other rules.
    alike: list[ScenarioResult]


def causes_of(scenarios: Sequence[ScenarioResult], words: Vocabulary) -> tuple[Cause, ...]:
    """The likeliest first. Each failed scenario follows from one of them."""
    kept: list[_Group] = []
    for group in _groups(scenarios):
        members = group.direct + group.alike
        first = _symptoms(map(_first_failure, members))
        resembled = [each for each in kept if first & _symptoms(chain(*map(_failures, each.direct)))]
        stands = len(kept) < _MOST_DOUBTFUL_CAUSES and len(members) >= _SCENARIOS_OF_A_DOUBTFUL_CAUSE
        if resembled and not stands:
            resembled[0].alike.extend(members)
        else:
            kept.append(group)
    return tuple(_cause(group, scenarios, words) for group in kept)


def example_rank(scenario: ScenarioResult, rule: str) -> tuple[bool, int]:
    """A scenario about the rule itself comes first, then the one that fails after the fewest packets."""
    packet = min(check.packet or 0 for check in _failures(scenario) if check.rule == rule)
    return _subject(scenario) != rule, packet


def _groups(scenarios: Sequence[ScenarioResult]) -> Iterator[_Group]:
    judged = Counter(_subject(each) for each in scenarios if each.verdict in (Verdict.PASS, Verdict.FAIL))
    unexplained = [each for each in scenarios if each.verdict is Verdict.FAIL and _rules(each, Verdict.FAIL)]
    while unexplained:
        rule = _likeliest(unexplained, judged)
        direct = [each for each in unexplained if rule in _rules(each, Verdict.FAIL)]
        direct.sort(key=lambda each: example_rank(each, rule))
        symptoms = _symptoms(check for each in direct for check in _failures_with(each, rule))
        others = [each for each in unexplained if rule not in _rules(each, Verdict.FAIL)]
        unexplained = [each for each in others if not symptoms & _symptoms([_first_failure(each)])]
        yield _Group(rule, direct, [each for each in others if symptoms & _symptoms([_first_failure(each)])])


def _failures_with(scenario: ScenarioResult, rule: str) -> list[CheckResult]:
    """A scenario about another rule may show two defects, so only the packets that fail this rule count."""
    own = {check.formula for check in _failures(scenario) if check.rule == rule}
    formulas = own.union(*(each.failed for each in scenario.packets if each.failed & own))
    return [check for check in _failures(scenario) if _subject(scenario) == rule or check.formula in formulas]


def _likeliest(failed: Sequence[ScenarioResult], judged: Counter[str]) -> str:
    """A broken rule fails often, fails first, and fails in much of what was written to try it."""
    failures = Counter(rule for each in failed for rule in _rules(each, Verdict.FAIL))
    failures.update(_first_failure(each).rule for each in failed)
    own = Counter(_subject(each) for each in failed if _subject(each) in _rules(each, Verdict.FAIL))
    return max(failures, key=lambda rule: failures[rule] * (own[rule] + _PRIOR_SHARE) / (judged[rule] + 1))


def _subject(scenario: ScenarioResult) -> str:
    return scenario.checks[0].rule if scenario.checks else ""


def _cause(group: _Group, run: Sequence[ScenarioResult], words: Vocabulary) -> Cause:
    checks = [check for each in group.direct for check in _failures(each) if check.rule == group.rule]
    example, traits, scenarios = checks[0], shared_traits(checks, run, words), group.direct + group.alike
    ids = tuple(dict.fromkeys(each.id for each in scenarios))
    rules = dict.fromkeys(rule for each in scenarios for rule in _rules(each, Verdict.FAIL))
    only = "".join(f", only {trait}" for trait in traits)
    count = f"{len(ids):,} scenario{'s' * (len(ids) != 1)}"
    summary = f"Fails {count}{only}. Expected: {example.says or example.formula}"
    return Cause(example.rule, summary, ids, tuple(traits), tuple(r for r in rules if r != example.rule))


def _symptoms(checks: Iterable[CheckResult]) -> set[str]:
    """Failures are alike if they share the formula, or the reason but for its numbers."""
    return {sign for each in checks for sign in (each.formula, re.sub(r"\d[\d.,]*", "", each.reason))}


def _rules(scenario: ScenarioResult, *verdicts: Verdict) -> list[str]:
    return list(dict.fromkeys(c.rule for c in scenario.checks if c.rule and c.verdict in verdicts))


def _failures(scenario: ScenarioResult) -> Iterator[CheckResult]:
    return (check for check in scenario.checks if check.rule and check.verdict is Verdict.FAIL)


def _first_failure(scenario: ScenarioResult) -> CheckResult:
    def began_ns(check: CheckResult) -> int:
        return max((entry.t for entry in check.counterexample if entry.marked), default=scenario.duration_ns)

    return min(_failures(scenario), key=began_ns)
