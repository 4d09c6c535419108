"""SPIN's verdict on an exported structure is the CTL verdict."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from stptester.logic.formula import Op
from stptester.logic.parser import parse
from stptester.model.ltl import is_exportable
from stptester.model.promela import export_promela
from tests.spin.checking import check

pytestmark = pytest.mark.needs("spin", "gcc")

SENT = "tester & snd & gm & qos_g & !err_snd"
ANSWERED = f"AG({SENT} -> AF(tester & rcv & ack & gm & qos_g))"


def structure(states, transitions, initial):
    number = {name: index for index, name in enumerate(states)}
    edges = np.array(sorted((number[source], number[target]) for source, target in transitions))
    atoms = sorted(set().union(*states.values()))
    return SimpleNamespace(
        names=list(states),
        initial=[number[name] for name in initial],
        offsets=np.searchsorted(edges[:, 0], np.arange(len(states) + 1)),
        targets=edges[:, 1],
        labels={atom: np.array([atom in label for label in states.values()]) for atom in atoms},
    )


def spin_says(folder, export):
    found = check(folder, export.text)
    assert found["assertions"].verdict == found["deadlock"].verdict == "pass"
    return [found[name].verdict for name in export.claims]


@pytest.mark.parametrize(("extra_edges", "verdict"), [([], "pass"), ([["s4", "s9"]], "fail")])
def test_the_papers_formula_11(tmp_path, extra_edges, verdict):
    paper = json.loads(Path(__file__).with_name("paper-tables.json").read_text())
    kripke = structure(paper["states"], paper["transitions"] + extra_edges, paper["initial"])
    export = export_promela(kripke, [parse(f"EF({SENT}) & {ANSWERED}")])
    assert export.claims == {"f1_2": parse(ANSWERED)}
    assert export.left_out == [parse(f"EF({SENT})")]
    assert spin_says(tmp_path, export) == [verdict]


def test_odd_names_stay_text_and_the_set_up_step_is_no_state(tmp_path):
    odd = '"}*/ %s\n\\é'
    states = {"if": ["do", "int"], odd: ["do", odd, "started"]}
    kripke = structure(states, [("if", "if"), (odd, odd)], ["if", odd])
    long = "AG(" + " & ".join(["(do | int)"] * 200) + ")"
    texts = ["do", "AG do", "AF !do", "int", "started", "int -> AG int", long]
    export = export_promela(kripke, [parse(text) for text in texts])
    assert spin_says(tmp_path, export) == ["pass", "pass", "fail", "fail", "fail", "pass", "pass"]


def test_tables_and_labels_that_span_several_pieces(tmp_path):
    states = {f"s{n}": [f"a{n % 40}"] for n in range(5000)} | {"last": ["goal"]}
    names = list(states)
    kripke = structure(states, zip(names, [*names[1:], "last"], strict=True), ["s0"])
    export = export_promela(kripke, [parse("AF goal"), parse("AG(a38 -> AF a39)"), parse("AG(a9 -> AF a8)")])
    assert spin_says(tmp_path, export) == ["pass", "pass", "fail"]


def random_formula(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(["p", "q", "!p", "(p | q)"])
    shape = chance.choice(["!{1}", "({1} & {2})", "({1} | {2})", "{0}F {1}", "{0}G {1}", "{0}[{1} {3} {2}]"])
    operands = [random_formula(chance, depth - 1) for _ in range(2)]
    return shape.format(chance.choice("AAE"), *operands, chance.choice("URW"))


def by_definition(formula, states, successors):
    """The states that satisfy a CTL formula, by its fixed point."""
    everywhere = set(states)
    sets = [by_definition(operand, states, successors) for operand in formula.operands]
    if not formula.quantifier:
        return {
            Op.ATOM: lambda: {state for state in states if formula.name in states[state]},
            Op.NOT: lambda: everywhere - sets[0],
            Op.AND: lambda: set.intersection(*sets),
            Op.OR: lambda: set.union(*sets),
        }[formula.op]()
    left, right = {Op.FINALLY: [everywhere, *sets], Op.GLOBALLY: [*sets, set()]}.get(formula.op, sets)
    quantify = all if formula.quantifier == "A" else any
    found = set() if formula.op in (Op.FINALLY, Op.UNTIL) else everywhere
    for _ in states:
        ahead = {state for state in states if quantify(each in found for each in successors[state])}
        found = right & (left | ahead) if formula.op is Op.RELEASE else right | (left & ahead)
    return found


@pytest.mark.parametrize("seed", range(2))
def test_random_structures_and_formulas(tmp_path, seed):
    chance = random.Random(seed)
    states = {f"s{n}": [atom for atom in "pq" if n == 0 or chance.random() < 0.6] for n in range(6)}
    successors = {state: chance.sample(list(states), chance.randint(1, 2)) for state in states}
    initial = chance.sample(list(states), 2)
    kripke = structure(states, [(state, to) for state in states for to in successors[state]], initial)
    candidates = (parse(random_formula(chance, 3)) for _ in range(300))
    formulas = [formula for formula in candidates if formula.temporal and is_exportable(formula)][:20]
    expected = ["pass" if set(initial) <= by_definition(f, states, successors) else "fail" for f in formulas]
    assert set(expected) == {"pass", "fail"}
    assert spin_says(tmp_path, export_promela(kripke, formulas)) == expected
