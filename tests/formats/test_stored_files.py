"""What users stored with a release opens in every later one. The samples are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from stptester.bench.bench_file import load_bench

FORMATS = Path(__file__).parent
SAMPLES = FORMATS / "1"
#: Each has a bench file, a scenario and a run, with the run's exit code. Format 1 has gained keys.
RUNS = {"1": 1, "1-tables": 0, "1-rmap": 1, "1-clauses": 1, "1-steps": 0, "1-spacewire": 1, "1-hooks": 1}
NEEDS = {
    "1-spacewire": [pytest.mark.unix("process groups"), pytest.mark.needs("ghdl")],
    "1-hooks": [pytest.mark.unix("its hooks")],
}


def keys_in(value, prefix=""):
    if isinstance(value, dict):
        return {
            key for name, each in value.items() for key in {prefix + name} | keys_in(each, f"{prefix}{name}.")
        }
    return {key for each in value for key in keys_in(each, prefix)} if isinstance(value, list) else set()


def verdicts_in(report):
    return [(each["id"], [check["verdict"] for check in each["checks"]]) for each in report["scenarios"]]


@pytest.mark.parametrize("labelled_anew", [False, True])
@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_replays_to_its_report(cli, name, labelled_anew):
    run = FORMATS / name / "run"
    options = ["--bench", FORMATS / name / "bench.toml"] if labelled_anew else []
    assert cli("replay", run, "--out", "again", *options).code == RUNS[name]
    stored, again = (json.loads((folder / "report.json").read_text()) for folder in (run, Path("again")))
    assert verdicts_in(again) == verdicts_in(stored)
    assert keys_in(again) >= keys_in(stored)


@pytest.mark.parametrize("name", [pytest.param(name, marks=NEEDS.get(name, ())) for name in RUNS])
def test_a_stored_bench_file_and_scenario_run(cli, name):
    assert cli("run", FORMATS / name / "scenario.toml", "--bench", FORMATS / name / "bench.toml").code == 0


@pytest.mark.unix("its hooks")
def test_a_stored_run_that_was_left_unfinished_is_resumed(cli):
    shutil.copytree(FORMATS / "1-hooks", "sample")
    assert cli("run", "--resume", "sample/run").code == 1
    report = json.loads(Path("sample/run/report.json").read_text())
    assert (report["counts"], report["hook_calls"]) == ({"fail": 2}, 6)


def test_stored_bench_files_keep_their_meaning():
    assert load_bench(SAMPLES / "bench.toml").timing.ack_within == 20_000_000
    assert load_bench(FORMATS / "1-tables" / "bench.toml").device.max_sendings == 3
    assert load_bench(FORMATS / "1-rmap" / "bench.toml").rmap.scratch.start == 0xA000_0000
    assert load_bench(FORMATS / "1-rmap" / "hdl.toml").link.simulator.run[:3] == ("ghdl", "-r", "tb")


def test_a_stored_list_of_states_is_judged(cli):
    assert cli("replay", SAMPLES / "states.jsonl", "--formula", "EF(snd & gm)").code == 0


def test_a_stored_kripke_structure_is_verified(cli):
    assert cli("verify", SAMPLES / "kripke.json").code == 0


@pytest.mark.parametrize("name", ["capture.txt", "capture.pcapng"])
def test_a_stored_capture_imports(cli, name):
    assert cli("import", SAMPLES / name, "--out", "trace.jsonl").code == 0
    assert "ack, id" in cli("show", "trace.jsonl").out
