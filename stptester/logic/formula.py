"""The syntax tree of a CTL formula. Nothing here recurses, so depth cannot overflow the stack."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from stptester.text import NANOSECONDS_IN


class Op(Enum):
    ATOM = "atom"
    TRUE = "true"
    FALSE = "false"
    NOT = "!"
    AND = "&"
    OR = "|"
    IFF = "<->"
    IMPLIES = "->"
    NEXT = "X"
    FINALLY = "F"
    GLOBALLY = "G"
    UNTIL = "U"
    RELEASE = "R"
    WEAK_UNTIL = "W"


_LOOSENESS = {Op.AND: 1, Op.OR: 2, Op.IFF: 3, Op.IMPLIES: 4}


@dataclass(frozen=True)
class Term:
    """A whole multiple of a duration, which is given in nanoseconds or by name."""

    factor: int
    duration: int | str

    def __str__(self) -> str:
        text = self.duration if isinstance(self.duration, str) else _exact_duration(self.duration)
        multiple = "" if abs(self.factor) == 1 else f"{abs(self.factor)}*"
        return f"{'-' if self.factor < 0 else '+'} {multiple}{text}"


@dataclass(frozen=True)
class Window:
    """Each end is a sum of terms. `[<=high]` has no `low`."""

    low: tuple[Term, ...]
    high: tuple[Term, ...]

    @property
    def names(self) -> list[str]:
        return [term.duration for term in self.low + self.high if isinstance(term.duration, str)]

    def __str__(self) -> str:
        low, high = (" ".join(map(str, end)).removeprefix("+ ") for end in (self.low, self.high))
        return f"[{low}, {high}]" if low else f"[<={high}]"


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """`quantifier` is "A" or "E" on a temporal operator. `&` and `|` take two or more operands.

    The text is worked out once, from the operands' texts, and is what `==` and `hash` compare.
    """

    op: Op
    operands: tuple["Formula", ...] = ()
    name: str = ""
    quantifier: str = ""
    window: Window | None = None
    text: str = field(init=False)
    depth: int = field(init=False)
    temporal: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", _spell(self))
        object.__setattr__(self, "depth", max((f.depth + 1 for f in self.operands), default=0))
        object.__setattr__(self, "temporal", bool(self.quantifier) or any(f.temporal for f in self.operands))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Formula {self.text}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    @cached_property
    def subformulas(self) -> tuple["Formula", ...]:
        """Each distinct subformula, with operands before their operator. The formula itself is last."""
        found, pending = [], [self]
        while pending:
            found.append(pending.pop())
            pending.extend(found[-1].operands)
        return tuple(dict.fromkeys(reversed(found)))

    @cached_property
    def atoms(self) -> frozenset[str]:
        return frozenset(part.name for part in self.subformulas if part.op is Op.ATOM)

    @cached_property
    def conjuncts(self) -> tuple["Formula", ...]:
        return self.operands if self.op is Op.AND else (self,)


def _exact_duration(nanoseconds: int) -> str:
    unit = next(unit for unit in ("s", "ms", "us", "ns") if nanoseconds % NANOSECONDS_IN[unit] == 0)
    return f"{nanoseconds // NANOSECONDS_IN[unit]}{unit}"


def _bracketed(formula: Formula, from_looseness: int = 1) -> str:
    return f"({formula.text})" if _LOOSENESS.get(formula.op, 0) >= from_looseness else formula.text


def _spell(formula: Formula) -> str:
    op, operands = formula.op, formula.operands
    if not operands:
        return formula.name or op.value
    if op is Op.NOT:
        return f"!{_bracketed(operands[0])}"
    if op in _LOOSENESS:
        # Few readers know how `<->` binds beside `->`, so it is bracketed there too.
        looseness = min(_LOOSENESS[op], _LOOSENESS[Op.IFF])
        return f" {op.value} ".join(_bracketed(operand, looseness) for operand in operands)
    if len(operands) == 2:
        return f"{formula.quantifier}[{operands[0]} {op.value} {operands[1]}]"
    operand = _bracketed(operands[0])
    gap = "" if operand.startswith("(") and not formula.window else " "
    return f"{formula.quantifier}{op.value}{formula.window or ''}{gap}{operand}"


def negation(formula: Formula) -> Formula:
    return formula.operands[0] if formula.op is Op.NOT else Formula(Op.NOT, (formula,))


def conjunctions(formula: Formula) -> list[tuple[frozenset[str], frozenset[str]]]:
    """For each maximal &-chain, the atoms that stand in it plain and those that stand negated.

    A lone literal is a chain of one. A chain with no literal is left out.
    """
    return [
        (
            frozenset(literal.name for literal in literals if literal.op is Op.ATOM),
            frozenset(literal.operands[0].name for literal in literals if literal.op is Op.NOT),
        )
        for literals in _chains(formula)
        if literals
    ]


def _chains(formula: Formula) -> Iterator[list[Formula]]:
    pending = [formula]
    while pending:
        members = pending.pop().conjuncts
        yield [member for member in members if _is_literal(member)]
        for member in reversed(members):
            if not _is_literal(member):
                pending.extend(reversed(member.operands))


def _is_literal(formula: Formula) -> bool:
    return (formula.operands[0] if formula.op is Op.NOT else formula).op is Op.ATOM


def triggers_of(formula: Formula) -> list[Formula]:
    """The p of each `AG(p -> q)` that is the formula or one of its top-level conjuncts."""
    return [
        part.operands[0].operands[0]
        for part in formula.conjuncts
        if part.op is Op.GLOBALLY and part.quantifier == "A" and part.operands[0].op is Op.IMPLIES
    ]


def asks_for_trigger(formula: Formula, triggers: list[Formula]) -> bool:
    """Whether the formula is `EF p` for one of the triggers, in whatever order p lists its conjuncts."""
    if formula.op is not Op.FINALLY or formula.quantifier != "E":
        return False
    return any(set(formula.operands[0].conjuncts) == set(trigger.conjuncts) for trigger in triggers)
