"""What a formula, or its negation, requires of a state or a path. Counterexamples are built from this."""

from typing import NamedTuple

from stptester.logic.formula import Formula, Op, negation


class Claim(NamedTuple):
    """The statement that `formula` has the truth value `wanted`."""

    formula: Formula
    wanted: bool

    def __str__(self) -> str:
        return str(self.formula if self.wanted else negation(self.formula))

    @property
    def universal(self) -> bool:
        """Whether a temporal claim is about every path."""
        return (self.formula.quantifier == "A") == self.wanted

    @property
    def needs_every_part(self) -> bool:
        """Whether a claim on `!`, `&`, `|` or `->` is a conjunction of its parts, not a disjunction."""
        return self.formula.op is Op.NOT or (self.formula.op is Op.AND) == self.wanted

    @property
    def parts(self) -> list["Claim"]:
        """The operands, with the negation pushed into them."""
        negated_first = self.formula.op in (Op.NOT, Op.IMPLIES)
        return [
            Claim(operand, self.wanted != (negated_first and index == 0))
            for index, operand in enumerate(self.formula.operands)
        ]


class Obligation(NamedTuple):
    """`keep` holds along a path until `goal` does. If the obligation is `strong`, the goal must be reached.

    None stands for a `keep` that is always met, and for a `goal` that never is.
    """

    keep: Claim | None
    goal: Claim | None
    strong: bool
    keep_at_goal: bool = False


def obligation_of(claim: Claim) -> Obligation:
    """Rewrites a claim on F, G, U, R or W as a strong or weak until."""
    op, parts = claim.formula.op, claim.parts
    strong = (op in (Op.FINALLY, Op.UNTIL)) == claim.wanted
    if len(parts) == 1:
        return Obligation(None, parts[0], strong) if strong else Obligation(parts[0], None, strong)
    if (op is Op.RELEASE) == claim.wanted:
        return Obligation(parts[1], parts[0], strong, keep_at_goal=True)
    return Obligation(parts[0], parts[1], strong)
