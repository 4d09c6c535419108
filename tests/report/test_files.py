import errno
import json
import os
import re
from pathlib import Path

import pytest

from stptester.errors import BenchError, InputError
from stptester.judge.results import Verdict
from stptester.report.earlier import read_report
from stptester.report.files import new_run_folder, write_reports
from tests.report.runs import HOSTILE, hostile_run, run_of, scenario


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_report_json_is_the_record_without_the_drawings(tmp_path):
    write_reports(run_of(scenario()), tmp_path)
    assert set(contents(tmp_path)) == {"report.json", "report.html", "junit.xml"}
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert (report["format"], report["verdict"], report["counts"]) == (1, "fail", {"fail": 1})
    assert {"rule", "verdict", "formula", "reason"} <= set(report["scenarios"][0]["checks"][0])
    assert {"rule", "basis", "verdict", "reason"} <= set(report["rules"][0])
    assert not {"timeline", "structure"} & set(report["scenarios"][0])
    assert read_report(tmp_path) == run_of(scenario(timeline=(), structure=None))


def test_the_manual_names_every_key_of_report_json(tmp_path):
    write_reports(run_of(scenario()), tmp_path)
    keys = set(re.findall(r'"(\w+)":', (tmp_path / "report.json").read_text()))
    manual = (Path(__file__).parents[2] / "docs/reference/reports.md").read_text(encoding="utf-8")
    assert keys - set(re.findall(r"`(\w+)`", manual)) == set()


def test_report_json_keeps_foreign_text_exactly(tmp_path):
    write_reports(hostile_run(), tmp_path)
    assert json.loads((tmp_path / "report.json").read_bytes())["unit"] == HOSTILE


def test_a_full_disk_leaves_the_earlier_reports_whole(tmp_path, monkeypatch):
    write_reports(run_of(scenario(Verdict.PASS)), tmp_path)
    before = contents(tmp_path)
    write_bytes = Path.write_bytes

    def fill_up(path, data):
        if "json" not in path.name:
            return write_bytes(path, data)
        write_bytes(path, data[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(BenchError, match="No space left"):
        patch.setattr(Path, "write_bytes", fill_up)
        write_reports(run_of(scenario()), tmp_path)
    assert contents(tmp_path) == before
    write_reports(run_of(scenario()), tmp_path)
    assert all(data != before[name] for name, data in contents(tmp_path).items())


def test_runs_in_the_same_second_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = {new_run_folder(None) for _ in range(4)}
    assert len(folders) == 4
    for folder in folders:
        assert folder.is_dir()
        assert re.fullmatch(r"logs/\d{4}-\d\d-\d\dT\d{6}Z(-\d)?", folder.as_posix())


def test_a_given_folder_may_be_new_or_hold_other_files(tmp_path):
    assert new_run_folder(tmp_path / "a/b").is_dir()
    (tmp_path / "bench.toml").touch()
    assert new_run_folder(tmp_path) == tmp_path


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "report.json", "Report.HTML", "junit.xml"])
def test_an_earlier_run_is_never_overwritten(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=f"earlier run .{name}"):
        new_run_folder(tmp_path)


@pytest.mark.parametrize("out", ["file", "file/below"])
def test_a_file_in_the_folders_place_is_named(tmp_path, out):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be used as the run's folder"):
        new_run_folder(tmp_path / out)


def test_a_run_keeps_its_bench_file_and_overwrites_no_other(run):
    Path("out1").mkdir()
    Path("out1/bench.toml").write_text("mine")
    done = run("receive/ack/urgent", bench='# Ours\ntiming.ack_within = "25 ms"\n')
    assert Path("out1/bench.toml").read_text() == "mine"
    assert Path("out1/bench-2.toml").read_bytes() == Path("bench.toml").read_bytes()
    assert "25" in done.report["settings"]["timing.ack_within"]
    assert "timing.tolerance" in done.report["settings"]
