"""What one check on one trace shows of each requirement of the standard that it tests."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from msgspec.structs import replace

from stptester.judge.causes import is_triggered
from stptester.judge.checks import CatchAll
from stptester.judge.reasons import Reason, ReasonCode
from stptester.judge.results import CheckResult, ClauseFinding, Verdict
from stptester.logic.formula import triggers_of
from stptester.logic.parser import parse
from stptester.protocol import Vocabulary
from stptester.records import Check
from stptester.standard import Clause, ClauseCheck, Standard
from stptester.trace.trace import Trace


def with_clauses(
    trace: Trace, check: Check, result: CheckResult, examine: Callable[[Check], CheckResult]
) -> CheckResult:
    """A check that did not hold is made again for each requirement, on that requirement's packets alone.

    Of the requirements that its counterexample breaks, it cites the last that is not general.
    """
    suite = trace.suite
    standard = suite.standard() if check.rule and not isinstance(check, CatchAll) else None
    if standard is None or not _was_judged(result):
        return result
    held = result.verdict is Verdict.PASS and not result.waived_by

    @cache
    def examined(formula: str) -> CheckResult:
        return result if formula == check.formula else examine(replace(check, formula=formula, optional=True))

    met = frozenset[tuple[str, str]]().union(
        *(
            _met_in(labels, check.rule, check.formula, standard, suite.vocabulary)
            for labels in trace.table.label_sets
        )
    )
    shown = []
    for clause, tested in standard.tested_by(check.rule, check.formula):
        if not tested.when or (clause.id, tested.when) in met:
            sign = clause.broken_if and f"EF({clause.broken_if})"
            shown.append(
                (clause, tested, result if held else examined(_narrowed(check.formula, tested.when, sign)))
            )
    if not held and not any(
        clause.broken_if and (own.counterexample or own.waived_by) for clause, _, own in shown
    ):
        # No atom tells which of the requirements that share this check was broken, so none is cleared.
        shown = [each for each in shown if not each[0].broken_if]
    broken = [
        clause
        for clause, _, own in reversed(shown)
        if own.counterexample and (own.verdict, own.packet) == (result.verdict, result.packet)
    ]
    cited = min(broken, key=lambda clause: clause.general).id if broken else ""
    return replace(result, findings=tuple(_finding(*each) for each in shown), clause=cited)


def _was_judged(result: CheckResult) -> bool:
    unjudged = result.verdict is Verdict.SKIPPED or result.reason.code is ReasonCode.NO_TRIGGER
    return bool(result.waived_by) or not unjudged


def _finding(clause: Clause, tested: ClauseCheck, own: CheckResult) -> ClauseFinding:
    """A waiver keeps a run from failing, but it does not make the device comply."""
    if own.waived_by:
        reason = Reason(ReasonCode.FAILURE_WAIVED, failure=own.excused, waivers=own.waived_by)
        return ClauseFinding(clause.id, tested, Verdict.INCONCLUSIVE, reason)
    if own.verdict in (Verdict.PASS, Verdict.SKIPPED):
        # Skipped, if none of the requirement's packets meets its `broken_if`.
        return ClauseFinding(clause.id, tested, Verdict.PASS)
    return ClauseFinding(clause.id, tested, own.verdict, own.reason, own.suspects)


@lru_cache(maxsize=1 << 14)
def _met_in(
    labels: frozenset[str], rule: str, formula: str, standard: Standard, words: Vocabulary
) -> frozenset[tuple[str, str]]:
    """Each requirement and condition for which a state with these labels triggers the check."""
    return frozenset(
        (clause.id, tested.when)
        for clause, tested in standard.tested_by(rule, formula)
        if tested.when and is_triggered(parse(_narrowed(formula, tested.when)), labels, words)
    )


@cache
def _narrowed(formula: str, *conditions: str) -> str:
    """`AG(p -> q)` becomes `AG(p & conditions -> q)`."""
    further = "".join(f" & ({each})" for each in conditions if each)
    return " & ".join(_narrowed_parts(formula, further)) if further else formula


def _narrowed_parts(formula: str, further: str) -> Iterator[str]:
    for part in parse(formula).conjuncts:
        if triggers_of(part):
            trigger, demand = part.operands[0].operands
            yield f"AG(({trigger}){further} -> ({demand}))"
        else:
            yield f"({part})"
