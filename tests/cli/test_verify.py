import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from stptester.spin.results import Result, Unreached

needs_spin = pytest.mark.needs("spin", "gcc")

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
        ({"formulas": ["AF[<=1ms] snd"]}, "can be checked only on a trace"),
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
    assert "because LTL cannot express it: AG EF snd" in done.err
    assert "ltl f1" in Path("m.pml").read_text()


def test_atoms_are_shown_in_their_declared_order(verify):
    assert "gm snd" in verify("--formula", "AG idle", atoms=["gm", "snd"]).out.replace(",", "")


@pytest.fixture
def verify_promela(cli):
    def run(text, as_json=False):
        Path("model.pml").write_text(text)
        done = cli("verify", "model.pml", *(["--json"] if as_json else []))
        return done.code, done.out

    return run


def test_a_result_is_printed_before_the_next_search_begins(verify_promela, monkeypatch, capsys):
    printed_meanwhile = []

    def check_promela(*_):
        yield Result("assertions", "assertions", "no assertion fails", "pass", "", None, None)
        printed_meanwhile.append(capsys.readouterr().out)
        yield Unreached([])

    monkeypatch.setattr("stptester.spin.check.check_promela", check_promela)
    assert verify_promela("") == (0, "PASS  unreached code: none\n\nPASS: 1 pass\n")
    assert printed_meanwhile == ["PASS  assertions: no assertion fails\n"]


@needs_spin
def test_a_long_counterexample_is_shortened_and_its_loop_marked(verify_promela):
    code, out = verify_promela(
        """byte x;
        active proctype P() {
          do :: x < 100 -> x++ :: else -> break od;
          do :: x = 1; x = 2 od;
          x = 200 }
        ltl ends { <> (x == 200) }"""
    )
    stem, loop = out.split("-- from here on, repeated forever --")
    assert code == 1
    assert "FAIL  ltl ends: <> ((x==200))" in stem
    assert "more (--json has them)" in stem
    assert "=> x = 100" in stem
    assert "P[0]  model.pml:4  x = 2" in loop
    assert "P  model.pml:5  x = 200" in loop
    assert out.endswith("FAIL: 2 pass, 1 fail\n")
    assert out.count("\n") < 60


@needs_spin
def test_a_deadlock_says_who_waits_and_output_cannot_steer_the_terminal(verify_promela):
    code, out = verify_promela(
        'bit go; init { printf("%c[2J\\n", 27);\n go }\nactive proctype Server() { end: go }'
    )
    assert code == 1
    assert '"\\x1b[2J"' in out
    assert "Left waiting:\n        init[0]  model.pml:2  go }\n" in out
    assert "Server[1]" not in out


@needs_spin
def test_json_has_a_verdict_and_figures_for_each_check(verify_promela):
    code, out = verify_promela("bit x; active proctype P() { x = 1 } ltl set { <> x }", as_json=True)
    record = json.loads(out)
    claim = record["results"][-1]
    assert (code, record["verdict"], record["unreached"]) == (0, "pass", [])
    assert (claim["name"], claim["formula"], claim["holds"]) == ("set", "<> (x)", True)
    assert set(claim["statistics"]) == {"states", "transitions", "depth", "memory_mb", "cpu_seconds"}


@needs_spin
def test_an_inconclusive_check_exits_4_and_neither_holds_nor_fails(verify_promela):
    code, out = verify_promela("active proctype P() { c_code { exit(0); } }", as_json=True)
    assert code == 4
    assert [result["holds"] for result in json.loads(out)["results"]] == [None, None]


# The verifier writes its process id, and then never finishes.
ENDLESS = """
active proctype Sleeper() {
  c_code { FILE *file = fopen("../pid.new", "w"); fprintf(file, "%d", getpid()); fclose(file);
           rename("../pid.new", "../pid"); for (;;) sleep(1); }
}
"""


@needs_spin
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_no_verifier_and_no_folder(tmp_path, number):
    (tmp_path / "model.pml").write_text(ENDLESS)
    command = [sys.executable, "-m", "stptester", "verify", "model.pml"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        # A shell's background job, as a CI run may be, ignores SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (tmp_path / "pid").exists():
            time.sleep(0.02)
        process.send_signal(number)
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.pml", "pid"]
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
