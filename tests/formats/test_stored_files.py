"""What users stored with a release opens in every later one. The samples are never regenerated."""

import json
from pathlib import Path

import pytest

from stptester.bench.bench_file import load_bench

SAMPLES = Path(__file__).parent / "1"


def keys_in(value, prefix=""):
    if isinstance(value, dict):
        return {
            key for name, each in value.items() for key in {prefix + name} | keys_in(each, f"{prefix}{name}.")
        }
    return {key for each in value for key in keys_in(each, prefix)} if isinstance(value, list) else set()


def verdicts_in(report):
    return [(each["id"], [check["verdict"] for check in each["checks"]]) for each in report["scenarios"]]


@pytest.mark.parametrize("options", [[], ["--bench", SAMPLES / "bench.toml"]])
def test_a_stored_run_replays_to_its_report(cli, options):
    assert cli("replay", SAMPLES / "run", "--out", "again", *options).code == 1
    stored, again = (
        json.loads((folder / "report.json").read_text()) for folder in (SAMPLES / "run", Path("again"))
    )
    assert verdicts_in(again) == verdicts_in(stored)
    assert keys_in(again) >= keys_in(stored)


def test_a_stored_bench_file_and_scenario_run(cli):
    assert load_bench(SAMPLES / "bench.toml").timing.ack_within == 20_000_000
    assert cli("run", SAMPLES / "scenario.toml", "--bench", SAMPLES / "bench.toml").code == 0


def test_a_stored_list_of_states_is_judged(cli):
    assert cli("replay", SAMPLES / "states.jsonl", "--formula", "EF(snd & gm)").code == 0


def test_a_stored_kripke_structure_is_verified(cli):
    assert cli("verify", SAMPLES / "kripke.json").code == 0


@pytest.mark.parametrize("name", ["capture.txt", "capture.pcapng"])
def test_a_stored_capture_imports(cli, name):
    assert cli("import", SAMPLES / name, "--out", "trace.jsonl").code == 0
    assert "ack, id" in cli("show", "trace.jsonl").out
