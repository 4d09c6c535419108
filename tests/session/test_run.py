import json
import re
from pathlib import Path

import pytest

from stptester.protocol import Plan
from stptester.stpiss.rules import RULES


def states_in(folder):
    return [line for path in sorted(folder.glob("*.jsonl")) for line in path.read_text().splitlines()[1:]]


def judged(done):
    return {rule for rule, verdict in done.rules.items() if verdict == "pass"}


def test_the_whole_suite_passes_every_rule_on_the_simulated_device(run):
    done = run("--require", "all")
    assert done.code == 0
    assert done.rules == dict.fromkeys(RULES, "pass")
    assert done.report["simulated"] and done.report["provisional_layout"]
    assert {"report.html", "junit.xml"} <= {path.name for path in done.folder.iterdir()}
    assert {"ack latency", "resend period"} <= {each["what"] for each in done.report["measurements"]}


def test_the_papers_error_is_named_by_rule_and_packet(run, cli):
    done = run("receive/ack", "--link", "sim://?defect=no-ack")
    assert done.code == 1
    # The others fail only by their closing probe, which is a general message too.
    own = {each["id"]: each["checks"][0]["verdict"] for each in done.report["scenarios"]}
    assert [name for name in own if own[name] == "fail"] == ["receive/ack/general"]
    assert "rule ack (published)" in done.out
    assert "acknowledged within 20 ms" in done.out
    packet = re.search(r"Packet (\d+) was sent at [\d.]+ ms; no ack had come by", done.out)[1]
    hint = re.search(rf"stptester (show \S+ --packet {packet})", done.out)[1]
    assert "general, guaranteed" in cli(*hint.split()).out


def test_one_seed_gives_the_same_states_and_another_seed_others(run):
    first, again, other = (states_in(run("soak", "send/stop", "--seed", seed).folder) for seed in (7, 7, 8))
    assert first == again
    assert first != other


def test_the_link_alone_judges_the_receiving_rules(run):
    done = run("--link", "sim://?observe=link")
    assert done.code == 0
    assert judged(done) == {"ack", "ack-format", "no-ack", "discard", "foreign", "sizes", "repeat", "recover"}
    assert not any('"iut"' in line for line in states_in(done.folder))


@pytest.mark.parametrize("driver", ["echo", "operator"])
@pytest.mark.parametrize(
    ("defect", "rule"),
    [
        ("sends-plain-twice", "send-once"),
        ("slow-resend", "resend"),
        ("ignores-acks", "stop"),
        ("accepts-any-ack-source", "ack-match"),
        ("immortal", "lifetime"),
        ("sends-bad-crc", "send"),
    ],
)
def test_a_unit_with_no_console_is_reached_by_echo_or_by_an_operator(run, driver, defect, rule):
    bench = f'device.driven_by = "{driver}"'
    assert run(rule, "--link", "sim://?observe=link", bench=bench).rules[rule] == "pass"
    assert run(rule, "--link", f"sim://?observe=link&defect={defect}", bench=bench).rules[rule] == "fail"


def test_a_device_that_never_reacts_passes_nothing(run):
    done = run("--link", "sim://?observe=link&defect=never-ack")
    assert done.code == 3
    assert "pass" not in done.rules.values()
    assert "No sign of life" in done.out


def test_a_device_that_dies_in_a_scenario_fails_recover_even_if_that_is_waived(run):
    Path("dies.toml").write_text(
        'steps = [{send = "general", guaranteed = false}, {restart = "link"}, {restart = "link"}]\n'
        'check = [{like = "plain-not-acked"}]'
    )
    done = run(
        "dies.toml", "--link", "sim://?defect=deaf-after-second-restart", bench='device.waive = ["recover"]'
    )
    assert (done.code, done.rules["recover"]) == (1, "fail")


def test_a_waived_rule_is_listed_and_not_judged(run):
    done = run("receive/repeat", "--link", "sim://?defect=no-ack-repeat", bench='device.waive = ["repeat"]')
    (repeat,) = [rule for rule in done.report["rules"] if rule["rule"] == "repeat"]
    assert (done.code, repeat["verdict"], repeat["waived"]) == (0, "skipped", True)


def test_a_required_rule_that_was_not_judged_is_inconclusive(run):
    done = run("receive/ack", "--require", "ack,priority")
    assert (done.code, done.report["reason"]) == (4, "These rules were required, but not judged: priority.")


def test_a_run_in_which_all_is_skipped_is_inconclusive(run):
    assert run("priority", "--link", "sim://?observe=link").code == 4


def test_a_trigger_that_never_occurs_is_inconclusive(run):
    Path("idle.toml").write_text(
        'steps = [{send = "general", guaranteed = false}]\ncheck = [{like = "acked"}]'
    )
    done = run("idle.toml")
    assert done.code == 4
    assert 'did not occur. The check is: "A correct guaranteed' in done.report["scenarios"][0]["reason"]


def test_undeclared_telemetry_is_unexpected_and_declared_telemetry_is_acknowledged(run, cli):
    done = run(
        "receive/ack/general",
        "--link",
        "sim://?device=telemetry",
        bench="device.background_applications = [7]",
    )
    own = [json.loads(line) for line in states_in(done.folder) if '"background"' in line]
    assert done.code == 0
    assert any({"tester", "snd_ack"} <= set(state["atoms"]) for state in own)
    Path("plain.toml").write_text("")
    again = cli("replay", done.folder, "--bench", "plain.toml")
    assert again.code == 1
    assert "background_applications" in again.out


def test_repeat_and_fail_fast(run):
    assert len(run("receive/ack/urgent", "--repeat", 3).report["scenarios"]) == 3
    done = run("receive/ack", "--fail-fast", "--link", "sim://?defect=no-ack-command")
    assert (done.code, len(done.report["scenarios"])) == (1, 1)


def test_an_earlier_run_is_never_overwritten(run, cli):
    folder = run("receive/ack/urgent").folder
    before = states_in(folder)
    assert cli("run", "receive/ack/urgent", "--out", folder).code == 2
    assert states_in(folder) == before


@pytest.mark.parametrize(
    ("selector", "count"),
    [
        ("receive/ack/urgent", 1),
        ("receive/ack", 3),
        ("receive/ack/", 3),
        ("*/ack/*l", 1),
        ("CODES", 2),
        ("codes/p", 2),
    ],
)
def test_selectors(cli, selector, count):
    assert f"\n{count} would run" in cli("list", selector).out


def test_list_says_why_a_scenario_would_be_skipped_without_opening_the_link(cli):
    listed = cli("list", "receive/ack", "receive/deliver/urgent", "--link", "ssdtp://127.0.0.1:1").out
    assert re.search(r'receive/ack/command .*skipped: needs permission .* add "commands"', listed)
    assert re.search(
        r"receive/deliver/urgent .*skipped: needs the device's test console .* name it under",
        listed,
    )


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["recieve/ack"], "did you mean 'receive/ack'"),
        (["missing.toml"], "no such file"),
        (["--require", "akc"], "did you mean 'ack'"),
        (["--duration", "10"], "a number and a unit"),
        (["--link", "sim://?defect=noack"], "did you mean 'no-ack'"),
        (["--link", "sim://?defekt=no-ack"], "defect"),
        (["--link", "usb://"], "unknown link scheme"),
    ],
)
def test_bad_usage_exits_2_and_leaves_nothing(run, args, message):
    done = run(*args)
    assert (done.code, done.folder.exists()) == (2, False)
    assert message in done.err


def test_a_folder_may_hold_the_bench_file_and_take_the_reports(cli):
    bench = '[link]\nurl = "hdl://"  # mine\n[link.simulator]\nrun = ["simulate"]\n'
    Path("bench.toml").write_text(bench)
    Path("mine.toml").write_text('steps = [{ send = "general" }]\ncheck = [{ like = "acked" }]')
    assert cli("run", ".", "--bench", "bench.toml", "--link", "sim://", "--out", ".").code == 0
    assert [path.name for path in Path().glob("bench*")] == ["bench.toml"]
    assert Path("bench.toml").read_text() == bench
    assert "1 would run" in cli("list", ".", "--bench", "bench.toml").out


def test_a_scenario_that_should_run_but_cannot_keeps_the_run_from_passing(run, cli, monkeypatch):
    plan = Plan(unplayable="It does not fit.")
    monkeypatch.setattr("stptester.stpiss.tester.planner.Planner.plan", lambda *_: plan)
    done = run("receive/ack/urgent")
    assert (done.code, done.report["scenarios"][0]["reason"]) == (4, "It does not fit.")
    assert cli("replay", done.folder).code == 4
    assert "cannot run: It does not fit." in cli("list", "receive/ack").out
    doctor = cli("doctor", "--link", "sim://")
    assert (doctor.code, "cannot run, so no run can pass: It does not fit." in doctor.out) == (3, True)
