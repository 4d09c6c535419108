import re
import struct
from pathlib import Path

import pytest

from stptester.stpiss.wire.packet import Kind, Packet
from stptester.trace.reader.traces import read_trace
from tests.trace.captures.samples import interface, log, packet, section, statistics
from tests.trace.traffic import ACK, CODEC, MESSAGE

PLAIN = CODEC.encode(Packet(Kind.GENERAL, 0x20, 0x40, 1, 9, False, b"telemetry"))
PASS, FAIL, BAD_INPUT, INCONCLUSIVE = 0, 1, 2, 4


@pytest.fixture
def imported(cli):
    def imported(data, *options):
        Path("capture").write_bytes(data)
        return cli("import", "capture", "--out", "t.jsonl", *options)

    return imported


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ([(0, "out", MESSAGE), (2, "in", ACK), (500, "in", PLAIN)], PASS),
        ([(0, "out", MESSAGE), (500, "in", PLAIN)], FAIL),
        ([(0, "out", MESSAGE), (100, "in", ACK), (500, "in", PLAIN)], FAIL),
        ([(0, "out", MESSAGE), (5, "in", PLAIN)], INCONCLUSIVE),
        ([(0, "out", MESSAGE), (500, "out", MESSAGE)], INCONCLUSIVE),
    ],
    ids=["acked", "never acked", "acked late", "too short", "one direction"],
)
def test_a_text_log_is_judged(cli, imported, rows, code):
    assert imported(log(*rows)).code == 0
    assert cli("replay", "t.jsonl").code == code


def test_a_capture_that_dropped_packets_convicts_nobody(cli, imported):
    frames = packet(0, MESSAGE) + packet(500_000, PLAIN) + statistics((5, struct.pack("<Q", 1)))
    assert "dropped: 1" in imported(section() + interface() + frames).err
    assert cli("replay", "t.jsonl").code == INCONCLUSIVE


def test_the_devices_answers_alone_gets_no_checks(imported):
    assert "nothing can be judged" in imported(log((0, "in", ACK))).err
    assert read_trace(Path("t.jsonl")).start.scenario.checks == ()


def test_a_log_from_the_devices_side_needs_swapping(imported):
    data = log((0, "rx", MESSAGE), (2, "tx", ACK))
    assert "--swap-directions" in imported(data).err
    assert imported(data, "--swap-directions").code == 0
    assert [state.dir for state in read_trace(Path("t.jsonl")).states([0, 1])] == ["out", "in"]


def test_the_bench_is_applied_and_kept(imported):
    Path("bench.toml").write_text("[link]\npath = [3]\n")
    imported(log((0, "out", b"\x03" + MESSAGE)), "--bench", "bench.toml")
    trace = read_trace(Path("t.jsonl"))
    assert (trace.start.bench.link.path, trace.states([0])[0].bytes) == ((3,), MESSAGE.hex())


@pytest.mark.parametrize("data", [b"", b"0 out 40\n1 in zz", b"\xff\xfe", section()[:-1]])
def test_bad_input_leaves_nothing_behind(imported, data):
    done = imported(data)
    assert (done.code, list(Path().iterdir())) == (BAD_INPUT, [Path("capture")])
    assert done.err.startswith("error: capture")


def test_no_file_is_overwritten(imported):
    Path("t.jsonl").write_text("mine")
    assert imported(log((0, "out", MESSAGE))).code == BAD_INPUT
    assert Path("t.jsonl").read_text() == "mine"


def test_the_examples_in_the_manual_are_read(cli, imported):
    page = (Path(__file__).parents[3] / "docs/reference/traces.md").read_text(encoding="utf-8")
    assert "packets: 2" in imported(re.search(r"```\n(# a general.*?)```", page, re.S)[1].encode()).out
    Path("least.jsonl").write_text(re.search(r"```json\n(.*?)```", page, re.S)[1])
    assert cli("replay", "least.jsonl", "--formula", "EF snd").code == PASS


@pytest.mark.parametrize(("link", "code"), [("sim://", PASS), ("sim://?defect=ack-wrong-id", FAIL)])
def test_a_run_keeps_its_verdict_through_export_and_import(cli, link, code):
    assert cli("run", "receive/ack/general", "--link", link, "--out", "run").code == code
    assert cli("export", min(Path("run").glob("*.jsonl")), "--out", "c.pcapng").code == 0
    assert cli("import", "c.pcapng", "--out", "t.jsonl").code == 0
    assert cli("replay", "t.jsonl").code == code
