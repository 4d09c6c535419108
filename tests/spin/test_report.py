import json

import pytest

from stptester.report.spin import verify_promela

pytestmark = pytest.mark.needs("spin", "gcc")


@pytest.fixture
def verify(tmp_path, capsys):
    def run(text, as_json=False):
        path = tmp_path / "model.pml"
        path.write_text(text)
        return verify_promela(path, [], False, as_json), capsys.readouterr().out

    return run


def test_a_long_counterexample_is_shortened_and_its_loop_marked(verify):
    code, out = verify(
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


def test_a_deadlock_says_who_waits_and_output_cannot_steer_the_terminal(verify):
    code, out = verify('bit go; init { printf("%c[2J\\n", 27);\n go }\nactive proctype Server() { end: go }')
    assert code == 1
    assert '"\\x1b[2J"' in out
    assert "Left waiting:\n        init[0]  model.pml:2  go }\n" in out
    assert "Server[1]" not in out


def test_json_has_a_verdict_and_figures_for_each_check(verify):
    code, out = verify("bit x; active proctype P() { x = 1 } ltl set { <> x }", as_json=True)
    record = json.loads(out)
    claim = record["results"][-1]
    assert (code, record["verdict"], record["unreached"]) == (0, "pass", [])
    assert (claim["name"], claim["formula"], claim["holds"]) == ("set", "<> (x)", True)
    assert set(claim["statistics"]) == {"states", "transitions", "depth", "memory_mb", "cpu_seconds"}


def test_an_inconclusive_check_exits_4_and_neither_holds_nor_fails(verify):
    code, out = verify("active proctype P() { c_code { exit(0); } }", as_json=True)
    assert code == 4
    assert [result["holds"] for result in json.loads(out)["results"]] == [None, None]
