"""The labelling algorithm on a trace's tree, in Kleene's three values."""

from collections.abc import Mapping

from stptester.logic.formula import Formula, Op
from stptester.logic.parser import window_ns
from stptester.logic.traces.tree import SINK, States, Tree

# Where a formula surely holds, and where it possibly does. It is unknown in the difference.
Truth = tuple[States, States]

# Looking up an enum's member is slow.
_AND, _OR, _NOT, _TRUE, _FALSE = Op.AND, Op.OR, Op.NOT, Op.TRUE, Op.FALSE


class TraceLabels:
    def __init__(self, formula: Formula, tree: Tree, durations: Mapping[str, int], slack_ns: int) -> None:
        self.tree = tree
        self.windows: dict[Formula, tuple[int, int]] = {}
        self._slack_ns = slack_ns
        self._truths: dict[str, Truth] = {}
        for part in formula.subformulas:
            if part.window:
                self.windows[part] = window_ns(part.window, durations, formula)
            self._truths[part.text] = self._label(part)

    def __getitem__(self, formula: Formula) -> Truth:
        return self._truths[formula.text]

    def value(self, formula: Formula, state: States) -> bool | None:
        surely, possibly = self[formula]
        return True if surely & state else None if possibly & state else False

    def narrowest(self, formula: Formula) -> tuple[int, int]:
        """The window less the slack at each end. A lower end of 0 is exact, whatever the clock's error."""
        low, high = self.windows[formula]
        return low + self._slack_ns if low else 0, high - self._slack_ns

    def widest(self, formula: Formula) -> tuple[int, int]:
        low, high = self.windows[formula]
        return max(low - self._slack_ns, 0), high + self._slack_ns

    def _label(self, formula: Formula) -> Truth:
        if formula.name:
            states = self.tree.labelled(formula.name)
            return states, states | SINK if self.tree.cut else states
        operands = [self._truths[operand.text] for operand in formula.operands]
        if formula.quantifier:
            return self._temporal(formula, operands[0], operands[-1])
        return self._boolean(formula.op, operands)

    def _boolean(self, op: Op, operands: list[Truth]) -> Truth:
        if op is _AND or op is _TRUE:
            return self._all(*operands)
        if op is _NOT:
            return self._not(operands[0])
        if op is _OR or op is _FALSE:
            return _any(*operands)
        left, right = operands
        forwards = _any(self._not(left), right)
        return forwards if op is Op.IMPLIES else self._all(forwards, _any(left, self._not(right)))

    def _temporal(self, formula: Formula, left: Truth, right: Truth) -> Truth:
        op, universal = formula.op, formula.quantifier == "A"
        if op is Op.FINALLY:
            return self._finally(formula, right, universal)
        if op is Op.GLOBALLY:
            return self._not(self._finally(formula, self._not(right), not universal))
        if op is Op.NEXT:
            return self.tree.next(right[0], universal), self.tree.next(right[1], universal)
        if op is Op.UNTIL:
            return self._until(left, right, universal)
        if op is Op.WEAK_UNTIL:  # p W q is q R (p | q)
            left, right = right, _any(left, right)
        return self._not(self._until(self._not(left), self._not(right), not universal))

    def _not(self, truth: Truth) -> Truth:
        return truth[1] ^ self.tree.all, truth[0] ^ self.tree.all

    def _all(self, *operands: Truth) -> Truth:
        surely = possibly = self.tree.all
        for operand in operands:
            surely &= operand[0]
            possibly &= operand[1]
        return surely, possibly

    def _until(self, keep: Truth, goal: Truth, universal: bool) -> Truth:
        return self.tree.until(keep[0], goal[0], universal), self.tree.until(keep[1], goal[1], universal)

    def _finally(self, formula: Formula, goal: Truth, universal: bool) -> Truth:
        if not formula.window:
            return self._until(self._all(), goal, universal)
        narrowest, widest = self.narrowest(formula), self.widest(formula)
        surely = possibly = self.tree.within(goal[0], *narrowest, universal)
        if goal[0] != goal[1] or narrowest != widest:
            possibly = self.tree.within(goal[1], *widest, universal)
        return surely, possibly | self.tree.outlasting(widest[1])


def _any(*operands: Truth) -> Truth:
    surely = possibly = 0
    for operand in operands:
        surely |= operand[0]
        possibly |= operand[1]
    return surely, possibly
