"""A formula's value on a Kripke structure, with its vacuity and a path that shows why."""

from collections.abc import Sequence
from functools import cached_property

from stptester.logic.formula import Formula, Op, asks_for_trigger, triggers_of
from stptester.logic.graphs.kripke import Kripke, Mask
from stptester.logic.graphs.labels import GraphLabels
from stptester.logic.graphs.paths import Lasso, asks_for_a_path, shortest_lasso
from stptester.logic.graphs.search import Graph
from stptester.logic.obligation import Claim
from stptester.logic.parser import error_at, require_known

__all__ = ["GraphOutcome", "Lasso", "check_graph", "require_checkable"]


class GraphOutcome:
    """`states` flags the satisfying states. Paths and vacuity are worked out when first asked for."""

    def __init__(self, formula: Formula, labels: GraphLabels) -> None:
        self.formula = formula
        self._labels = labels
        self._initial = labels.graph.only(list(labels.kripke.initial))
        self.states: Mask = labels[formula]
        self.holds = self._holds(formula)

    def satisfying(self, subformula: Formula) -> Mask:
        return self._labels[subformula]

    @property
    def unfair_initial(self) -> Mask:
        """The initial states with no fair path: every A formula is true there, and every E formula false."""
        return self._initial & ~self._labels.fair

    @cached_property
    def unreachable_triggers(self) -> list[Formula]:
        """The triggers that no fair path from an initial state meets."""
        return [
            trigger
            for trigger in dict.fromkeys(triggers_of(self.formula))
            if not self._labels[Formula(Op.FINALLY, (trigger,), quantifier="E")][self._initial].any()
        ]

    @property
    def vacuous(self) -> bool:
        """A trigger is unreachable, and the formula is true, or false only because of `EF trigger`."""
        failed = (part for part in self.formula.conjuncts if not self._holds(part))
        return bool(self.unreachable_triggers) and all(
            asks_for_trigger(part, self.unreachable_triggers) for part in failed
        )

    @cached_property
    def counterexample(self) -> Lasso | None:
        """Given whenever the formula is false. If no single path shows why, it is just an initial state."""
        return None if self.holds else shortest_lasso(Claim(self.formula, False), self._initial, self._labels)

    @cached_property
    def witness(self) -> Lasso | None:
        """Given when the formula is true and says that some path exists."""
        claim = Claim(self.formula, True)
        if self.holds and asks_for_a_path(claim):
            return shortest_lasso(claim, self._initial, self._labels)
        return None

    def _holds(self, formula: Formula) -> bool:
        return bool(self._labels[formula][self._initial].all())


def check_graph(formula: Formula, kripke: Kripke, fair: Sequence[Formula] = ()) -> GraphOutcome:
    """Counts only paths on which each of `fair` holds infinitely often.

    The formulas in `fair` are themselves evaluated without fairness.
    """
    for each in (formula, *fair):
        require_checkable(each, kripke)
    graph = Graph(kripke)
    plain = GraphLabels(kripke, graph)
    return GraphOutcome(formula, GraphLabels(kripke, graph, [plain[constraint] for constraint in fair]))


def require_checkable(formula: Formula, kripke: Kripke) -> None:
    for part in formula.subformulas:
        if part.window:
            cause = "a time window can be checked only on a trace, because a Kripke structure has no times"
            raise error_at(cause, formula.text, formula.text.find(str(part.window)))
    require_known(formula, kripke.labels, ())
