import io
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from stptester.judge.results import Measurement, TimelineEntry, Verdict
from stptester.report.progress import Progress, SoakProgress
from stptester.report.terminal import MOST_FAILURES_IN_FULL, banner, print_summary
from stptester.report.wording import failure_text, format_entry
from stptester.stpiss.rules import RULES
from stptester.text import escape_unencodable_output
from tests.report.runs import END, HOSTILE, check, hostile_run, run_of, scenario

FOLDER = Path("logs/2026-01-05T101500Z")


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def screen(self):
        return [row.rpartition("\r")[2] for row in self.getvalue().split("\n")]


def summary(capsys, run, **options):
    print_summary(run, FOLDER, **options)
    return capsys.readouterr().out


def test_a_failure_names_rule_packet_times_and_the_next_command():
    assert failure_text(scenario(), FOLDER).split("\n") == [
        "FAIL  receive/ack/urgent    rule ack (published)",
        "      Expected: A correct guaranteed packet is acknowledged within 20 ms.",
        "      Packet 3 was sent at 12.40 ms; no ack had come by 62.40 ms.",
        "        12.40 ms   tester -> device  urgent, guaranteed, id 3, 2048 bytes",
        "        62.40 ms   end of observation",
        f"      stptester show {Path('logs/2026-01-05T101500Z/receive-ack-urgent.jsonl')} --packet 3",
    ]


def test_only_identical_counterexamples_are_merged():
    checks = check(), check(rule="sizes", says="Any size."), check(rule="stop", counterexample=(END,))
    text = failure_text(scenario(checks=checks), FOLDER)
    assert "rules ack (published), sizes (assumed)" in text
    assert "Any size." in text
    assert (text.count("tester -> device"), text.count("end of observation")) == (1, 2)


def test_an_error_gives_its_own_reason_before_a_failed_check():
    text = failure_text(scenario(Verdict.ERROR, reason="The adapter is gone.", checks=(check(),)), FOLDER)
    assert text.startswith("ERROR receive/ack/urgent\n      The adapter is gone.\n")
    assert "FAIL  receive/ack/urgent    rule ack" in text


@pytest.mark.unix("a POSIX shell")
@pytest.mark.parametrize("folder", ["my logs", "it's $(here); *", "-x"])
def test_the_hint_can_be_pasted_into_a_shell(folder):
    _, _, path, *options = shlex.split(failure_text(scenario(), Path(folder)).split("\n")[-1])
    assert Path(path) == Path(folder, "receive-ack-urgent.jsonl")
    assert not path.startswith("-")
    assert options == ["--packet", "3"]


def test_a_step_inside_the_device_is_told_without_its_atoms():
    step = TimelineEntry(0, "urgent, id 3", "inside", atoms=("iut", "disc"), size=20)
    text = failure_text(scenario(checks=(check(counterexample=(step,)),)), FOLDER)
    assert "inside device     urgent, id 3\n" in text


def test_a_console_line_is_told_from_a_packet():
    moment = TimelineEntry(1_500_000, "ok", "in", on_console=True, note="late")
    assert format_entry(moment) == "   1.50 ms   device -> tester  console: ok  [late]"


def test_piped_progress_is_one_plain_uncut_line_for_each_scenario(capsys):
    with Progress(FOLDER, 2) as progress:
        for result in scenario(Verdict.PASS, id="a"), scenario(id="b", reason="why " * 100 + "so"):
            progress.begin(result.id)
            progress.finish(result)
    assert capsys.readouterr().out == f"PASS  a\nFAIL  b    {'why ' * 100}so\n"


def test_a_soak_prints_only_trouble_with_its_trace(capsys):
    with SoakProgress(FOLDER, 60) as progress:
        for verdict in Verdict.PASS, Verdict.SKIPPED, Verdict.FAIL:
            progress.finish(scenario(verdict))
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("FAIL")
    assert line.endswith("receive-ack-urgent.jsonl")


def test_a_piped_soak_prints_its_state_once_a_minute(capsys):
    now = [0]
    progress = SoakProgress(FOLDER, 3600, spent_s=600, clock=lambda: now[0])
    progress.count(scenario(packets=1200))
    for now[0] in range(130):
        progress.tick()
    state = "1,200 packets. 1 scenario: 1 fail. Failures by rule: ack 1."
    state += " The latest: ack in receive-ack-urgent.jsonl"
    assert capsys.readouterr().out.splitlines() == [
        f"0:11:00 elapsed, 0:49:00 left. {state}",
        f"0:12:00 elapsed, 0:48:00 left. {state}",
    ]


def test_a_terminal_has_colour_and_a_live_line_that_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(sys, "stdout", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    with Progress(FOLDER, 2) as progress:
        progress.finish(scenario(Verdict.PASS, id="[red]a"))
        progress.begin("b")
        progress.say("Press the button.")
        assert terminal.screen()[-1] == "[2/2] b  (1 pass)"
    assert terminal.screen() == ["\x1b[32mPASS\x1b[0m  [red]a", "Press the button.", ""]


def test_the_summary_has_every_rule_the_marks_and_the_verdict(capsys):
    run = run_of(
        scenario(), scenario(Verdict.PASS), simulated=True, provisional_layout=True, reason="No ack."
    )
    text = summary(capsys, run)
    rows = [line.split()[:3] for line in text.splitlines()]
    assert all([rule.name, rule.basis] in [row[1:] for row in rows] for rule in RULES.values())
    assert ["WAIVED", "codes", "published"] in rows
    assert failure_text(run.scenarios[0], FOLDER) in text
    assert ["4", "1.00", "ms", "1.50", "ms", "2.40", "ms", "2.50", "ms", "at", "most", "20.00", "ms"] in [
        line.split()[2:] for line in text.splitlines()
    ]
    assert "\nSIMULATED: " in text
    assert "\nPROVISIONAL LAYOUT: " in text
    assert (
        "2 scenarios: 1 pass, 1 fail\nFAIL  Rules that failed: ack. No ack. This run did not judge 22 of"
        in text
    )
    assert f"\nReports: logs{os.sep}" in text


def test_the_banner_has_only_the_marks_that_apply():
    first, second = banner("Unit", "ssdtp://bench", False, "unconfirmed", 0).split("\n")
    assert first.endswith("Unit on ssdtp://bench, seed 0")
    assert second.startswith("PROVISIONAL LAYOUT")


def test_a_time_outside_its_limits_is_pointed_out(capsys):
    early = Measurement("resend period", 2, 20_000_000, 40_000_000, 35_000_000, 45_000_000, outside=1)
    assert "35.00 ms to 45.00 ms  (1 outside)" in summary(capsys, run_of(measurements=(early,)))


def test_many_alike_failures_do_not_hide_another(capsys):
    other = scenario(id="send/stop", checks=(check(rule="stop"),))
    text = summary(capsys, run_of(*[scenario()] * 20, other))
    assert text.count("stptester show") == MOST_FAILURES_IN_FULL
    assert "FAIL  send/stop" in text
    assert f"and {21 - MOST_FAILURES_IN_FULL} more" in text


def test_formulas_take_the_place_of_the_rules(capsys):
    checks = (
        check(Verdict.PASS, rule="", says="", formula="EF ack"),
        check(rule="", says="", formula="AG ack"),
    )
    text = summary(capsys, run_of(scenario(checks=checks)), wrote_reports=False)
    assert "\nPASS  EF ack\nFAIL  AG ack\n" in text
    assert "published" not in text
    assert "report.html" not in text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "ascii"])
def test_foreign_text_stays_text_on_any_pipe(monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), encoding, newline="\n"))
    escape_unencodable_output()
    run = hostile_run()
    print(banner(HOSTILE, HOSTILE, True, HOSTILE, 1))
    with Progress(Path(HOSTILE), None) as progress:
        progress.say(HOSTILE)
        progress.finish(run.scenarios[-1])
    print_summary(run, Path(HOSTILE))
    text = pipe.buffer.getvalue().decode(encoding)
    assert text.replace("\n", "").isprintable()
    assert r"[bold red]{{7*7}}\x1b[2J" in text


def test_a_closed_pipe_does_not_end_the_run_and_nothing_heavy_is_imported():
    program = """
import sys
from pathlib import Path
from stptester.report import files, terminal
from tests.report.runs import run_of, scenario
terminal.print_summary(run_of(scenario()), Path())
print(sorted({"jinja2", "rich"} & set(sys.modules)), file=sys.stderr)
"""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = subprocess.run(
            [sys.executable, "-c", program],
            stdout=pipe,
            stderr=subprocess.PIPE,
            cwd=Path(__file__).parents[2],
        )
    assert (done.returncode, done.stderr.strip()) == (0, b"[]")


def test_what_the_bench_left_out_is_noted_once(capsys):
    notes = ("not tested with another address: needs direct = true",)
    text = summary(capsys, run_of(*(scenario(Verdict.PASS, id=name, omissions=notes) for name in "aab")))
    assert text.count("another address") == 1
    assert "NOTE  Not tested with another address: needs direct = true (2 scenarios).\n" in text


def test_a_step_that_repeats_is_told_once():
    steps = tuple(TimelineEntry(ms * 1_000_000, "read back") for ms in (1, 2, 3))
    text = failure_text(scenario(checks=(check(counterexample=(*steps, END)),)), FOLDER)
    assert "1.00 ms   read back  (3 times, until 3.00 ms)\n        62.40 ms" in text


@pytest.mark.parametrize(
    ("ns", "shown"),
    [
        (0, "0.00"),
        (40, "0.00004"),
        (50_000, "0.05"),
        (52_440, "0.0524"),
        (-4500, "-0.0045"),
        (1_234_567, "1.235"),
    ],
)
def test_a_short_time_keeps_its_digits(ns, shown):
    assert format_entry(TimelineEntry(ns, "x")).split() == [shown, "ms", "x"]
