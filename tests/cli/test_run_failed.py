import json
from pathlib import Path

STORED = Path(__file__).parents[1] / "formats" / "1"


def ids(done):
    return [each["id"] for each in done.report["scenarios"]]


def edited(done, **changes):
    (done.folder / "report.json").write_text(json.dumps(done.report | changes))
    return done.folder


def test_all_but_the_passed_and_skipped_run_again_with_the_same_seed(run):
    first = run("receive/ack", "receive/no-ack", "--seed", 7)
    verdicts = "fail", "pass", "error", "skipped", "inconclusive"
    scenarios = [each | {"verdict": v} for each, v in zip(first.report["scenarios"], verdicts, strict=False)]
    again = run("--failed", edited(first, scenarios=scenarios))
    assert (again.code, ids(again), again.report["seed"]) == (0, ids(first)[:5:2], 7)
    assert ids(run("--failed", first.folder, ids(first)[2])) == [ids(first)[2]]
    assert "name none" in run("--failed", first.folder, ids(first)[1]).err


def test_the_protocol_is_the_earlier_runs(run):
    first = run("rmap/write", "--protocol", "rmap", "--link", "sim://?defect=short-writes")
    again = run("--failed", first.folder, "--link", "sim://?defect=short-writes")
    assert (again.code, ids(again)) == (1, ["rmap/write/lengths"])


def test_with_nothing_to_run_an_unfinished_run_does_not_pass(run):
    first = run("receive/ack/urgent")
    again = run("--failed", first.folder)
    assert (again.code, again.report, "Nothing to run again" in again.out) == (0, None, True)
    again = run("--failed", edited(first, verdict="inconclusive", reason="It stopped early."))
    assert (again.code, "It stopped early." in again.out) == (4, True)


def test_the_simulator_does_not_stand_in_for_a_real_device(run):
    first = run("receive/ack/urgent", "--link", "sim://?defect=late-ack")
    again = run("--failed", edited(first, link="ssdtp://127.0.0.1"))
    assert (again.code, "name the bench" in again.err) == (2, True)


def test_a_report_of_the_first_release_and_a_scenario_of_ones_own(run):
    again = run("--failed", STORED / "run")
    assert (again.code, ids(again)) == (0, ["send/resend/command"])
    first = run(STORED / "scenario.toml", "--link", "sim://?defect=never-ack")
    assert "name its file" in run("--failed", first.folder).err
    assert ids(run("--failed", first.folder, STORED / "scenario.toml")) == ids(first)


def test_a_soak_is_played_again_through_its_last_failing_round(run):
    Path("draw.toml").write_text('steps = [{ mix = 2 }]\ncheck = [{ like = "acked", optional = true }]')
    arguments = "receive/ack/general", "draw.toml", "--link", "sim://?defect=late-ack"
    first = run(*arguments, "--repeat", 24)
    verdicts = [each["verdict"] for each in first.report["scenarios"]]
    last = max(place for place, verdict in enumerate(verdicts, start=1) if verdict == "fail")
    assert verdicts[1] != "fail" and 2 < last < 48
    again = run(*arguments, "--failed", first.folder)
    assert (again.code, [each["verdict"] for each in again.report["scenarios"]]) == (1, verdicts[:last])


def test_the_last_failing_round_is_known_although_most_are_not_listed(run, monkeypatch):
    monkeypatch.setattr("stptester.judge.tally.LISTED_REPEATED_FAILURES", 1)
    arguments = "receive/ack/urgent", "--link", "sim://?defect=late-ack"
    first = run(*arguments, "--repeat", 6)
    assert (len(ids(first)), run(*arguments, "--failed", first.folder).report["counts"]) == (3, {"fail": 6})
