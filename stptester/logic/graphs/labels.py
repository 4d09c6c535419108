"""The labelling algorithm on any Kripke structure, with fairness."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from stptester.logic.formula import Formula, Op
from stptester.logic.graphs.kripke import Indexes, Kripke, Mask
from stptester.logic.graphs.search import Graph
from stptester.logic.obligation import Claim, obligation_of


class GraphLabels:
    """A path counts only if it meets each of `constraints` infinitely often."""

    def __init__(self, kripke: Kripke, graph: Graph, constraints: Sequence[Mask] = ()) -> None:
        self.kripke, self.graph, self.constraints = kripke, graph, constraints
        self._everywhere = np.ones(graph.size, np.bool_)
        self._masks: dict[Formula, Mask] = {}
        self.fair = self._everywhere
        if constraints:
            self.fair = graph.reaching(self._everywhere, self.fair_cycles(self._everywhere)[1])

    def __getitem__(self, formula: Formula) -> Mask:
        if formula not in self._masks:
            for part in formula.subformulas:
                if part not in self._masks:
                    self._masks[part] = self._label(part)
        return self._masks[formula]

    def meeting(self, claim: Claim) -> Mask:
        return self[claim.formula] if claim.wanted else ~self[claim.formula]

    def keep_and_goal(self, claim: Claim) -> tuple[Mask, Mask, bool]:
        """A claim's obligation as sets of states, and whether it is strong."""
        obligation = obligation_of(claim)
        keep = self.meeting(obligation.keep) if obligation.keep else self._everywhere
        goal = self.meeting(obligation.goal) & self.fair if obligation.goal else ~self._everywhere
        return keep, goal & keep if obligation.keep_at_goal else goal, obligation.strong

    def fair_cycles(self, keep: Mask) -> tuple[Indexes, Mask]:
        """Each state's component within `keep`, and whether a fair path can stay in it for ever."""
        numbers, cyclic = self.graph.components(keep)
        for constraint in self.constraints:
            cyclic &= np.bincount(numbers[constraint], minlength=self.graph.size + 1).take(numbers) > 0
        return numbers, cyclic

    def _label(self, formula: Formula) -> Mask:
        op, operands = formula.op, [self._masks[operand] for operand in formula.operands]
        if formula.quantifier:
            # A f is !E !f, so only E needs a search.
            exists = self._on_some_path(Claim(formula, formula.quantifier == "E"))
            return exists if formula.quantifier == "E" else ~exists
        if op is Op.ATOM:
            return self.kripke.labels[formula.name]
        if op is Op.AND or op is Op.TRUE:
            return reduce(np.logical_and, operands, self._everywhere)
        if op is Op.OR or op is Op.FALSE:
            return reduce(np.logical_or, operands, ~self._everywhere)
        if op is Op.NOT:
            return ~operands[0]
        return ~operands[0] | operands[1] if op is Op.IMPLIES else ~(operands[0] ^ operands[1])

    def _on_some_path(self, claim: Claim) -> Mask:
        if claim.formula.op is Op.NEXT:
            return self.graph.before(self.meeting(claim.parts[0]) & self.fair)
        keep, goal, strong = self.keep_and_goal(claim)
        return self.graph.reaching(keep, goal if strong else goal | self.fair_cycles(keep)[1])
