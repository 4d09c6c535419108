"""The bench file's hooks, and a run that outlives a hang."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import stptester
from tests.rmap.rigs import Moody, bench_text, plug_in

SCENARIOS = "rmap/write/addresses", "rmap/read/lengths", "rmap/reply-echo"


def hook(name, code=""):
    """It leaves its name in the file `calls` beside the bench file."""
    program = f"open('calls', 'a').write('{name} '); print('<{name}> done'); {code}"
    return f"{name} = {json.dumps([sys.executable, '-S', '-c', program])}\n"


def hooks(*names, more=""):
    return "[hooks]\nboot_within = '0s'\n" + "".join(map(hook, names)) + more


def calls(folder="."):
    file = Path(folder, "calls")
    return file.read_text().split() if file.exists() else []


ALL = hooks("before_run", "before_scenario", "after_run", "power_cycle")


@pytest.fixture
def target(monkeypatch, cli):
    return plug_in(monkeypatch, Moody(bench_text()))


def hang(target, after_packets, until_cycles):
    target.mood = lambda _: (
        "lose" if len(target.packets) > after_packets and calls().count("power_cycle") < until_cycles else 0
    )


def test_hooks_run_in_order_in_the_bench_files_folder_and_reach_the_reports(cli):
    Path("lab").mkdir()
    Path("lab/bench.toml").write_text(ALL)
    done = cli("run", "receive/ack/general", "receive/ack/urgent", "--bench", "lab/bench.toml", "--out", "o")
    assert done.code == 0
    assert calls("lab") == ["before_run", "before_scenario", "before_scenario", "after_run"]
    listed = json.loads(Path("o/report.json").read_text())["hooks"]
    assert [(each["hook"], each["exit_code"], each["output"]) for each in listed] == [
        (name, 0, f"<{name}> done") for name in calls("lab")
    ]
    assert "&lt;after_run&gt; done" in Path("o/report.html").read_text()
    assert "hooks" not in Path("o/bench.toml").read_text()


def test_a_script_runs_them_too(cli):
    Path("bench.toml").write_text(ALL)
    with stptester.connect("bench.toml") as unit:
        assert unit.send("urgent").acked
    assert calls() == ["before_run", "before_scenario", "after_run"]


@pytest.mark.parametrize(
    ("failing", "said"),
    [
        (
            hook("before_scenario", "raise SystemExit(7)"),
            "exited with code 7. Its last line was: <before_scenario> done",
        ),
        (hook("before_run", "import time; time.sleep(60)") + "time_limit = '0.3s'", "stopped after 0.3 s"),
        ("before_run = './psu on'", "give each argument by itself"),
    ],
)
def test_a_hook_that_fails_is_a_bench_error_and_nothing_is_sent(run, target, failing, said):
    done = run(*SCENARIOS, bench=bench_text() + hooks("after_run", more=failing))
    assert (done.code, done.report["verdict"], target.packets) == (3, "error", [])
    assert said in done.report["trouble"]
    assert calls()[-1] == "after_run"
    skipped = ElementTree.parse(done.folder / "junit.xml").findall(".//testcase[skipped]")
    assert {case.get("name") for case in skipped} == set(done.report["not_run"]) >= {SCENARIOS[0]}


def test_a_failing_after_run_keeps_the_run_from_passing(run):
    assert run("receive/ack/general", bench=hooks(more=hook("after_run", "raise SystemExit(1)"))).code == 3


def test_commands_that_only_look_and_a_simulation_in_the_units_place_run_none(run, cli):
    done = run(SCENARIOS[0], "--link", "sim://?defect=hangs-on-eep", bench=bench_text() + ALL)
    assert done.code == 0
    assert cli("list", "--bench", "bench.toml").code == 0
    assert cli("replay", done.folder, "--bench", "bench.toml").code == 0
    assert calls() == []


@pytest.mark.parametrize("cycles", [1, 2])
def test_a_hang_fails_its_scenario_alone_and_scratch_is_put_back(run, cli, target, cycles):
    hang(target, after_packets=20, until_cycles=cycles)
    done = run(*SCENARIOS, bench=bench_text() + hooks("power_cycle"))
    first, *later = done.report["scenarios"]
    assert (done.code, first["reason_code"]) == (1, "hung")
    assert {each["verdict"] for each in later} <= {"pass", "skipped"} and later[0]["verdict"] == "pass"
    assert calls() == ["power_cycle"] * cycles
    assert target.scratch() == target.at_first
    assert cli("replay", done.folder).code == 1


def test_a_hang_in_the_last_scenario_does_not_cost_scratch(run, target):
    hang(target, after_packets=20, until_cycles=1)
    done = run(SCENARIOS[0], bench=bench_text() + hooks("power_cycle"))
    assert (done.code, done.report["trouble"], target.scratch()) == (1, "", target.at_first)


@pytest.mark.parametrize("schedule", [(), ("--duration", "1h")])
def test_two_cycles_with_no_sign_of_life_end_the_run(run, target, schedule):
    hang(target, after_packets=20, until_cycles=99)
    done = run(*SCENARIOS, *schedule, bench=bench_text() + hooks("power_cycle"))
    assert (done.code, calls()) == (1, ["power_cycle"] * 2)
    assert "no sign of life after 2 power cycles" in done.report["scenarios"][1]["reason"]
    assert "pass" not in done.report["counts"]


def test_a_unit_that_never_answered_is_not_cycled(run, target):
    hang(target, after_packets=0, until_cycles=1)
    assert run(*SCENARIOS, bench=bench_text() + hooks("power_cycle")).code == 3
    assert calls() == []
