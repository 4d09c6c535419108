import json
from pathlib import Path

import pytest

from stptester.judge.results import Measurement, Verdict
from stptester.report.earlier import Comparison
from tests.report.runs import run_of, scenario

STORED = Path(__file__).parents[1] / "formats" / "1" / "run"


def under(heading, text):
    return text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]


def test_what_broke_exits_1_and_what_was_fixed_0(run, cli):
    good = run("receive/ack").folder
    bad = run("receive/ack", "--link", "sim://?defect=late-ack").folder
    broke, fixed = cli("compare", good, bad), cli("compare", bad / "report.json", good)
    assert (broke.code, fixed.code, cli("compare", bad, bad).code) == (1, 0, 0)
    assert "  receive/ack/urgent: pass -> fail" in under("Broke", broke.out)
    assert "  rule ack: fail -> pass" in under("Fixed", fixed.out)
    assert "receive/ack/general" not in broke.out
    assert "ack latency" in under("Timings that moved", broke.out)


def test_what_is_no_longer_judged_is_shown_with_the_setting_behind_it(run, cli):
    selectors, bench = ("receive/ack/urgent", "receive/no-ack/urgent"), 'requirements.R = "no-ack"\n'
    old = run(*selectors, bench=bench).folder
    done = cli("compare", old, run(*selectors, bench=bench + 'device.waive = ["no-ack"]').folder)
    assert done.code == 0
    for subject in "rule no-ack", "requirement R":
        assert f"{subject}: pass -> skipped" in under("No longer judged", done.out)
    assert under("Settings that changed", done.out) == '  device.waive: [] -> ["no-ack"]'


@pytest.mark.parametrize(
    ("old", "new", "worse"),
    [
        ("pass", "inconclusive", True),
        ("pass", "error", True),
        ("inconclusive", "fail", True),
        ("skipped", "fail", True),
        ("fail", "inconclusive", False),
        ("fail", "skipped", False),
        ("skipped", "pass", False),
    ],
)
def test_one_scenario_can_get_worse_in_a_run_that_fails_anyway(old, new, worse):
    runs = (run_of(scenario(Verdict(each)), scenario(Verdict.ERROR, id="other")) for each in (old, new))
    assert Comparison(*runs).got_worse is worse


@pytest.mark.parametrize(("new_ns", "told"), [(52_000, ""), (62_500, "0.05 ms to 0.0625 ms")])
def test_a_short_timer_moves_by_its_share(new_ns, told):
    old, new = (run_of(measurements=(Measurement("t", 2, 50_000, ns, 0, 10**6),)) for ns in (50_000, new_ns))
    moved = under("Timings that moved", "\n".join(Comparison(old, new).lines()))
    assert moved.partition("-> ")[2].partition(" (")[0] == told


def test_a_report_of_the_first_release_compares_with_todays(cli):
    cli("replay", STORED, "--out", "again")
    for pair in (STORED, "again"), ("again", STORED):
        done = cli("compare", *pair)
        assert (done.code, under("Broke", done.out), under("Fixed", done.out)) == (0, "", "")
    cli("run", "send/resend/command", "--out", "new")
    done = cli("compare", STORED, "new")
    assert "send/resend/command: fail -> pass" in under("Fixed", done.out)
    assert "not known" in under("Settings that changed", done.out)


def test_a_report_saved_by_an_editor_is_the_same(cli):
    text = (STORED / "report.json").read_text(encoding="utf-8")
    Path("saved.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert cli("compare", "saved.json", STORED) == cli("compare", STORED, STORED)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("{\n\n", "bad.json:3: not a report.json"),
        ("[]", "not a report.json"),
        ("[" * 100_000, "not a report.json"),
        ({"verdict": "fine"}, "not a report.json"),
        ({"format": 2}, "has format 2"),
        ({"protocol": "rmap"}, "a run of rmap"),
    ],
    ids=range(6),
)
def test_what_is_no_comparable_report_is_refused(cli, change, message):
    stored = json.loads((STORED / "report.json").read_bytes())
    Path("bad.json").write_text(change if isinstance(change, str) else json.dumps(stored | change))
    done = cli("compare", STORED, "bad.json")
    assert (done.code, message in done.err) == (2, True)


def test_a_folder_with_no_report_says_how_to_make_one(cli):
    done = cli("compare", ".", STORED)
    assert (done.code, "stptester replay" in done.err) == (2, True)
