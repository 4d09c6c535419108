"""`stptester.connect`, as a script uses it."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import stptester
from spwlink import LinkLostError, Packet, Text
from spwlink.loopback import LoopbackLink
from stptester.bench.bench_file import load_bench
from stptester.bench.simulation import build_device
from stptester.trace.reader.traces import read_trace
from tests.bench.rigs import RIG, Tapped, plug_in, served, write_bench
from tests.step_stub import STUB, stub

ROOT = Path(__file__).parents[2]
SCRATCH = 0xA000_0000


@pytest.fixture(autouse=True)
def in_an_empty_folder(cli):
    """The `cli` fixture changes into one."""


def records_of(unit):
    return [record for path in sorted(unit.folder.glob("*.jsonl")) for record in read_trace(path).records()]


def sent_by(unit):
    """All but the probes."""
    return [
        each for each in records_of(unit) if each.dir == "out" and each.bytes and "probe" not in each.atoms
    ]


def replayed(cli, unit):
    cli("replay", unit.folder, "--out", "again")
    return json.loads(Path("again/report.json").read_text())["verdict"]


def test_a_call_sends_what_it_says_and_is_judged(cli):
    with stptester.connect(out="run") as unit:
        sent = unit.send("urgent", payload=b"\x01\x02")
        assert sent.acked and 0 < sent.ack_ns < 20_000_000
    (record,) = sent_by(unit)
    assert "0102" in record.bytes
    assert unit.verdict == replayed(cli, unit) == "pass"
    assert {"report.html", "report.json", "junit.xml"} <= {path.name for path in Path("run").iterdir()}
    assert unit.result.rules["ack"] == "pass"


def test_a_missing_ack_is_a_value_and_fails_the_unit(cli):
    with stptester.connect(link="sim://?defect=no-ack") as unit:
        sent = unit.send("general")
        assert (sent.acked, sent.ack_ns) == (False, None)
        unit.check("EF snd")
    assert unit.verdict == replayed(cli, unit) == "fail"


def test_a_dead_unit_is_a_bench_error():
    with stptester.connect(link="sim://?defect=never-ack&observe=link") as unit:
        assert not unit.send("general").acked
    assert unit.verdict == "error"


def test_receive_gives_each_message_once():
    with stptester.connect() as unit:
        unit.request("urgent", size=3, ignore=1)
        unit.request("general", guaranteed=False, size=5)
        first, second, third = (unit.receive(timeout) for timeout in ("2s", 0.5, "10 ms"))
    assert (first.kind, first.guaranteed, len(first.payload)) == ("urgent", True, 3)
    assert (second.kind, second.guaranteed, len(second.payload)) == ("general", False, 5)
    assert (third, unit.verdict) == (None, "pass")


@pytest.mark.parametrize("stated", ["", 'driven_by = "echo"'])
def test_a_unit_may_answer_with_messages_of_its_own(monkeypatch, cli, stated):
    plug_in(monkeypatch, Tapped('[device]\ndriven_by = "echo"', view="link"))
    with stptester.connect(write_bench(f'[link]\nurl = "{RIG}"\n[device]\n{stated}')) as unit:
        unit.send("general", payload=b"ping")
        assert unit.receive().payload == b"ping"
    assert unit.verdict == replayed(cli, unit) == "pass"


def test_a_check_judges_what_came_before_it(cli):
    with stptester.connect() as unit:
        unit.send("general")
        unit.check("AG !faulty")
        unit.send("general", fault="crc-last")
        unit.check(like="faulty-not-acked")
    assert unit.verdict == replayed(cli, unit) == "pass"


def test_a_false_check_raises_and_stays_failed(cli):
    with stptester.connect() as unit:
        with pytest.raises(AssertionError, match="EF um"):
            unit.check("EF um & true")
        unit.send("urgent")
    assert unit.verdict == replayed(cli, unit) == "fail"


def test_a_script_that_breaks_does_not_pass_and_its_hold_is_undone(monkeypatch, cli):
    device = plug_in(monkeypatch, Tapped())
    with pytest.raises(ZeroDivisionError), stptester.connect() as unit:
        unit.send("general")
        unit.console("hold")
        raise ZeroDivisionError
    typed = [item.data for item in device.items if isinstance(item, Text)]
    assert set(typed[typed.index(b"hold\n") + 1 :]) == {b"release\n"}
    assert unit.verdict == replayed(cli, unit) == "inconclusive"


def test_what_the_bench_does_not_allow_is_not_sent(monkeypatch):
    device = plug_in(monkeypatch, Tapped(view="link"))
    with stptester.connect(link=RIG) as unit:
        before = len(device.items)
        with pytest.raises(stptester.Unsupported, match='"commands"'):
            unit.send("command")
        with pytest.raises(ValueError, match="did you mean 'general'"):
            unit.send("genral")
        assert len(device.items) == before
        assert unit.send("general").acked
    assert unit.verdict == "pass"
    with pytest.raises(RuntimeError, match="closed"):
        unit.send("general")


def test_after_a_lost_link_the_next_call_opens_it_again(monkeypatch):
    def unplugged(*_):
        raise LinkLostError("unplugged")

    with stptester.connect() as unit:
        with monkeypatch.context() as patch, pytest.raises(stptester.BenchError, match="unplugged"):
            patch.setattr(LoopbackLink, "send", unplugged)
            unit.send("general")
        assert unit.send("general").acked
    assert (unit.verdict, unit.result.scenarios) == ("error", {"script": "error"})


def test_a_real_link_is_served_while_the_script_sleeps():
    text = '[device]\nbackground_applications = [7]\n[timing]\nack_within = "200ms"\n'
    device = Tapped(text, device="telemetry", view="link")
    with served(device) as server, stptester.connect(write_bench(text), link=server.link_url) as unit:
        before, deadline = len(device.items), time.monotonic() + 30
        while len(device.items) < before + 5 and time.monotonic() < deadline:
            time.sleep(0.05)
        acks = [item for item in device.items[before:] if isinstance(item, Packet)]
        assert len(acks) >= 5
        assert unit.receive(0).application == 7
    assert sum(each.dir == "in" and "background" in each.atoms for each in records_of(unit)) >= 5


def test_a_read_and_a_write_are_one_command_each_and_nothing_is_put_back(cli):
    with stptester.connect(protocol="rmap") as unit:
        unit.write(SCRATCH, b"\x12\x34")
        assert unit.read(SCRATCH, 2) == b"\x12\x34"
    assert len(sent_by(unit)) == 2
    assert unit.verdict == replayed(cli, unit) == "pass"


def test_scenarios_and_steps_in_scratch_leave_the_scripts_own_data(cli):
    with stptester.connect(protocol="rmap") as unit:
        unit.write(SCRATCH + 32, b"mine")
        result = unit.run("rmap/write/data")
        assert (result.verdict, {each[:15] for each in result.scenarios}) == ("pass", {"rmap/write/data"})
        assert unit.read(SCRATCH + 32, 4) == b"mine"
        unit.sweep()
        assert unit.read(SCRATCH + 32, 4) == b"mine"
        unit.write(SCRATCH + 32, b"ours")
    assert b"ours".hex() in sent_by(unit)[-1].bytes
    assert unit.verdict == replayed(cli, unit) == "pass"


def test_a_script_may_poll_past_the_limit_of_a_scenario(monkeypatch):
    monkeypatch.setattr("stptester.station.traffic_limits.MAX_ARRIVALS", 10)
    with stptester.connect(protocol="rmap") as unit:
        assert len({unit.read(SCRATCH, 4) for _ in range(30)}) == 1
    assert unit.verdict == "pass"


def test_a_failed_scenario_fails_the_whole():
    with stptester.connect(protocol="rmap", link="sim://?defect=any-key") as unit:
        result = unit.run("rmap/key")
    assert (result.verdict, result.exit_code, result.rules["key"]) == ("fail", 1, "fail")
    assert result.reason.startswith("Rules that failed: key.")
    assert unit.verdict == "fail"


REGISTERS = f"""
protocol = "rmap"
[link]
url = "{RIG}"
[rmap]
readable = [{{ start = {SCRATCH}, bytes = 8 }}, {{ start = 0x10, bytes = 8 }}]
writable = [{{ start = {SCRATCH}, bytes = 4 }}]
"""


@pytest.fixture
def target(monkeypatch):
    """The simulated one, behind a bench file that names no scratch."""
    return plug_in(monkeypatch, build_device(load_bench(None, None, "rmap"), "ordinary", None, "link"))


def test_registers_need_no_scratch_and_are_guarded(target, cli):
    with stptester.connect(write_bench(REGISTERS)) as unit:
        unit.write(SCRATCH, "1234 5678")
        assert unit.read(SCRATCH, length=4) == b"\x12\x34\x56\x78"
        for forbidden in (
            lambda: unit.write(SCRATCH + 4, b"\0"),
            lambda: unit.read(SCRATCH + 8, 1),
            lambda: unit.command("read"),
            lambda: unit.run("rmap/key"),
        ):
            with pytest.raises(stptester.Unsupported):
                forbidden()
    assert sum(each.dir == "out" for each in records_of(unit)) == 2
    assert unit.verdict == replayed(cli, unit) == "pass"


def test_a_refusal_raises_with_its_status_and_silence_raises_too(target, monkeypatch):
    with stptester.connect(write_bench(REGISTERS)) as unit:
        with pytest.raises(stptester.Refused, match="read at 0x00000010") as refused:
            unit.read(0x10, 4)
        assert refused.value.status == 10
        with monkeypatch.context() as patch, pytest.raises(stptester.NoReply):
            patch.setattr(target, "receive", lambda *_: None)
            unit.read(SCRATCH, 4)
        assert len(unit.read(SCRATCH, 4)) == 4
    assert unit.verdict == "fail"


@pytest.mark.parametrize("name", ["stp_iss.py", "rmap.py"])
def test_the_examples_pass_and_import_no_pytest(name):
    command = [sys.executable, "-X", "importtime", ROOT / "examples" / "scripts" / name]
    done = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "Verdict: pass" in done.stdout) == (0, True)
    assert imported & {"pytest", "msgspec"} == {"msgspec"}


@pytest.mark.needs("ruff")
def test_the_stub_for_editors_is_current():
    assert STUB.read_text(encoding="utf-8") == stub(), "run `python -m tests.step_stub`"
