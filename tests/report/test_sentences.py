from stptester.judge.reasons import Reason, ReasonCode
from stptester.report.sentences import SENTENCES, sentence


def test_every_code_has_a_sentence():
    assert set(SENTENCES) == set(ReasonCode)


def test_values_are_spelt_out_and_stay_text():
    failure = Reason(ReasonCode.NEVER_CAME, what="{ack}", by_ns=1_500_000, fault=Reason(ReasonCode.NONE))
    doubted = Reason(ReasonCode.DOUBTED, failure=failure, doubt="Maybe.").found_in("a/b")
    assert sentence(doubted) == "a/b: No {ack} had come by 1.50 ms. Maybe."
    assert "the rules ack and ids, which" in sentence(Reason(ReasonCode.KNOCK_ON, rules=("ack", "ids")))
    assert sentence(Reason(ReasonCode.HELD_WHEN_TRIGGERED, triggers=1)) == "Held for 1 trigger."


def test_rewording_changes_no_verdict_and_no_code(run, monkeypatch):
    def outcome():
        bench = 'device.waive = ["deliver"]'
        report = run("receive/ack", "--seed", "1", "--link", "sim://?defect=no-ack", bench=bench).report
        checks = [check for scenario in report["scenarios"] for check in scenario["checks"]]
        results = *report["scenarios"], *report["rules"], *checks
        return [(each["verdict"], each["reason_code"]) for each in results], report["waivers"]

    before = outcome()
    assert {("fail", "missing-step"), ("skipped", "waived"), ("skipped", "not-checked")} <= set(before[0])
    for code in ReasonCode:
        monkeypatch.setitem(SENTENCES, code, "Something.")
    assert outcome() == before
