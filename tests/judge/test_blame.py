"""One defect fails one rule. The self-test checks the exact set for every defect."""

import json
from itertools import permutations

import pytest

from stptester.judge.blame import Blame
from stptester.judge.reasons import NO_REASON
from stptester.judge.results import CheckResult, ScenarioResult, Suspects, Verdict
from stptester.stpiss.simulator.defects import DEFECTS
from tests.stpiss.units import outcome_of


def failure(rule, rules=(), tested=()):
    check = CheckResult(rule, Verdict.FAIL, "false", NO_REASON, suspects=(Suspects(rules, tested),))
    return ScenarioResult(rule, Verdict.FAIL, NO_REASON, "", (check,))


def unjudged(results):
    blame = Blame()
    for result in results:
        blame.add(result)
    return blame.unjudged()


@pytest.mark.parametrize(
    ("failures", "expected"),
    [
        ([failure("flush", ("resend",))], {}),
        ([failure("flush", ("resend",)), failure("resend")], {"flush": ["resend"]}),
        ([failure("flush", ("resend",)), failure("flush"), failure("resend")], {}),
        # Only a broken rule explains anything, not one that is itself unjudged.
        ([failure("a"), failure("b", ("a",)), failure("c", ("b",))], {"b": ["a"]}),
        ([failure("sizes", ("ack",)), failure("ack", ("sizes",), ("sizes",))], {"ack": ["sizes"]}),
        ([failure("a", ("z",)), failure("b", ("z",)), failure("z", ("a",))], {"a": ["z"], "b": ["z"]}),
        ([failure("a", ("b",)), failure("b", ("a",))], {"b": ["a"]}),
    ],
)
def test_which_rules_are_left_unjudged_in_any_order(failures, expected):
    for order in permutations(failures):
        assert unjudged(order) == expected


def test_a_rule_that_a_broken_one_drags_down_names_it_in_a_run_and_in_its_replay(run, cli):
    bench = '[requirements]\nRESEND = ["resend"]\nFLUSH = ["flush"]'
    done = run("control/settings", "send/resend/urgent", "--link", "sim://?defect=slow-resend", bench=bench)
    assert (done.code, "Rules that failed: resend." in done.out) == (1, True)
    assert [done.rules[rule] for rule in ("resend", "flush", "reset")] == ["fail", *["inconclusive"] * 2]
    flush = next(rule for rule in done.report["rules"] if rule["rule"] == "flush")
    assert "already fails the rule resend" in flush["reason"]
    assert [each["verdict"] for each in done.report["requirements"]] == ["fail", "inconclusive"]
    for scenario in done.report["scenarios"]:
        failed = {check["rule"] for check in scenario["checks"] if check["verdict"] == "fail"}
        assert (scenario["verdict"], failed) == ("fail", {"resend"})

    assert cli("replay", done.folder, "--out", "again").code == 1
    again = json.loads((done.folder.parent / "again" / "report.json").read_text(encoding="utf-8"))
    assert (again["rules"], again["requirements"]) == (done.report["rules"], done.report["requirements"])


@pytest.mark.parametrize(
    ("defect", "selectors", "rule"),
    [
        ("flush-resets", ["control/settings", "send/resend/urgent"], "flush"),
        ("rejects-largest", ["receive/sizes/urgent", "receive/contents"], "sizes"),
        ("ignores-acks", ["send/stop", "send/resend-several"], "stop"),
        ("no-ack", ["receive/sizes/general", "receive/ack/general"], "ack"),
        ("sends-with-eep", ["send/ids-wrap"], "send"),
    ],
)
def test_of_the_rules_with_a_failed_check_only_the_broken_one_fails(defect, selectors, rule):
    outcome = outcome_of("", *selectors, defect=defect)
    assert len(outcome.failed) > 1
    assert outcome.failed - unjudged(outcome).keys() == {rule}


@pytest.mark.parametrize(
    ("one", "other", "selectors"),
    [
        ("slow-resend", "flush-does-nothing", ["send/resend/urgent", "flush"]),
        ("rejects-largest", "no-ack-command", ["receive/sizes/urgent", "receive/ack/command"]),
        ("ack-bad-crc", "no-priority", ["buffers/priority/general+urgent"]),
        ("truncates-largest", "immortal", ["send/sizes/urgent", "send/lifetime/urgent"]),
    ],
)
def test_a_second_defect_with_evidence_of_its_own_fails_too(one, other, selectors):
    outcome = outcome_of("", *selectors, defect=one, habit=DEFECTS[other].firmware)
    assert outcome.failed - unjudged(outcome).keys() == {*DEFECTS[one].breaks, *DEFECTS[other].breaks}
