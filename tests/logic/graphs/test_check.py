from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest

from stptester.logic.formula import Op
from stptester.logic.graphs.check import check_graph
from stptester.logic.graphs.kripke import Kripke, load_kripke
from stptester.logic.graphs.paths import Lasso
from stptester.logic.parser import parse
from tests.logic.random_cases import formula_text, structure

PAPER = Path(__file__).parents[3] / "examples" / "paper"
T, A = "tester & snd & gm & qos_g & !err_snd", "tester & rcv & ack & gm & qos_g"
ALL = set(range(103))


def graph(edges, **labels):
    """States are digits, and 0 is initial."""
    names = sorted(set(edges) - {" "})
    states = {name: [atom for atom, where in labels.items() if name in where] for name in names}
    return Kripke.build(states, edges.split(), ["0"], atoms=labels)


def satisfying(formula, kripke, fair=()):
    return set(np.flatnonzero(check_graph(formula, kripke, fair).states).tolist())


@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        (T, {3}, {3}),
        (A, {6}, {6}),
        (f"AF({A})", {3, 4, 5, 6}, {5, 6}),
        (f"{T} -> AF({A})", ALL, ALL - {3}),
        (f"EF({T}) & AG({T} -> AF({A}))", ALL, set()),
    ],
)
def test_the_papers_tables(text, good, bad):
    assert satisfying(parse(text), load_kripke(PAPER / "good.json")) == good
    assert satisfying(parse(text), load_kripke(PAPER / "lost-ack.json")) == bad


def test_release():
    assert satisfying(parse("A[true R p]"), graph("01 11", p="1")) == {1}


def for_oracle(formula):
    from pyModelChecking import CTL

    parts, op = [for_oracle(operand) for operand in formula.operands], formula.op
    if not parts:
        return CTL.AtomicProposition(formula.name) if formula.name else CTL.Bool(op is Op.TRUE)
    if op is Op.IFF:
        return CTL.And(CTL.Imply(*parts), CTL.Imply(*reversed(parts)))
    if op is Op.WEAK_UNTIL:
        return getattr(CTL, formula.quantifier)(CTL.R(parts[1], CTL.Or(*parts)))
    if formula.quantifier:
        return getattr(CTL, formula.quantifier)(getattr(CTL, op.value)(*parts))
    return {Op.NOT: CTL.Not, Op.AND: CTL.And, Op.OR: CTL.Or, Op.IMPLIES: CTL.Imply}[op](*parts)


@pytest.mark.needs("pyModelChecking")
def test_equals_pymodelchecking():
    import pyModelChecking
    from pyModelChecking import CTL

    rng = Random(2)
    for _ in range(600):
        kripke, formula = structure(rng), parse(formula_text(rng, 3))
        states = range(len(kripke.names))
        edges = [(state, int(target)) for state in states for target in kripke.successors(state)]
        oracle = pyModelChecking.Kripke(R=edges, L={state: set(kripke.atoms_at(state)) for state in states})
        assert satisfying(formula, kripke) == set(CTL.modelcheck(oracle, for_oracle(formula))), formula


def test_fair_eg_equals_the_emerson_lei_fixed_point():
    rng, fair = Random(3), [parse("q"), parse("!q")]
    for _ in range(150):
        kripke = structure(rng)
        z = np.ones(len(kripke.names), bool)
        step = parse("p & EX E[p U z & q] & EX E[p U z & !q]")
        for _ in kripke.names:
            marked = Kripke(kripke.names, {**kripke.labels, "z": z}, (0,), kripke.offsets, kripke.targets)
            z = check_graph(step, marked).states
        assert satisfying(parse("EG p"), kripke, fair) == set(np.flatnonzero(z))


@pytest.mark.parametrize("fair", [[], ["q"], ["p", "!p"]])
def test_paths_are_real_and_loops_fair(fair):
    rng, constraints = Random(4), [parse(text) for text in fair]
    for _ in range(250):
        kripke = structure(rng)
        outcome = check_graph(parse(formula_text(rng, 3)), kripke, constraints)
        assert (outcome.counterexample is None) == outcome.holds
        if lasso := outcome.counterexample or outcome.witness:
            path = [*lasso.prefix, *lasso.loop, *lasso.loop[:1]]
            assert path[0] in kripke.initial and outcome.states[path[0]] == outcome.holds
            assert all(target in kripke.successors(source) for source, target in pairwise(path))
            assert not lasso.loop or all(satisfying(each, kripke) & set(lasso.loop) for each in constraints)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AG !q", Lasso((0, 4))),
        ("AG !r & AG !q", Lasso((0, 4))),
        ("AG(p -> AF q)", Lasso((0, 1), (2, 3))),
        ("AG(p -> AX r)", Lasso((0, 1, 2))),
        ("A[!r U q]", Lasso((0, 1, 2, 3))),
        ("AG EF p", Lasso((0, 4))),
        ("EG p", Lasso((0,))),
    ],
)
def test_counterexamples_are_shortest(text, expected):
    kripke = graph("01 12 23 32 34 04 44", p="1", q="4", r="3")
    assert check_graph(parse(text), kripke).counterexample == expected


def test_fairness_rules_out_the_idle_loop():
    kripke = graph("00 01 10", p="1")
    assert check_graph(parse("AF p"), kripke).counterexample == Lasso((), (0,))
    assert check_graph(parse("AF p"), kripke, [parse("p")]).holds
    assert check_graph(parse("EG true"), kripke, [parse("p")]).witness == Lasso((), (0, 1))


def test_a_trigger_that_cannot_be_reached_is_vacuous():
    kripke = graph("00 10", p="1", q="0")
    assert check_graph(parse("AG(p -> AF q)"), kripke).vacuous
    assert check_graph(parse("EF p & AG(p -> q)"), kripke).vacuous
    assert not check_graph(parse("AG(p -> q) & AG !q"), kripke).vacuous
    assert not check_graph(parse("AG(q -> q)"), kripke).vacuous


def test_deep_and_wide_formulas():
    kripke = graph("00", p="", **{f"a{n}": "0" for n in range(1000)})
    assert check_graph(parse("AX " * 1000 + "p"), kripke).counterexample == Lasso((0,) * 1001)
    assert check_graph(parse(" & ".join(f"a{n}" for n in range(1000))), kripke).holds
