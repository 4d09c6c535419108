"""SPIN's verdict on an exported structure is the CTL verdict."""

import random
from pathlib import Path

import pytest

from stptester.logic.graphs.check import check_graph
from stptester.logic.graphs.kripke import Kripke, load_kripke
from stptester.logic.parser import parse
from stptester.spin.export.ltl import is_exportable
from stptester.spin.export.promela import export_promela
from tests.spin.checking import check

pytestmark = pytest.mark.needs("spin", "gcc")

PAPER = Path(__file__).parents[3] / "examples" / "paper"
SENT = "tester & snd & gm & qos_g & !err_snd"
ANSWERED = f"AG({SENT} -> AF(tester & rcv & ack & gm & qos_g))"


def spin_says(folder, export):
    found = check(folder, export.text)
    assert found["assertions"].verdict == found["deadlock"].verdict == "pass"
    return [found[name].verdict for name in export.claims]


@pytest.mark.parametrize(("name", "verdict"), [("good.json", "pass"), ("lost-ack.json", "fail")])
def test_the_papers_formula_11(tmp_path, name, verdict):
    kripke = load_kripke(PAPER / name)
    export = export_promela(kripke, [parse(f"EF({SENT}) & {ANSWERED}")])
    assert export.claims == {"f1_2": parse(ANSWERED)}
    assert export.left_out == [parse(f"EF({SENT})")]
    assert spin_says(tmp_path, export) == [verdict]


def test_odd_names_stay_text_and_the_set_up_step_is_no_state(tmp_path):
    odd = '"}*/ %s\n\\é'
    states = {"if": ["do", "int"], odd: ["do", odd, "started"]}
    kripke = Kripke.build(states, [("if", "if"), (odd, odd)], ["if", odd])
    long = "AG(" + " & ".join(["(do | int)"] * 200) + ")"
    texts = ["do", "AG do", "AF !do", "int", "started", "int -> AG int", long]
    export = export_promela(kripke, [parse(text) for text in texts])
    assert spin_says(tmp_path, export) == ["pass", "pass", "fail", "fail", "fail", "pass", "pass"]


def test_tables_and_labels_that_span_several_pieces(tmp_path):
    states = {f"s{n}": [f"a{n % 40}"] for n in range(5000)} | {"last": ["goal"]}
    names = list(states)
    kripke = Kripke.build(states, zip(names, [*names[1:], "last"], strict=True), ["s0"])
    export = export_promela(kripke, [parse("AF goal"), parse("AG(a38 -> AF a39)"), parse("AG(a9 -> AF a8)")])
    assert spin_says(tmp_path, export) == ["pass", "pass", "fail"]


def random_formula(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(["p", "q", "!p", "(p | q)"])
    shape = chance.choice(["!{1}", "({1} & {2})", "({1} | {2})", "{0}F {1}", "{0}G {1}", "{0}[{1} {3} {2}]"])
    operands = [random_formula(chance, depth - 1) for _ in range(2)]
    return shape.format(chance.choice("AAE"), *operands, chance.choice("URW"))


@pytest.mark.parametrize("seed", range(2))
def test_random_structures_and_formulas(tmp_path, seed):
    chance = random.Random(seed)
    states = {f"s{n}": [atom for atom in "pq" if n == 0 or chance.random() < 0.6] for n in range(6)}
    successors = {state: chance.sample(list(states), chance.randint(1, 2)) for state in states}
    initial = chance.sample(list(states), 2)
    kripke = Kripke.build(states, [(state, to) for state in states for to in successors[state]], initial)
    candidates = (parse(random_formula(chance, 3)) for _ in range(300))
    formulas = [formula for formula in candidates if formula.temporal and is_exportable(formula)][:20]
    expected = ["pass" if check_graph(f, kripke).holds else "fail" for f in formulas]
    assert set(expected) == {"pass", "fail"}
    assert spin_says(tmp_path, export_promela(kripke, formulas)) == expected
