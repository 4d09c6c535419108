"""`explore` and `shrink` as a user meets them."""

import json
import tomllib
from pathlib import Path

import pytest

from stptester.session import reproduction
from stptester.stpiss.node.console import Control, Reply
from tests.bench import rigs
from tests.rmap.rigs import START, Moody, Witness, bench_text, plug_in
from tests.session.test_hooks import calls, hooks


def found(path):
    return tomllib.loads(Path(path).read_text())


def failed_trace(done):
    return next(done.folder / each["trace"] for each in done.report["scenarios"] if each["verdict"] == "fail")


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        (("--link", "sim://?defect=no-resend"), "resend"),
        (("--protocol", "rmap", "--link", "sim://?defect=id-low-byte"), "reply-echo"),
    ],
)
def test_a_failure_becomes_a_short_file_that_fails_the_device_and_passes_a_good_one(cli, options, rule):
    done = cli("explore", *options, "--seed", 5, "--fail-fast", "--out", "o")
    assert (done.code, "confirmed twice" in done.out) == (1, True)
    (file,) = Path("o/found").iterdir()
    assert (file.stem, len(found(file)["steps"]) <= 2) == (rule, True)
    assert cli("run", file, *options).code == 1
    assert cli("run", file, *options[:-2]).code == 0


def test_a_good_device_passes_and_the_report_says_what_was_covered(cli):
    done = cli("explore", "--link", "sim://?observe=link", "--packets", 1500, "--out", "o")
    report = json.loads(Path("o/report.json").read_text())
    packets = [each["packets"] for each in report["scenarios"]]
    assert (done.code, sum(packets[:-1]) < 1500 <= sum(packets), Path("o/found").exists()) == (0, True, False)
    assert "hold" in report["fields"]["Not possible on this bench"]
    triples = report["fields"]["Triples of events"]
    seen, total = (int(each.replace(",", "")) for each in triples.split(" of "))
    listing = Path("o/coverage.txt").read_text().partition(f"Triples of events: {triples}. Not reached:\n")[2]
    assert (seen > 0, len(listing.splitlines())) == (True, total - seen)


def test_it_keeps_to_scratch_and_allow_and_puts_scratch_back(cli, monkeypatch):
    text = bench_text("wrong_key = 9\nwrong_address = 0x42\nforbidden = 0x100\ndepth = 3")
    target = plug_in(monkeypatch, Witness(text))
    beyond = target.firmware.memory.read(START, target.size + 64)
    assert cli("explore", "--bench", "truth.toml", "--packets", 3000, "--seed", 1).code == 0
    assert target.firmware.memory.read(START, target.size + 64) == beyond
    assert {packet[:2] for packet in target.packets} <= {b"\xfe", b"\xfe\x01"}


def test_what_the_console_does_not_support_is_drawn_no_more(cli, monkeypatch):
    class NoFlush(rigs.Tapped):
        def _obey(self, line, now_ns):
            return Reply("unsupported") if line is Control.FLUSH else super()._obey(line, now_ns)

    rigs.plug_in(monkeypatch, NoFlush())
    done = cli("explore", "--link", "sim://?observe=console", "--packets", 12000, "--out", "o")
    report = json.loads(Path("o/report.json").read_text())
    assert (done.code, report["counts"]["skipped"]) == (0, 1)
    assert report["fields"]["Not possible on this bench"] == "flush"


@pytest.mark.needs("ghdl")
def test_a_protocol_with_nothing_to_draw_is_refused(cli):
    done = cli("explore", "--bench", Path(__file__).parents[1] / "formats/1-spacewire/bench.toml")
    assert (done.code, "explore cannot draw scenarios for" in done.err) == (2, True)


def test_a_check_that_is_no_invariant_is_not_shrunk_until_a_good_device_fails_it(run, cli):
    Path("mine.toml").write_text(
        'steps = [{ send = "urgent" }, { request = "general", size = 9, ignore = "all" }]\n'
        'check = [{ formula = "AG(wait -> AF status_expired)" }]'
    )
    trace = failed_trace(run("mine.toml", "--link", "sim://?defect=silent-expiry"))
    assert cli("shrink", trace).code == 0
    assert found("repro.toml")["steps"] == [{"request": "general", "ignore": "all"}]
    assert "never overwritten" in cli("shrink", trace).err


@pytest.fixture
def hanging(run, monkeypatch):
    """A real target that hangs at its seventh RMW since it was switched on, and the trace of that."""
    text = bench_text() + hooks("power_cycle")
    target, rmws = plug_in(monkeypatch, Moody(text)), []

    def mood(command):
        cycles = len(calls())
        rmws.extend([cycles] if command.operation == "rmw" else [])
        return "lose" if rmws.count(cycles) >= 7 else 0

    target.mood = mood
    Path("mine.toml").write_text(
        'protocol = "rmap"\nsteps = [{ command = ["write", "rmw"] }, { command = "read" }]\n'
        'check = [{ like = "in-time" }]'
    )
    return target, failed_trace(run("mine.toml", "--repeat", 7, bench=text))


def test_a_hang_that_needs_earlier_rounds_is_shrunk_with_a_power_cycle_before_each_trial(hanging, cli):
    target, trace = hanging
    assert "name the bench" in cli("shrink", trace).err
    assert cli("shrink", trace, "--bench", "bench.toml").code == 0
    assert found("repro.toml")["steps"] == [{"command": "rmw", "count": 7}]
    assert target.scratch() == target.at_first


def test_a_failure_that_does_not_repeat_is_said_not_to(hanging, cli):
    target, trace = hanging
    target.mood = lambda _: 0
    done = cli("shrink", trace, "--bench", "bench.toml")
    assert (
        done.code,
        "in 0 of 2 tries" in done.out,
        "does not repeat" in Path("repro.toml").read_text(),
    ) == (4, True, True)


def test_ctrl_c_and_the_budget_keep_the_best_so_far(run, cli, monkeypatch):
    trace = failed_trace(run("after/fault", "--link", "sim://?defect=no-resend"))
    assert "--budget was used up" in cli("shrink", trace, "--budget", "0s", "--out", "whole.toml").out
    play = reproduction.run_scenario

    def interrupting(session, scenario, plan):
        if len(scenario.steps) == 1 and (result := play(session, scenario, plan)).verdict == "fail":
            session.stop.set()
            return result
        return play(session, scenario, plan)

    monkeypatch.setattr(reproduction, "run_scenario", interrupting)
    assert cli("shrink", trace).code == 130
    assert [len(found(name)["steps"]) for name in ("whole.toml", "repro.toml")] == [2, 1]


def test_a_trace_with_no_failure_or_no_steps_is_refused(run, cli):
    passed = run("receive/ack/urgent")
    assert "nothing to shrink" in cli("shrink", next(passed.folder.glob("*.jsonl"))).err
    older = Path(__file__).parents[1] / "formats/1/run/002-send-resend-command.jsonl"
    assert "holds no steps" in cli("shrink", older).err
