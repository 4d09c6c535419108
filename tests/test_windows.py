"""Where Windows differs. These run on every system, and `make wine` runs them on a Windows Python."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from threading import Event
from unittest.mock import Mock

import pytest

from spwlink import open_link, windows
from stptester.interrupts import interrupt_on_signal, stop_on_signal
from stptester.judge.results import Verdict
from stptester.report.files import write_reports
from stptester.text import command_line
from tests.report.runs import run_of, scenario

TRACE = Path(__file__).parents[1] / "logs" / "example" / "001-receive-ack-urgent.jsonl"
ENDINGS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


@pytest.mark.parametrize(
    ("words", "leaves"),
    [
        (["run", "receive/ack", "--out", "out"], "out/report.json"),
        (["listen", "--out", "heard.jsonl"], "heard.jsonl"),
        (["doctor", "--link", "sim://", "--out", "doctor.txt"], "doctor.txt"),
        (["show", TRACE], "."),
    ],
)
def test_a_closed_pipe_is_no_error(tmp_path, words, leaves):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "stptester", *words], cwd=tmp_path, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert (tmp_path / leaves).exists()


def test_a_report_that_is_held_open_stops_nothing_and_ends_up_current(tmp_path):
    write_reports(run_of(scenario(Verdict.PASS)), tmp_path)
    with (tmp_path / "report.json").open():
        write_reports(run_of(scenario(Verdict.ERROR)), tmp_path, interim=True)
        assert "<error" in (tmp_path / "junit.xml").read_text()
        write_reports(run_of(scenario(Verdict.FAIL)), tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["scenarios"][0]["verdict"] == "fail"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("platform", "line"),
    [("win32", r'show C:\logs\a "my logs" "R&D"'), ("linux", r"show 'C:\logs\a' 'my logs' 'R&D'")],
)
def test_commands_are_quoted_for_the_system(monkeypatch, platform, line):
    monkeypatch.setattr(sys, "platform", platform)
    assert command_line("show", r"C:\logs\a", "my logs", "R&D") == line


@pytest.mark.parametrize("number", ENDINGS)
def test_each_way_to_end_a_program_is_handled(number):
    with stop_on_signal(stop := Event()):
        signal.raise_signal(number)
        assert stop.is_set()
    with pytest.raises(KeyboardInterrupt), interrupt_on_signal():
        signal.raise_signal(number)


def test_opening_a_link_asks_windows_for_a_fine_timer(monkeypatch):
    load = Mock()
    monkeypatch.setattr("ctypes.WinDLL", load, raising=False)
    monkeypatch.setattr(windows, "sys", Mock(platform="win32"))
    windows.sharpen_timer.cache_clear()
    open_link("sim://").close()
    windows.sharpen_timer.cache_clear()
    load.return_value.timeBeginPeriod.assert_called_once_with(1)
