import json

from stptester.logic.graphs.kripke import Kripke, load_kripke, save_kripke


def test_saving_and_loading(tmp_path):
    parts = {
        "initial": ["s0"],
        "states": {"s0": ["idle"], "s1": ["snd", "gm"]},
        "transitions": [["s0", "s1"], ["s1", "s0"]],
        "formulas": ["AF snd"],
    }
    path = tmp_path / "m.json"
    save_kripke(Kripke.build(**parts, atoms=["ack"]), path)
    assert json.loads(path.read_text()) == parts | {"format": 1, "atoms": ["ack", "idle", "snd", "gm"]}
    assert load_kripke(path).formulas == ("AF snd",)
