"""Which CTL formulas mean the same in LTL, and how SPIN spells them.

Dropping the quantifiers keeps the meaning if, once negations are pushed inward, every quantifier is A
and the present state alone decides each choice: a disjunction has at most one temporal operand, and
what ends an eventuality or releases an invariant is not temporal. `AF AG p` and `AG p | AG q` are the
usual examples of formulas that become weaker when their quantifiers are dropped.
"""

from collections.abc import Callable

from stptester.logic.formula import Formula, Op
from stptester.logic.obligation import Claim

# SPIN's translation of a claim takes time exponential in its temporal operators, and has fixed buffers.
MOST_TEMPORAL_OPERATORS = 6
MOST_CLAIM_PARTS = 40

_DUAL = {Op.FINALLY: Op.GLOBALLY, Op.GLOBALLY: Op.FINALLY, Op.UNTIL: Op.RELEASE, Op.RELEASE: Op.UNTIL}
# The one operand that may itself be temporal.
_NESTING_OPERAND = {Op.GLOBALLY: 0, Op.UNTIL: 0, Op.WEAK_UNTIL: 0, Op.RELEASE: 1}
_SPELLING = {
    Op.TRUE: "true",
    Op.FALSE: "false",
    Op.NOT: "(!{0})",
    Op.IMPLIES: "((!{0}) || {1})",
    Op.IFF: "({0} == {1})",
    Op.FINALLY: "(<> {0})",
    Op.GLOBALLY: "([] {0})",
    Op.UNTIL: "({0} U {1})",
    Op.RELEASE: "({0} V {1})",
    Op.WEAK_UNTIL: "({1} V ({0} || {1}))",
}


def is_exportable(formula: Formula) -> bool:
    pending = [Claim(formula, True)]
    parts = operators = 0
    while pending:
        claim = pending.pop()
        parts += 1
        operators += bool(claim.formula.quantifier)
        if parts > MOST_CLAIM_PARTS or operators > MOST_TEMPORAL_OPERATORS:
            return False
        if claim.formula.temporal:
            if not _is_in_the_fragment(claim):
                return False
            pending += claim.parts
    return True


def _is_in_the_fragment(claim: Claim) -> bool:
    formula, op = claim.formula, claim.formula.op
    temporal = {index for index, operand in enumerate(formula.operands) if operand.temporal}
    if not formula.quantifier:
        return op is not Op.IFF and (claim.needs_every_part or len(temporal) == 1)
    nesting = _NESTING_OPERAND.get(op if claim.wanted else _DUAL.get(op, Op.FINALLY))
    return claim.universal and op is not Op.NEXT and not formula.window and temporal <= {nesting}


def spell(formula: Formula, variable_for: Callable[[Formula], str | None]) -> str:
    """With full parentheses, since SPIN groups `->` and `U` to the left. Every atom needs a variable."""
    texts: dict[Formula, str] = {}
    for part in formula.subformulas:
        texts[part] = variable_for(part) or _spell_operator(part.op, [texts[each] for each in part.operands])
    return texts[formula]


def _spell_operator(op: Op, operands: list[str]) -> str:
    if op in (Op.AND, Op.OR):
        return f"({f' {op.value * 2} '.join(operands)})"
    return _SPELLING[op].format(*operands)
