import pytest

from stptester.judge.causes import causes_of
from stptester.judge.reasons import Reason, ReasonCode
from stptester.judge.results import Verdict
from stptester.stpiss.observer.atoms import VOCABULARY
from tests.report.runs import check, scenario


def failing(name, *rules):
    checks = tuple(check(rule=rule, formula=f"AG {rule}", reason=f"No {rule}.") for rule in rules)
    return scenario(id=name, checks=checks)


def grouped(*scenarios):
    return [(cause.rule, cause.scenarios) for cause in causes_of(scenarios, VOCABULARY)]


def test_only_failures_of_a_rule_have_a_cause():
    asked = scenario(checks=(check(rule=""),))
    assert grouped(asked, *(scenario(each) for each in Verdict if each is not Verdict.FAIL)) == []


def test_unrelated_failures_stay_apart_and_the_commoner_comes_first():
    scenarios = failing("a", "ids"), failing("b", "stop", "lifetime"), failing("c", "stop")
    assert grouped(*scenarios) == [("stop", ("b", "c")), ("ids", ("a",))]


def test_a_rule_whose_own_scenarios_pass_is_a_symptom():
    passed = scenario(Verdict.PASS, checks=(check(Verdict.PASS, rule="lifetime"),))
    scenarios = failing("a", "ids", "lifetime"), failing("b", "lifetime", "ids"), *[passed] * 5
    (cause,) = causes_of(scenarios, VOCABULARY)
    assert (cause.rule, cause.also_failed) == ("ids", ("lifetime",))


def test_a_second_defect_stands_apart_however_rare():
    scenarios = [failing(f"a{n}", "ack") for n in range(9)] + [failing("both", "ids", "ack", "stop")]
    assert [rule for rule, _ in grouped(*scenarios, failing("alone", "stop"))] == ["ack", "stop"]


def test_the_same_check_under_another_rule_has_the_same_cause():
    scenarios = scenario(id="a"), scenario(id="b", checks=(check(rule="sizes"),)), scenario(id="c")
    assert grouped(*scenarios) == [("ack", ("a", "c", "b"))]


def test_the_same_wording_is_no_common_cause():
    scenarios = scenario(id="a"), scenario(id="b", checks=(check(rule="sizes", formula="AG x"),))
    assert grouped(*scenarios) == [("ack", ("a",)), ("sizes", ("b",))]


@pytest.mark.parametrize("code", [ReasonCode.HUNG, ReasonCode.CRASHED])
def test_a_hang_or_a_crash_is_a_cause_of_its_own_and_comes_first(code):
    fatal = scenario(id="fatal", checks=(check(), check(rule="recover", reason=Reason(code))))
    scenarios = *(failing(f"r{n}", "recover") for n in range(3)), fatal
    assert grouped(*scenarios) == [
        ("recover", ("fatal",)),
        ("recover", ("r0", "r1", "r2")),
        ("ack", ("fatal",)),
    ]


@pytest.mark.parametrize(
    ("defect", "selectors", "rule", "only"),
    [
        ("late-ack", "receive/ack", "ack", ["urgent"]),
        # No other kind was tried.
        ("late-ack", "receive/ack/urgent", "ack", []),
        ("rejects-largest", "receive/sizes", "sizes", []),
        ("short-writes", "--protocol rmap rmap/write", "write", []),
        ("double-ack", "receive/ack", "ack", []),
    ],
)
def test_a_cause_says_what_the_failing_packets_share(run, defect, selectors, rule, only):
    done = run(*selectors.split(), "--link", f"sim://?defect={defect}")
    (cause,) = done.report["causes"]
    failed = {each["id"] for each in done.report["scenarios"] if each["verdict"] == "fail"}
    assert (cause["rule"], cause["only"], set(cause["scenarios"])) == (rule, only, failed)
    page = (done.folder / "report.html").read_text(encoding="utf-8")
    assert page.index(f"Cause 1: rule {rule}") < page.index("<h2>Rules")
    assert f"CAUSE 1 of 1: rule {rule}" in done.out
    assert done.out.count("stptester show") == 1
    for trait in only:
        assert f"only {trait}" in cause["summary"]
        assert all(f"Only packets of this kind failed: {trait}." in text for text in (done.out, page))


def test_a_replay_finds_the_same_causes(run, cli):
    done = run("receive/ack", "--link", "sim://?defect=late-ack")
    assert "this kind failed: urgent." in cli("replay", done.folder).out


def test_a_passing_run_has_no_causes(run):
    done = run("receive/ack")
    assert (done.code, done.report["causes"]) == (0, [])
