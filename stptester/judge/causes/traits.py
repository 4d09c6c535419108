"""What all the packets that fail some checks have, and none of those that pass them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations

from stptester.judge.checks import durations_for
from stptester.judge.results import CheckResult, FailedStates, ScenarioResult, Verdict
from stptester.logic.formula import Formula, Op, triggers_of
from stptester.logic.parser import parse
from stptester.logic.traces.labels import TraceLabels
from stptester.logic.traces.tree import tree_of
from stptester.protocol import Vocabulary
from stptester.trace.trace import Trace

MOST_TRAITS = 2
#: One packet has all its traits by chance.
_FEWEST_FAILURES = 2


def failed_states(checks: Iterable[CheckResult], trace: Trace, words: Vocabulary) -> Iterator[FailedStates]:
    """A counterexample shows only the first state at which an `AG` is false. These are all of them."""
    table = trace.table
    for check in checks:
        if check.verdict is not Verdict.FAIL or not check.rule:
            continue
        formula, tree = parse(check.formula), tree_of(table, check.over)
        truths = TraceLabels(formula, tree, durations_for(trace.start, trace.events), 0)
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
                    triggered = any(_holds(trigger, labels) for trigger in triggers_of(formula))
                    if triggered and _is_judged(formula, labels, words):
                        yield labels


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
