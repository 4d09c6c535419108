"""Shortest counterexamples and witnesses on a Kripke structure."""

from collections.abc import Iterator
from dataclasses import dataclass

from stptester.logic.formula import Op
from stptester.logic.graphs.kripke import Mask
from stptester.logic.graphs.labels import GraphLabels
from stptester.logic.obligation import Claim, obligation_of


@dataclass(frozen=True)
class Lasso:
    """`prefix`, then `loop` again and again. With no loop, it does not matter how the path goes on."""

    prefix: tuple[int, ...]
    loop: tuple[int, ...] = ()


@dataclass(frozen=True)
class _PartialPath:
    """A path under construction: after `prefix` comes one of the states `here`, which all meet `claim`."""

    prefix: tuple[int, ...]
    here: Mask
    claim: Claim


def shortest_lasso(claim: Claim, sources: Mask, labels: GraphLabels) -> Lasso:
    """A path from one of `sources` that shows the claim, as far as one path can.

    Each segment is as short as it can be, given those before it. Among alternatives the shortest is taken.
    """
    pending, lassos = [_PartialPath((), sources & labels.meeting(claim), claim)], []
    while pending:
        for result in _extend(pending.pop(), labels):
            if isinstance(result, Lasso):
                lassos.append(result)
            else:
                pending.append(result)
    return min(lassos, key=lambda lasso: (len(lasso.prefix) + len(lasso.loop), len(lasso.loop)))


def asks_for_a_path(claim: Claim) -> bool:
    """Whether the claim has an existential part that is not nested in a universal one."""
    pending = [claim]
    while pending:
        part = pending.pop()
        if part.formula.quantifier:
            if not part.universal:
                return True
        elif part.formula.op is Op.IFF:
            if part.formula.temporal:
                return True
        elif part.formula.temporal:
            pending.extend(part.parts)
    return False


def _extend(partial: _PartialPath, labels: GraphLabels) -> Iterator[_PartialPath | Lasso]:
    formula = partial.claim.formula
    if not asks_for_a_path(partial.claim):
        yield Lasso((*partial.prefix, int(partial.here.argmax())))
    elif not formula.quantifier:
        yield from _into_parts(partial, labels)
    elif formula.op is Op.NEXT:
        yield _step(partial, labels)
    else:
        yield from _until(partial, labels)


def _into_parts(partial: _PartialPath, labels: GraphLabels) -> Iterator[_PartialPath]:
    claim = partial.claim
    if claim.formula.op is Op.IFF:
        parts = [Claim(side, wanted) for side in claim.formula.operands for wanted in (True, False)]
    else:
        parts = claim.parts
    met = [_PartialPath(partial.prefix, partial.here & labels.meeting(part), part) for part in parts]
    met = [each for each in met if each.here.any()]
    if claim.formula.op is Op.IFF or claim.needs_every_part:
        met = [each for each in met if asks_for_a_path(each.claim)][-1:] or met[:1]
    return reversed(met)


def _step(partial: _PartialPath, labels: GraphLabels) -> _PartialPath:
    state, operand = int(partial.here.argmax()), partial.claim.parts[0]
    successors = labels.graph.only(labels.kripke.successors(state))
    return _PartialPath((*partial.prefix, state), successors & labels.meeting(operand) & labels.fair, operand)


def _until(partial: _PartialPath, labels: GraphLabels) -> Iterator[_PartialPath | Lasso]:
    keep, goal, strong = labels.keep_and_goal(partial.claim)
    if path := labels.graph.shortest_path(partial.here, keep, goal):
        there = labels.graph.only(path[-1:])
        obligation = obligation_of(partial.claim)
        met = [
            part for part in (obligation.goal, obligation.keep if obligation.keep_at_goal else None) if part
        ]
        onwards = max(met, key=asks_for_a_path)
        yield _PartialPath((*partial.prefix, *path[:-1]), there, onwards)
    if not strong:
        numbers, cyclic = labels.fair_cycles(keep)
        if path := labels.graph.shortest_path(partial.here, keep, cyclic):
            loop = _loop(path[-1], numbers == numbers[path[-1]], labels)
            yield Lasso((*partial.prefix, *path[:-1]), loop)


def _loop(entry: int, component: Mask, labels: GraphLabels) -> tuple[int, ...]:
    """A cycle through `entry` that visits the nearest state of each fairness constraint not yet met."""
    graph, loop = labels.graph, [entry]
    for constraint in labels.constraints:
        if not constraint[loop].any():
            loop += graph.shortest_path(graph.only(loop[-1:]), component, component & constraint)[1:]
    successors = graph.only(labels.kripke.successors(loop[-1]))
    return (*loop, *graph.shortest_path(successors, component, graph.only([entry]))[:-1])
