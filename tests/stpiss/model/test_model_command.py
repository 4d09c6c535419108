import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from stptester.bench.defects import Defect
from stptester.stpiss.model.claims import claims_for
from stptester.stpiss.simulator.defects import DEFECTS
from tests.stpiss.model.structures import DEFAULT, Stuck

PAGE = (Path(__file__).parents[3] / "docs/internals/proofs.md").read_text(encoding="utf-8")
PAPER = {
    11: "EF(tester ∧ snd ∧ gm ∧ qos_g ∧ ¬err_snd) ∧ AG((tester ∧ snd ∧ gm ∧ qos_g ∧ ¬err_snd)"
    " ⇒ AF(tester ∧ rcv ∧ ack ∧ gm ∧ qos_g))",
    12: "EF(tester ∧ snd ∧ cc ∧ qos_g ∧ ¬err_snd) ∧ AG((tester ∧ snd ∧ cc ∧ qos_g ∧ ¬err_snd)"
    " ⇒ AF(tester ∧ rcv ∧ ack ∧ cc ∧ qos_g))",
    13: "EF(tester ∧ wait ∧ um ∧ qos_g) ∧ AG((tester ∧ wait ∧ um ∧ qos_g) ⇒ EF(tester ∧ rcv ∧ um ∧ qos_g"
    " ∧ ¬msg_err ∧ ¬msg_crc_dpd ∧ ¬err_rcv ∧ AX(tester ∧ snd_ack ∧ um ∧ qos_g"
    " ∧ AX(iut ∧ qos_g ∧ rcv ∧ ack ∧ um ∧ ub_del))))",
    14: "EF(tester ∧ snd ∧ cc ∧ qos_ng ∧ err_snd) ∧ AG((tester ∧ snd ∧ cc ∧ qos_ng ∧ err_snd)"
    " ⇒ AX(iut ∧ rcv ∧ cc ∧ qos_ng ∧ cc_err ∧ disc))",
}


def figure(output, heading):
    return re.search(rf"^{heading} +([\d,.]+)", output, re.MULTILINE)[1]


def verdicts(cli):
    options = [word for formula in PAPER.values() for word in ("--formula", formula)]
    results = json.loads(cli("verify", "m.json", "--json", *options).out)["results"]
    return dict(zip(PAPER, (result["holds"] for result in results), strict=True))


def test_the_default_model_satisfies_the_papers_formulas_and_its_own(cli):
    assert cli("model", "--out", "m.json").code == 0
    assert verdicts(cli) == dict.fromkeys(PAPER, True)
    assert cli("verify", "m.json").code == 0


def test_without_the_ack_formula_11_fails_as_in_the_papers_figure_9(cli):
    made = cli("model", "--out", "m.json", "--defect", "No-Ack")
    assert made.code == 0
    assert re.search(r"^breaks +paper-11", made.out, re.MULTILINE)
    assert verdicts(cli) == {11: False, 12: True, 13: True, 14: True}
    verified = cli("verify", "m.json", "--formula", PAPER[11])
    assert verified.code == 1
    assert re.search(r"counterexample.*\bmsg_ind\b[^\n]*\n[^\n]*\brt\b", verified.out, re.DOTALL)


def test_the_figures_are_those_of_the_file(cli):
    out = cli("model", "--out", "m.json", "--loss").out
    model = json.loads(Path("m.json").read_text())
    assert figure(out, "states") == str(len(model["states"]))
    assert figure(out, "transitions") == str(len(model["transitions"]))
    assert figure(out, "claims") == f"{len(model['formulas'])},"
    assert float(figure(out, "time")) >= 0
    assert re.search("^left out +corruption; delay;", out, re.MULTILINE)


@pytest.mark.parametrize("defect", ["late-ack", "rejects-largest", "no-ack-last-id", "flush-does-nothing"])
def test_a_defect_outside_the_bounds_is_inconclusive(cli, defect):
    finished = cli("model", "--defect", defect)
    assert finished.code == 4
    assert "INCONCLUSIVE" in finished.out


def test_a_deadlock_is_reported_with_its_path_and_no_model_is_written(cli, monkeypatch):
    monkeypatch.setitem(DEFECTS, "stuck", Defect("stuck", ("lifetime",), False, Stuck))
    finished = cli("model", "--defect", "stuck", "--out", "m.json", "--dot", "m.dot")
    assert finished.code == 1
    assert re.search(r"DEADLOCK.*start.*wait.*msg_req.*snd.*err_rcv", finished.out, re.DOTALL)
    assert [path.name for path in Path().iterdir()] == ["m.dot"]


@pytest.mark.needs("dot")
def test_graphviz_reads_the_drawing(cli):
    out = cli("model", "--kind", "general", "--sender", "tester", "--dot", "m.dot").out
    plain = subprocess.run(["dot", "-Tplain", "m.dot"], capture_output=True, text=True, check=True).stdout
    assert str(plain.count("\nnode ")) == figure(out, "states")
    assert str(plain.count("\nedge ")) == figure(out, "transitions")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--defect no-akc", "did you mean 'no-ack'"),
        ("--max-states 100", "limit of 100 states (--max-states)"),
        ("--loss --corruption --delay --dot m.dot", "limit of 500"),
        ("--dot m.json", "must end in .dot or .gv"),
        ("--out bench.toml", "must end in .json"),
        ("--out nowhere/m.json", "folder does not exist"),
        ("--out folder.json", "cannot be written"),
        ("--packets 7", "--packets"),
        ("--kind ack", "'ack' is not one of"),
    ],
)
def test_bad_usage_is_refused_and_leaves_an_earlier_model_alone(cli, options, cause):
    Path("m.json").write_text("earlier")
    Path("folder.json").mkdir()
    finished = cli("model", "--out", "m.json", *options.split())
    assert finished.code == 2
    assert cause in finished.err
    assert Path("m.json").read_text() == "earlier"
    assert len(list(Path().iterdir())) == 2


def test_the_page_names_every_claim():
    assert [claim.name for claim in claims_for(DEFAULT) if f"`{claim.name}`" not in PAGE] == []


def test_the_pages_smaller_figures_are_current(cli):
    rows = re.findall(r"^\| (?:none|`(--.*)`) \| (\d?\d?,?\d{3}) \| ([\d,]+) \| (\d+) \|", PAGE, re.MULTILINE)
    assert len(rows) >= 3
    for options, *figures in rows[:3]:
        out = cli("model", *shlex.split(options)).out
        assert [figure(out, heading) for heading in ("states", "transitions", "depth")] == figures
