"""Which failures of a run have the same cause."""

from collections import Counter
from collections.abc import Iterator, Sequence

from stptester.judge.causes.traits import shared_traits
from stptester.judge.reasons import FATAL, Reason, ReasonCode
from stptester.judge.results import Cause, CheckResult, ScenarioResult, Verdict
from stptester.protocol import Vocabulary

#: The share of its own scenarios that a rule is taken to fail if none of them ran.
_PRIOR_SHARE = 0.2

_Failure = tuple[ScenarioResult, CheckResult]


def causes_of(scenarios: Sequence[ScenarioResult], words: Vocabulary) -> tuple[Cause, ...]:
    """A crash and a hang come first, then the likeliest of the others."""
    return (*_fatal_causes(scenarios), *_other_causes(scenarios, words))


def example_rank(scenario: ScenarioResult, check: CheckResult) -> tuple[bool, int]:
    """A scenario about the rule itself comes first, then the one that fails after the fewest packets."""
    return _subject(scenario) != check.rule, check.packet or 0


def _fatal_causes(scenarios: Sequence[ScenarioResult]) -> Iterator[Cause]:
    for code in FATAL:
        failures = [
            (each, check)
            for each in scenarios
            for check in each.checks
            if check.verdict is Verdict.FAIL and check.reason.code is code
        ]
        if failures:
            first, ids = failures[0][1], _ids(failures)
            common = ReasonCode.COMMON_HANG if code is ReasonCode.HUNG else ReasonCode.COMMON_CRASH
            summary = Reason(common, scenarios=len(ids), first=first.reason)
            yield Cause(first.rule, summary, ids, reason_code=code)


def _other_causes(scenarios: Sequence[ScenarioResult], words: Vocabulary) -> Iterator[Cause]:
    """A cause explains a scenario only by its first failure, since later ones may follow from that."""
    judged = Counter(_subject(each) for each in scenarios if each.verdict in (Verdict.PASS, Verdict.FAIL))
    unexplained = [(each, check) for each in scenarios for check in _first_failures(each)]
    while unexplained:
        rule = _likeliest(unexplained, judged)
        direct = [(each, check) for each, check in unexplained if check.rule == rule]
        direct.sort(key=lambda failure: example_rank(*failure))
        # A scenario may make the same check under a rule of its own.
        formulas = {check.formula for _, check in direct if check.origin != "catch-all"}
        alike = [(each, c) for each, c in unexplained if c.rule != rule and c.formula in formulas]
        explained = {id(each) for each, _ in direct + alike}
        unexplained = [(each, check) for each, check in unexplained if id(each) not in explained]
        yield _cause(direct + alike, scenarios, words)


def _likeliest(failures: Sequence[_Failure], judged: Counter[str]) -> str:
    """A broken rule fails often, and fails in much of what was written to try it."""
    rules = {(id(each), check.rule): _subject(each) for each, check in failures}
    often = Counter(rule for _, rule in rules)
    own = Counter(rule for (_, rule), subject in rules.items() if rule == subject)
    return max(often, key=lambda rule: often[rule] * (own[rule] + _PRIOR_SHARE) / (judged[rule] + 1))


def _cause(failures: Sequence[_Failure], run: Sequence[ScenarioResult], words: Vocabulary) -> Cause:
    example, ids, traits = failures[0][1], _ids(failures), shared_traits(failures, run, words)
    rules = dict.fromkeys(check.rule for each, _ in failures for check in _failures(each))
    only = tuple(Reason(ReasonCode.ONLY, trait=trait) for trait in traits)
    expected = example.says or example.formula
    summary = Reason(ReasonCode.COMMON_FAILURE, scenarios=len(ids), traits=only, expected=expected)
    return Cause(example.rule, summary, ids, traits, tuple(rule for rule in rules if rule != example.rule))


def _ids(failures: Sequence[_Failure]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(scenario.id for scenario, _ in failures))


def _subject(scenario: ScenarioResult) -> str:
    return scenario.checks[0].rule if scenario.checks else ""


def _failures(scenario: ScenarioResult) -> list[CheckResult]:
    return [
        check
        for check in scenario.checks
        if check.rule and check.verdict is Verdict.FAIL and check.reason.code not in FATAL
    ]


def _first_failures(scenario: ScenarioResult) -> list[CheckResult]:
    """The checks that fail on the first packet that fails any."""

    def began_ns(check: CheckResult) -> int:
        return max((entry.t for entry in check.counterexample if entry.marked), default=scenario.duration_ns)

    failures = _failures(scenario)
    first = min(failures, key=began_ns, default=None)
    return [check for check in failures if first and check.packet == first.packet]
