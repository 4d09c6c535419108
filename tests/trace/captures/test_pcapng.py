import gzip
import json
import shlex
import struct
import subprocess
from pathlib import Path

import pytest

from stptester.errors import InputError
from stptester.records import NO_CLOCK_NS, Record
from stptester.settings import LinkSettings
from stptester.stpiss.settings import Bench
from stptester.trace.captures import traffic as captured_traffic
from tests.trace.captures.samples import (
    block,
    flags,
    interface,
    packet,
    pcap,
    read_traffic,
    section,
    statistics,
)
from tests.trace.traffic import ACK, MESSAGE, RECORDS, UTC_NS, write_trace

HEAD = section() + interface()
ROUTED = Bench(LinkSettings(path=(3,), strip=1))


def traffic_in(path, bench=None):
    *_, records = read_traffic(path, bench)
    return [(r.t, r.dir, bytes.fromhex(r.bytes), r.eep) for r in records if r.event == "log"]


@pytest.fixture
def read(tmp_path):
    def read(data, bench=None):
        (tmp_path / "c.pcapng").write_bytes(data)
        return traffic_in(tmp_path / "c.pcapng", bench)

    return read


@pytest.mark.needs("tshark")
def test_the_printed_tshark_command_decodes_the_export(cli):
    done = cli("export", write_trace(Path("t.jsonl")), "--out", "my run.pcapng")
    columns = ["time_epoch", "packet_flags_direction", "packet_flags_symbol_error", "comment"]
    fields = [f"-eframe.{column}" for column in columns] + ["-estpiss.packet_id", "-e_ws.col.Info"]
    command = [*shlex.split(done.out.splitlines()[-1]), "-Tfields", *fields]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = [line.replace("True", "1").replace("False", "0").split("\t") for line in shown.splitlines()]
    assert [int(row[0].replace(".", "")) - UTC_NS for row in rows] == [1_000_001, 4_000_003, 5e6, 6e6]
    assert [(int(row[1], 0), row[2]) for row in rows] == [(2, "0"), (1, "0"), (2, "1"), (2, "1")]
    assert rows[0][3:] == ["packet 1: tester snd um", "3", "urgent, guaranteed, id 3, 40 bytes"]
    assert rows[2][3].startswith("EEP")


def test_an_export_reads_back_and_is_not_stripped_again(cli):
    cli("export", write_trace(Path("t.jsonl"), bench=ROUTED), "--out", "c.pcapng")
    on_link = [r for r in RECORDS if r.bytes is not None and r.dir != "inside"]
    expected = [(r.t - 1_000_001, r.dir, bytes.fromhex(r.bytes), r.eep) for r in on_link]
    assert traffic_in("c.pcapng", ROUTED) == expected
    assert read_traffic("c.pcapng")[1].utc == "2026-01-05T10:15:00.124456790Z"


@pytest.mark.parametrize("utc", ["", "noon", "0001-01-01T00:00:00+01:00", "9999-01-01T00:00:00Z"])
def test_without_a_usable_anchor_times_count_from_1970(cli, utc):
    cli("export", write_trace(Path("t.jsonl"), utc=utc), "--out", "c.pcapng")
    capture, traffic, _ = read_traffic("c.pcapng")
    assert (capture.end_ns, traffic.utc) == (90_000_000, "")


def test_a_trace_that_only_lists_states_is_exported(cli):
    states = [{"event": "state", "t": 5, "bytes": data} for data in (MESSAGE.hex(" "), "zz", 7, ACK.hex())]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, [{"event": "start", "format": 1}, *states])))
    done = cli("export", "t.jsonl", "--out", "c.pcapng")
    assert traffic_in("c.pcapng") == [(0, "out", MESSAGE, False), (0, "in", ACK, False)]
    assert "not hex: 1" in done.err
    assert "breaks off" in done.err


def test_export_warns_that_a_hold_is_lost(cli):
    held = Record("state", 0, 1, ("tester", "snd", "held"), "out", MESSAGE.hex())
    assert "acks look late" in cli("export", write_trace(Path("t.jsonl"), [held]), "--out", "c.pcapng").err


@pytest.mark.parametrize("name", ["c.pcapng", "c.lua"])
def test_export_overwrites_nothing(cli, name):
    Path(name).write_text("mine")
    done = cli("export", write_trace(Path("t.jsonl")), "--out", "c.pcapng")
    assert (done.code, Path(name).read_text()) == (2, "mine")
    assert sorted(path.name for path in Path().iterdir()) == [name, "t.jsonl"]


@pytest.mark.parametrize(
    ("out", "message"),
    [("c.pcapng", "no packets"), ("c.lua", ".pcapng"), ("no/c.pcapng", "cannot be created")],
)
def test_a_failed_export_leaves_nothing(cli, out, message):
    done = cli("export", write_trace(Path("t.jsonl"), RECORDS[-1:]), "--out", out)
    assert (done.code, list(Path().iterdir())) == (2, [Path("t.jsonl")])
    assert message in done.err


def test_interfaces_with_their_own_clocks_are_merged(read):
    data = section() + interface() + interface((9, b"\x8a"), (14, struct.pack("<q", 10)))
    data += interface(link_type=1) + interface((9, b"\x0c"))
    data += packet(12_000_000, MESSAGE) + packet(1536, ACK, on=1) + packet(0, b"ethernet", on=2)
    data += packet(13 * 10**12 + 7000, ACK, on=3) + block(0xBAD, b"vendor")
    data += section(">") + interface(order=">") + packet(14_000_000, MESSAGE, order=">")
    assert [row[:2] for row in read(data)] == [(0, "in"), (5e8, "out"), (1_500_000_007, "in"), (25e8, "out")]


def test_direction_comes_from_the_flags_or_else_the_addresses(read):
    frames = [packet(0, b"\x03" + MESSAGE), packet(1, b"\x01" + ACK), packet(2, b"\x03\xfd" + MESSAGE[1:])]
    frames += [packet(3, b"\x01xy", flags(1 | 1 << 31)), packet(4, b"xy", flags(2), (1, b"eep"))]
    assert [row[1:] for row in read(HEAD + b"".join(frames), ROUTED)] == [
        ("out", MESSAGE, False),
        ("in", ACK, False),
        ("out", b"\xfd" + MESSAGE[1:], False),
        ("in", b"xy", True),
        ("out", b"xy", True),
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HEAD + statistics(), "holds no packets"),
        (pcap((0, 0, ACK), link_type=1), "no interface has a user link type"),
        (pcap((0, 0, ACK))[:-1], "cut short or damaged at byte 24"),
        (gzip.compress(HEAD + packet(0, ACK))[:20], "cut short.*no packet comes before"),
        (gzip.compress(HEAD + packet(0, ACK))[:-8] + bytes(8), "cannot be unpacked"),
        (b"\x28\xb5\x2f\xfd" + bytes(9), "zstd -d"),
        (b"\x04\x22\x4d\x18" + bytes(9), "lz4 -d"),
        (HEAD + struct.pack("<II", 6, 0xFFFFFFF0), "cut short or damaged at byte 48"),
        (section() + interface(link_type=1) + packet(0, ACK), "no interface has a user link type"),
        (HEAD + packet(0, ACK, size=99), "frame 1: only 9 of the packet's 99 bytes"),
        (HEAD + packet(0, ACK, on=1), "frame 1: its interface, 1, is not described"),
        (HEAD + packet(0, ACK)[:-5], "cut short or damaged at byte 48"),
        (HEAD + block(6, bytes(4)) + packet(0, ACK), "cut short or damaged at byte 48"),
        (HEAD + packet(0, ACK) + packet(2**63, ACK), "frame 2: its time is past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_capture_that_would_be_misjudged_is_refused(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


EXCHANGE = [(0, "out", MESSAGE, False), (2_000_000, "in", ACK, False)]


def old_packet(ticks, data, drops=0):
    return block(2, struct.pack("<HH4I", 0, drops, 0, ticks, len(data), len(data)) + data)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "data",
    [
        pcap((5, 999_000, MESSAGE), (6, 1000, ACK)),
        pcap((5, 0, MESSAGE), (5, 2_000_000, ACK), magic=0xA1B23C4D, order=">"),
        HEAD + old_packet(0, MESSAGE) + old_packet(2000, ACK, drops=0xFFFF),
        HEAD + packet(0, MESSAGE, (2, b"x"), (3, b""), (2988, b"\xff")) + packet(2000, ACK, (1, b"\xfc")),
        HEAD + packet(0, MESSAGE, flags(1)) + packet(2000, ACK, flags(2)),
        HEAD + packet(0, MESSAGE, flags(1)) + packet(2000, ACK, flags(1)),
    ],
    ids=["pcap", "nanosecond pcap", "obsolete blocks", "odd options", "reversed flags", "all inbound"],
)
def test_every_form_gives_the_same_traffic(read, data, pack):
    assert read(pack(data)) == EXCHANGE


def test_a_packet_of_unknown_direction_takes_its_ports_or_has_none(read):
    tap = section() + interface() + interface() + packet(0, MESSAGE) + packet(5, b"xyz", on=1)
    assert [row[1] for row in read(tap)] == ["out", "in"]
    assert [row[1] for row in read(HEAD + packet(0, MESSAGE) + packet(5, ACK) + packet(9, b"xyz"))][2] is None


DROPPED = struct.pack("<Q", 3)


@pytest.mark.parametrize(
    "blocks",
    [
        old_packet(9, ACK, drops=3),
        packet(9, ACK, (4, DROPPED)),
        statistics((7, DROPPED)),
        packet(9, ACK, (4, DROPPED)) + statistics((5, DROPPED)) + section() + interface() + statistics(),
    ],
    ids=["obsolete block", "packet", "statistics", "both, in an earlier section"],
)
def test_drops_count_once_in_any_kind_of_block(tmp_path, blocks):
    (tmp_path / "c").write_bytes(HEAD + packet(0, MESSAGE) + blocks)
    first = read_traffic(tmp_path / "c")[2][0]
    assert (first.event, first.note) == ("disturbance", "packets that the recording equipment dropped: 3")


def test_simple_blocks_have_no_clock(tmp_path):
    (tmp_path / "c").write_bytes(
        HEAD + packet(0, MESSAGE) + block(3, struct.pack("<I", len(ACK)) + ACK) + packet(9, ACK)
    )
    _, traffic, records = read_traffic(tmp_path / "c")
    assert (traffic.resolution_ns, records[1].bytes) == (NO_CLOCK_NS, ACK.hex())


def test_a_capture_larger_than_memory_is_sorted_on_the_disk(read, monkeypatch):
    monkeypatch.setattr(captured_traffic, "RUN_BYTES", 100_000)
    ticks = [n * 7919 % 1500 for n in range(1500)]
    rows = read(HEAD + b"".join(packet(tick, MESSAGE + tick.to_bytes(2)) for tick in ticks))
    assert [(row[0], row[2][-2:]) for row in rows] == [(n * 1000, n.to_bytes(2)) for n in range(1500)]
