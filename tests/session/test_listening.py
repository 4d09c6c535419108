import gc
import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

import spwlink
from spwlink import ControlCode, Packet
from stptester.cli import listen
from tests.bench.rigs import RIG, Tapped, plug_in, served, write_bench
from tests.spwlink.far_ends import MS, PATIENCE_S, Recorder

TELEMETRY = "[device]\nbackground_applications = [7]\n"
ACK = bytes.fromhex("20fc40600100016acc")


def events(path="t.jsonl"):
    return [json.loads(line)["event"] for line in Path(path).read_text().splitlines()]


def test_it_sends_nothing_and_leaves_the_console_closed(cli, monkeypatch):
    device = plug_in(monkeypatch, Tapped(TELEMETRY, "telemetry"))
    bench = write_bench(TELEMETRY + 'console = "no-such-port"')
    finished = cli("listen", "--bench", bench, "--link", RIG, "--count", 9)
    assert (finished.code, device.items) == (0, [])
    assert finished.out.count("device -> tester  general") == 9
    assert finished.out.count(" 20fc40") == 9


def test_other_commands_read_its_trace(cli):
    bench = write_bench(TELEMETRY)
    assert cli("listen", "--bench", bench, "--link", "sim://?device=telemetry", "--out", "t.jsonl").code == 0
    assert "general, guaranteed" in cli("show", "t.jsonl").out
    assert cli("replay", "t.jsonl", "--formula", "EF (rcv & gm)").code == 0
    assert cli("replay", "t.jsonl", "--formula", "AG !qos_g").code == 1
    assert cli("export", "t.jsonl", "--out", "t.pcapng").code == 0


@pytest.mark.parametrize("limit", [(), ("--count", 5), ("--duration", "100d")])
def test_a_silent_simulation_ends_and_says_why(cli, limit):
    finished = cli("listen", *limit)
    assert finished.code == 0
    assert "sends nothing by itself" in finished.out
    assert events(*Path("logs").glob("*/listen.jsonl")) == ["start", "end"]


def test_a_wrong_layout_is_diagnosed_once_and_still_recorded(cli, monkeypatch):
    plug_in(monkeypatch, Tapped(TELEMETRY + '[layout]\nbyte_order = "little"', "telemetry"))
    finished = cli("listen", "--link", RIG, "--count", 20, "--out", "t.jsonl")
    assert finished.out.count('byte_order = "little"') == 1
    assert events().count("state") == 20


def test_any_item_is_shown_and_a_wrong_strip_is_told(cli, monkeypatch):
    items = Packet(b"\x06" + ACK), Packet(b""), Packet(ACK[:5], True), ControlCode(5), Packet(bytes(9000))
    plug_in(monkeypatch, Recorder(plan=[(MS, item) for item in items]))
    out = cli("listen", "--link", RIG, "--duration", "5 ms").out
    for expected in ("strip = 1", "0 bytes", "ended by EEP", "control code 0x05", "the trace has the rest"):
        assert expected in out
    assert "5.00 ms   end of observation" in out


@pytest.mark.parametrize(
    "bad",
    [("--duration", "5"), ("--duration", "0s"), ("--count", 0), ("--out", "no/t.jsonl"), ("--out", "t.gz")],
)
def test_bad_usage_leaves_nothing(cli, bad):
    assert cli("listen", *bad).code == 2
    assert not list(Path().iterdir())


def test_an_earlier_trace_is_kept(cli):
    Path("t.jsonl").write_text("mine")
    assert cli("listen", "--out", "t.jsonl").code == 2
    assert Path("t.jsonl").read_text() == "mine"


def test_memory_does_not_grow(cli, monkeypatch):
    said, blocks = count(), []

    def weigh(lines, stop):
        if next(said) in (500, 3000):
            gc.collect()
            blocks.append(sys.getallocatedblocks())

    monkeypatch.setattr(listen, "_say", weigh)
    cli("listen", "--bench", write_bench(TELEMETRY), "--link", "sim://?device=telemetry", "--count", 3000)
    early, late = blocks
    assert late - early < 250


@contextmanager
def listening(url, *options):
    """A process that has heard its first packet."""
    command = [sys.executable, "-m", "stptester", "listen", "--link", url, "--out", "t.jsonl", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("device -> tester" in line for line in process.stdout)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("number", "options", "code"), [(signal.SIGINT, (), 0), (signal.SIGTERM, ("--duration", "1h"), 130)]
)
@pytest.mark.unix("signals to another process")
def test_a_signal_ends_the_trace_properly(cli, number, options, code):
    with served(Tapped(TELEMETRY, "telemetry")) as server, listening(server.link_url, *options) as process:
        process.send_signal(number)
        assert process.wait(PATIENCE_S) == code
    assert events()[-1] == "end"


def test_a_reader_that_leaves_ends_the_trace_properly(cli):
    with served(Tapped(TELEMETRY, "telemetry")) as server, listening(server.link_url) as process:
        process.stdout.close()
        assert (process.wait(PATIENCE_S), process.stderr.read()) == (0, "")
    assert events()[-1] == "end"


def test_a_lost_link_is_a_bench_error_and_the_trace_is_kept(cli):
    with served(Tapped(TELEMETRY, "telemetry")) as server, listening(server.link_url) as process:
        with spwlink.open_link(server.link_url):  # The server drops its old client for a new one.
            _, errors = process.communicate(timeout=PATIENCE_S)
        assert (process.returncode, "the link was lost" in errors) == (3, True)
    assert events()[-1] == "error"
    assert "device -> tester" in cli("show", "t.jsonl").out
