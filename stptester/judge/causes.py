"""Failures grouped by cause, and what the packets that fail have in common."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations

from stptester.judge.checks import durations_for
from stptester.judge.reasons import FATAL, Reason, ReasonCode
from stptester.judge.results import Cause, CheckResult, FailedStates, ScenarioResult, Verdict
from stptester.logic.formula import Formula, Op, triggers_of
from stptester.logic.parser import parse
from stptester.logic.traces.labels import TraceLabels
from stptester.logic.traces.tree import tree_of
from stptester.protocol import Vocabulary
from stptester.trace.trace import Trace

#: The share of its own scenarios that a rule is taken to fail if none of them ran.
_PRIOR_SHARE = 0.2

_Failure = tuple[ScenarioResult, CheckResult]

MOST_TRAITS = 2
#: A single failing packet cannot show which of its traits matter.
_FEWEST_FAILURES = 2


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
            yield Cause(first.rule, summary, ids, reason_code=code, runs=_runs(failures))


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
    example, ids = failures[0][1], _ids(failures)
    # A later failure of the same rule may lack what the first ones share.
    later = [(each, check) for each in run for check in _failures(each) if check.rule == example.rule]
    traits = shared_traits([*failures, *later], run, words)
    rules = dict.fromkeys(check.rule for each, _ in failures for check in _failures(each))
    only = tuple(Reason(ReasonCode.ONLY, trait=trait) for trait in traits)
    expected = example.says or example.formula
    summary = Reason(ReasonCode.COMMON_FAILURE, scenarios=len(ids), traits=only, expected=expected)
    others = tuple(rule for rule in rules if rule != example.rule)
    return Cause(example.rule, summary, ids, traits, others, runs=_runs(failures))


def _runs(failures: Sequence[_Failure]) -> int:
    return len({id(scenario) for scenario, _ in failures})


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


def failed_states(checks: Iterable[CheckResult], trace: Trace) -> Iterator[FailedStates]:
    """A counterexample shows only the first state at which an `AG` is false. These are all of them."""
    table, words = trace.table, trace.suite.vocabulary
    for check in checks:
        if check.verdict is not Verdict.FAIL or not check.rule:
            continue
        formula, tree = parse(check.formula), tree_of(table, check.over)
        truths = TraceLabels(formula, tree, durations_for(trace), 0)
        counts: Counter[int] = Counter()
        for part in formula.conjuncts:
            if part.op is Op.GLOBALLY and not part.window:
                false = tree.unpack(tree.all ^ truths[part.operands[0]][1])
                counts.update(table.label_ids[tree.rows[false]].tolist())
        for label_id, count in counts.items():
            if _is_judged(formula, table.label_sets[label_id], words):
                yield FailedStates(check.formula, table.label_sets[label_id], count)


def shared_traits(
    failures: Collection[tuple[ScenarioResult, CheckResult]], run: Sequence[ScenarioResult], words: Vocabulary
) -> tuple[str, ...]:
    """The fewest traits that tell each failing packet from each passing one, if there are packets of both."""
    failing = [
        [each for each in scenario.failed_states if each.formula == check.formula]
        for scenario, check in failures
    ]
    packets = sum(max((each.count for each in states), default=0) for states in _by_scenario(failures))
    if not all(failing) or packets < _FEWEST_FAILURES:
        return ()
    shared = {name for name, atom in words.atoms.items() if atom.trait}.intersection(
        *(each.atoms for states in failing for each in states)
    )
    passing = set(_passing({(check.rule, check.says) for _, check in failures}, run, words))
    for count in range(1, MOST_TRAITS + 1) if passing else ():
        for atoms in combinations(sorted(shared), count):
            if not any(labels.issuperset(atoms) for labels in passing):
                return tuple(words.atoms[atom].trait for atom in atoms)
    return ()


def _by_scenario(failures: Iterable[tuple[ScenarioResult, CheckResult]]) -> Iterable[Sequence[FailedStates]]:
    return {scenario.trace: scenario.failed_states for scenario, _ in failures}.values()


def _passing(
    demands: Collection[tuple[str, str]], run: Sequence[ScenarioResult], words: Vocabulary
) -> Iterator[frozenset[str]]:
    """The labels of the states that met one of these demands, in a scenario that failed on none like them."""
    for scenario in run:
        failed = {each.atoms for each in scenario.failed_states}
        for check in scenario.checks:
            if (check.rule, check.says) in demands and check.verdict in (Verdict.PASS, Verdict.FAIL):
                formula = parse(check.formula)
                for labels in scenario.labels - failed:
                    if is_triggered(formula, labels, words):
                        yield labels


def is_triggered(formula: Formula, labels: frozenset[str], words: Vocabulary) -> bool:
    """Whether a check makes its demand of a state with these labels."""
    return any(_holds(each, labels) for each in triggers_of(formula)) and _is_judged(formula, labels, words)


def _is_judged(formula: Formula, labels: frozenset[str], words: Vocabulary) -> bool:
    return labels.isdisjoint(words.ignored_atoms - formula.atoms)


def _holds(formula: Formula, labels: frozenset[str]) -> bool:
    """Of a trigger that is made of atoms, `!`, `&` and `|`. Any other holds nowhere."""
    values = (_holds(operand, labels) for operand in formula.operands)
    if formula.op is Op.ATOM:
        return formula.name in labels
    if formula.op is Op.NOT:
        return not (formula.temporal or any(values))
    return all(values) if formula.op is Op.AND else formula.op is Op.OR and any(values)
