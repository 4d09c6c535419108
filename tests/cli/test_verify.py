import json
from pathlib import Path

import pytest

from stptester.logic.graphs.kripke import Kripke, load_kripke, save_kripke

PAPER = Path(__file__).parents[2] / "examples" / "paper"
MODEL = {
    "format": 1,
    "initial": ["s0"],
    "states": {"s0": ["idle"], "s1": ["snd", "gm"]},
    "transitions": [["s0", "s1"], ["s1", "s0"]],
    "atoms": ["ack"],
}


@pytest.fixture
def verify(cli):
    def run(*args, text=None, **changes):
        Path("model.JSON").write_text(text or json.dumps(MODEL | changes), encoding="utf-8")
        return cli("verify", "model.JSON", *args)

    return run


def test_the_papers_formulas(cli):
    good, bad = cli("verify", PAPER / "good.json"), cli("verify", PAPER / "lost-ack.json", "--explain")
    assert (good.code, bad.code) == (0, 1)
    assert "4 of 4 formulas hold" in good.out
    assert "for ever:\n           s3" in bad.out
    assert "{s0..s2, s4..s102}" in bad.out


def test_json(verify):
    done = verify("--formula", "AF  snd", "--formula", "AF ack", "--json", "--explain", note="tolerated")
    first, second = json.loads(done.out)["results"]
    assert (done.code, first["formula"], first["holds"], first["states"]) == (
        1,
        "AF  snd",
        True,
        ["s0", "s1"],
    )
    assert first["subformulas"][0] == {"formula": "snd", "states": ["s1"]}
    assert second["counterexample"] == {"prefix": [], "loop": ["s0", "s1"]}


def test_warnings_do_not_change_the_exit_code(verify):
    done = verify("--formula", "AG(ack -> AF snd)", "--fair", "ack")
    assert done.code == 0
    assert "vacuous" in done.err and "no fair path starts in {s0}" in done.err


def test_a_file_saved_on_windows(verify):
    text = "\ufeff" + json.dumps(MODEL, indent=1).replace("\n", "\r\n")
    assert verify("--formula", "AF snd", text=text).code == 0


def test_names_cannot_steer_the_terminal(verify):
    done = verify("--formula", "ack", states={"s0": ["\x1b[2J"], "s1": []})
    assert "\\x1b[2J" in done.out and "\x1b" not in done.out


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"transitions": [["s0", "s0"], ["s0", "s1"]]}, "no successor for 's1'"),
        ({"transitions": [["s0", "s11"]]}, "unknown state 's11'"),
        ({"transitions": [["s0"]]}, "transitions[0]"),
        ({"initial": []}, "no initial state"),
        ({"format": 2, "states": 7}, "format 2 is not known"),
        ({"formulas": ["AG !typo"]}, "unknown atom 'typo'"),
        ({"formulas": ["AF[<=1ms] snd"]}, "a window needs a trace"),
        ({}, "nothing to check"),
        ({"text": '{\n"states": }'}, "model.JSON:2: not JSON"),
        ({"text": '{"states": {"a": [], "a": []}}'}, "'a' is defined twice"),
        ({"text": "[" * 100_000}, "not a Kripke structure"),
    ],
)
def test_bad_models(verify, changes, words):
    done = verify(**changes)
    assert done.code == 2 and words in done.err and "model.JSON" in done.err


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["m.json", "-D", "N=2"], "--define is for a Promela model"),
        (["m.PML", "--formula", "p"], "--formula is for a Kripke structure"),
        (["m.txt"], "(.json) or a Promela model (.pml)"),
        (["m.json"], "No such file"),
    ],
)
def test_bad_usage(cli, args, words):
    done = cli("verify", *args)
    assert done.code == 2 and words in done.err


def test_promela_export(verify):
    assert verify("--promela", "model.JSON").code == 2
    assert verify("--promela", "m.pml").code == 0
    done = verify("--promela", "m.pml", "--formula", "AF snd", "--formula", "AG EF snd")
    assert "having no twin in LTL: AG EF snd" in done.err
    assert "ltl f1" in Path("m.pml").read_text()


def test_saving_and_loading(tmp_path):
    parts = {key: value for key, value in MODEL.items() if key != "format"}
    save_kripke(Kripke.build(**parts, formulas=["AF snd"]), tmp_path / "m.json")
    atoms = ["ack", "idle", "snd", "gm"]
    assert json.loads((tmp_path / "m.json").read_text()) == MODEL | {"atoms": atoms, "formulas": ["AF snd"]}
    assert load_kripke(tmp_path / "m.json").formulas == ("AF snd",)


def test_atoms_are_shown_in_their_declared_order(verify):
    assert "gm snd" in verify("--formula", "AG idle", atoms=["gm", "snd"]).out.replace(",", "")
