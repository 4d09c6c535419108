"""`run --resume` finishes a run into one report."""

import json
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.rmap.rigs import Moody, RealLookingLink, bench_text, plug_in

SCENARIOS = "rmap/write/addresses", "rmap/read/lengths", "rmap/reply-echo"


@pytest.fixture
def target(monkeypatch, cli):
    return plug_in(monkeypatch, Moody(bench_text()))


def report(folder):
    return json.loads(Path(folder, "report.json").read_text())


def verdicts(folder):
    return sorted((each["id"], each["verdict"]) for each in report(folder)["scenarios"])


def in_second_scenario(target, act):
    def on_packet():
        if any(path.stat().st_size > 20_000 for path in Path().glob("out*/*02-*.jsonl")):
            target.on_packet = lambda: None
            act()

    target.on_packet = on_packet


@pytest.fixture
def interrupted(run, target):
    in_second_scenario(target, lambda: signal.raise_signal(signal.SIGINT))
    done = run(*SCENARIOS, "--seed", 5, bench=bench_text())
    assert done.code == 130
    return done


def test_it_gives_the_verdicts_of_an_unbroken_run_and_repeats_nothing_finished(run, cli, interrupted):
    folder = interrupted.folder
    assert f"stptester run --resume {folder}" in interrupted.out
    never_ran = ElementTree.parse(folder / "junit.xml").findall(".//skipped")
    assert never_ran and all(each.get("message").startswith("Not run") for each in never_ran)
    assert cli("run", "--resume", folder).code == 0
    assert [path.name[:3] for path in folder.glob("*.try2.jsonl")] == ["002"]
    assert (report(folder)["interrupted"], report(folder)["not_run"]) == (False, [])
    assert verdicts(folder) == verdicts(run(*SCENARIOS, "--seed", 5, bench=bench_text()).folder)
    assert cli("replay", folder, "--out", "again").code == 0
    assert verdicts("again") == verdicts(folder)
    assert Path("again/timings.csv").read_text().count("\n") == (folder / "timings.csv").read_text().count(
        "\n"
    )
    assert "Nothing to resume" in cli("run", "--resume", folder).out


def test_the_first_command_may_be_repeated_but_not_changed(cli, interrupted):
    again = "run", "--bench", "bench.toml", "--out", interrupted.folder, "--resume", interrupted.folder
    assert "leave out --seed" in cli(*again, "--seed", 6).err
    assert "leave out the selectors" in cli(*again, SCENARIOS[0]).err
    assert cli(*again, *SCENARIOS, "--seed", 5).code == 0


def test_a_simulation_cannot_finish_the_run_of_a_real_unit(cli, interrupted, monkeypatch):
    monkeypatch.setattr(RealLookingLink, "simulated", True)
    assert "began on a real link" in cli("run", "--resume", interrupted.folder, "--link", "sim://").err


def test_it_works_from_another_folder(cli, interrupted, monkeypatch):
    monkeypatch.chdir(interrupted.folder)
    assert cli("run", "--resume", ".").code == 0


def test_after_a_kill_the_first_copy_of_scratch_is_the_one_put_back(run, cli, target):
    left = {}

    def snapshot():
        shutil.copytree("out1", "killed")
        left["memory"] = target.scratch()

    in_second_scenario(target, snapshot)
    run(*SCENARIOS, bench=bench_text())
    assert left["memory"] != target.at_first
    target.firmware.memory.write(0x4000_1000, left["memory"])
    assert cli("replay", "killed", "--out", "so-far").code == 4
    assert report("so-far")["not_run"]
    assert cli("run", "--resume", "killed").code == 0
    assert target.scratch() == target.at_first


def test_a_failure_before_the_break_stays(run, cli, target):
    target.mood = lambda _: "lose-reply" if len(target.packets) == 20 else 0
    in_second_scenario(target, lambda: signal.raise_signal(signal.SIGINT))
    folder = run(*SCENARIOS, bench=bench_text()).folder
    assert cli("run", "--resume", folder).code == 1


def test_a_soak_goes_on_for_the_time_that_was_left(run, cli, target):
    in_second_scenario(target, lambda: signal.raise_signal(signal.SIGINT))
    folder = run(SCENARIOS[0], "--duration", "1h", bench=bench_text()).folder
    stored = json.loads((folder / "resume.json").read_text())
    (folder / "resume.json").write_text(json.dumps(stored | {"spent_s": 3600}))
    assert cli("run", "--resume", folder).code == 0
    assert report(folder)["counts"] == {"pass": 2}


@pytest.mark.parametrize("content", [None, "", "[]", '{"format": 1}'])
def test_a_folder_that_holds_no_run_is_bad_usage(cli, content):
    if content is not None:
        Path("resume.json").write_text(content)
    assert cli("run", "--resume", ".").code == 2
