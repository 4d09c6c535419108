"""Recordings as they arrive from the field: what is the recording's fault, and what is the device's."""

import struct
from pathlib import Path

import pytest

from stptester.rmap.wire.codec import encode_command, encode_reply
from stptester.rmap.wire.packet import Command, Reply
from tests.stpiss.observer.test_capture import CLOSING, DISTINCT, OPENING, ack, damaged, message, sent
from tests.trace.captures.samples import block, interface, judged, log, packet, pcap, section

FIELD = Path(__file__).parent / "field"
RMAP = 'protocol = "rmap"\n'
SCRATCH = RMAP + "rmap.scratch = {start = 0x1000, bytes = 256}\n"


def read(ms, id, path=b"", address=0x1000):
    return ms, "out", path + encode_command(Command(0xFE, 0x4C, 0, b"", 0x67, id, address, 4))


def data(ms, id, found=b"abcd"):
    return ms, "in", encode_reply(Reply(0x67, 0x0C, 0, 0xFE, id, 0, len(found), found))


def write(ms, id, stored=b"abcd", address=0x1000):
    return ms, "out", encode_command(Command(0xFE, 0x6C, 0, b"", 0x67, id, address, len(stored), stored))


def written(ms, id, status=0):
    return ms, "in", encode_reply(Reply(0x67, 0x2C, status, 0xFE, id))


def behind(path, row):
    return *row[:2], bytes(path) + row[2]


def cut(row):
    return *row[:2], row[2][:7], "EEP"


def text(rows):
    lines = (log(row[:3]).decode().rstrip() + (" EEP\n" if row[3:] else " EOP\n") for row in sorted(rows))
    return "".join(lines).encode()


def outcome(cli, rows, bench):
    result = judged(cli, text(rows), bench)
    return " ".join([result.verdict, *sorted(result.failed)])


@pytest.mark.parametrize(
    "name",
    [
        "two-targets-by-path",
        "router-port-zero",
        "begins-with-one-under-way",
        "long-write-slow-link",
        "reply-20us-early",
    ],
)
def test_the_recordings_fault_is_not_the_devices(cli, name):
    bench = FIELD / f"{name}.toml"
    result = judged(cli, (FIELD / f"{name}.log").read_bytes(), bench.read_text() if bench.exists() else RMAP)
    assert result.verdict == "pass"


AROUND = [read(0, 1, address=0), data(1, 1), read(5000, 2, address=0), data(5001, 2)]
OTHER = b"\x04"


@pytest.mark.parametrize(
    ("rows", "bench", "expected"),
    [
        # Another node's exchanges.
        ([read(100, 5, OTHER), damaged(data(101, 5))], RMAP, "pass"),
        ([read(100, 5, OTHER), (101, "in", data(0, 5)[2][:9])], RMAP, "pass"),
        ([read(100, 5), read(101, 6, OTHER), data(102, 6), data(103, 5)], RMAP, "pass"),
        ([read(100, 5), read(101, 5, OTHER), data(102, 5), data(103, 5)], RMAP, "pass"),
        ([read(100, 5), read(101, 6, OTHER), data(102, 6)], RMAP, "fail reply-once"),
        (
            [read(100, 5, OTHER), data(101, 5), read(200, 5), data(201, 5), data(202, 5)],
            RMAP,
            "fail reply-once",
        ),
        ([read(100, 5, OTHER), data(101, 6)], RMAP, "fail reply-format"),
        # An answer stamped before its packet.
        ([data(99.9, 1), read(100, 1), data(199.9, 1), read(200, 1)], RMAP, "pass"),
        ([data(90, 5), read(100, 5)], RMAP, "fail reply-format reply-once"),
        ([read(100, 5), data(101, 5), data(102, 5), read(102.1, 5), data(103, 5)], RMAP, "fail reply-once"),
        # Disturbances.
        ([read(100, 5), cut(data(101, 5))], RMAP, "inconclusive"),
        ([read(100, 5), cut(data(101, 5)), read(105, 5), data(106, 5)], RMAP, "inconclusive"),
        ([read(100, 5), (101, "in", b"\x67", "EEP")], RMAP, "inconclusive"),
        ([read(100, 5), cut(data(200, 5))], RMAP, "inconclusive"),
        ([cut(data(100, 5)), written(101, 6)], RMAP, "inconclusive"),
        ([read(100, 5), cut(data(101, 5)), read(150, 6)], RMAP, "fail reply-once"),
        ([read(50, 4), read(100, 5), cut(data(101, 5))], RMAP, "fail reply-once"),
        ([read(100, 5), damaged(data(101, 5)), cut(data(102, 6))], RMAP, "fail reply-format"),
        (
            [write(50, 4), written(51, 4), cut(data(99, 9)), read(200, 5), data(201, 5, b"else")],
            SCRATCH,
            "inconclusive",
        ),
        # Reading back.
        ([write(100, 5), written(101, 5), read(200, 6), data(201, 6)], RMAP, "pass"),
        ([write(100, 5), written(101, 5, 10), read(200, 6), data(201, 6, b"else")], RMAP, "pass"),
        ([write(100, 5), written(101, 5), read(200, 6, address=0x1002), data(201, 6, b"cdef")], RMAP, "pass"),
        (
            [
                write(100, 5),
                written(101, 5),
                write(110, 6, b"xy"),
                written(111, 6),
                read(200, 7),
                data(201, 7, b"xycd"),
            ],
            RMAP,
            "pass",
        ),
        ([write(100, 5), written(101, 5), read(200, 6), data(201, 6, b"else")], SCRATCH, "fail write"),
        (
            [write(100, 5, address=8), written(101, 5), read(200, 6, address=8), data(201, 6, b"else")],
            SCRATCH,
            "pass",
        ),
    ],
)
def test_rmap(cli, rows, bench, expected):
    assert outcome(cli, AROUND + rows, bench) == expected


NOT_RESENT = [message(100 * n, "in", n, payload=bytes([n])) for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("rows", "bench", "expected"),
    [
        # Another node's exchanges.
        ([behind([4], message(100, "out", 5)), ack(101, "in", 5)], "", "pass"),
        ([behind([4], message(100, "out", 5)), ack(101, "in", 6)], "", "fail ack-format"),
        ([*NOT_RESENT, *(behind([4], ack(100 * n + 1, "out", n)) for n in (1, 2, 3))], "", "pass"),
        # The clock and the link's rate.
        ([ack(99.98, "in", 5), message(100, "out", 5)], "", "pass"),
        ([ack(99.98, "out", 9), *sent(100)], DISTINCT, "pass"),
        ([message(100, "out", 5, bytes(2000)), ack(125, "in", 5)], "", "fail ack"),
        ([message(100, "out", 5, bytes(2000)), ack(125, "in", 5)], 'link.url = "star://?rate=2"', "pass"),
        ([message(100, "out", 5, bytes(2000)), ack(135, "in", 5)], 'link.url = "star://?rate=2"', "fail ack"),
        # Disturbances.
        ([message(100, "out", 5), cut(ack(101, "in", 5))], "", "inconclusive"),
        (
            [message(100, "out", 5), cut(ack(101, "in", 5)), message(110, "out", 5), ack(111, "in", 5)],
            "",
            "inconclusive",
        ),
        ([cut(*sent(100)), ack(101, "in", 77)], "", "inconclusive"),
        ([*sent(100, 180), cut(*sent(140)), ack(181, "out", 9)], DISTINCT, "inconclusive"),
        ([*sent(100, 140), ack(101, "out", 9), cut(ack(102, "in", 5))], DISTINCT, "inconclusive"),
        ([cut(*sent(100)), message(200, "out", 5)], "", "fail ack"),
        ([cut(*sent(100)), ack(200, "in", 77)], "", "fail ack-format"),
        ([message(50, "out", 5), cut(ack(100, "in", 5))], "", "inconclusive"),
        ([message(50, "out", 5), *sent(80, guaranteed=False), cut(*sent(100))], "", "fail ack"),
        # Packets that get no ack.
        (NOT_RESENT, "", "fail resend"),
        (NOT_RESENT[:2], "", "inconclusive"),
        (NOT_RESENT, "device.max_sendings = 1", "pass"),
        ([message(100 * n, "in", n, peer=0x21) for n in (1, 2, 3)], "", "pass"),
    ],
)
def test_stp_iss(cli, rows, bench, expected):
    assert outcome(cli, OPENING + rows + CLOSING, bench) == expected


@pytest.mark.parametrize(
    ("rows", "depth", "expected"),
    [
        ([read(0, 41), data(1, 40), data(2, 41)], 1, "pass"),
        ([read(0, 0), data(1, 0), data(2, 0)], 2, "pass"),
        ([read(0, 0), data(1, 0), data(2, 0)], 1, "fail reply-once"),
        ([read(0, 41), data(15, 40), data(30, 41)], 2, "pass"),
        ([read(0, 41), data(1, 40)], 2, "fail reply-once"),
        ([data(0, 0), read(0.1, 0), data(1, 0)], 1, "pass"),
    ],
)
def test_a_capture_that_begins_in_mid_exchange(cli, rows, depth, expected):
    assert outcome(cli, rows + AROUND[2:], f"{RMAP}rmap.depth = {depth}") == expected


def test_import_counts_another_nodes_replies_as_left_out(cli):
    name = FIELD / "two-targets-by-path"
    out = cli("import", f"{name}.log", "--bench", f"{name}.toml", "--out", "t.jsonl").out
    assert "3 RMAP from the device's side 0xfe -> 0x67 left out" in " ".join(out.split())


def test_a_coarse_clock_cannot_tell_that_an_exchange_was_over_before_a_disturbance(cli):
    rows = [read(0, 1), data(0, 1), read(3000, 2), cut(data(4000, 2)), read(9000, 3), data(9000, 3)]
    lines = [f"{ms // 1000} {way} {bytes_.hex()} {''.join(end)}\n" for ms, way, bytes_, *end in rows]
    assert (
        judged(cli, "".join(lines).encode(), RMAP + 'timing.reply_within = "500ms"').verdict == "inconclusive"
    )


def test_a_missing_resend_needs_a_device_that_went_on_working(cli):
    rows = [message(100 + n, "in", n, payload=bytes([n])) for n in range(5)]
    assert outcome(cli, [*OPENING, *rows, message(900, "out", 2, guaranteed=False)], "") == "pass"


def test_packets_dropped_at_an_unknown_time_spoil_everything(cli):
    rows = [packet(1000 * ms, bytes_) for ms, _, bytes_ in (*OPENING, message(100, "out", 5), *CLOSING)]
    dropped = block(5, bytes(12), [(5, struct.pack("<Q", 1))])
    assert judged(cli, b"".join([section(), interface(), *rows])).verdict == "fail"
    assert judged(cli, b"".join([section(), interface(), *rows, dropped])).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (lambda row: damaged(row)[2], "inconclusive"),
        (lambda row: row[2][:-2] + b"\0\0" + row[2][-2:], "inconclusive"),
        (lambda row: row[2][:3] + b"\xe0" + row[2][4:], "inconclusive"),
        (lambda row: row[2][:1] + row[2][2:], "inconclusive"),
        (lambda _: b"\x20\x02" + bytes(60), "fail ack"),
    ],
    ids=["CRC", "size", "kind", "no protocol id", "no ack at all"],
)
def test_if_no_ack_fits_the_layout_is_the_suspect(cli, answer, expected):
    rows = [message(100 * n, "out", n) for n in range(3)] + [message(900, "in", 9, guaranteed=False)]
    rows += [(100 * n + 1, "in", answer(ack(0, "in", n))) for n in range(3)]
    assert outcome(cli, rows, "") == expected


def test_an_ack_that_fits_in_the_other_direction_clears_the_layout(cli):
    rows = [message(0, "out", 1), damaged(ack(1, "in", 1)), *sent(100), ack(101, "out", 9)]
    assert outcome(cli, rows, "") == "fail ack-format"


def test_with_no_scratch_a_difference_is_pointed_at_and_does_not_pass(cli):
    result = judged(cli, text([write(0, 1), written(1, 1), read(100, 2), data(101, 2, b"else")]), RMAP)
    assert "wrote 61 62 63 64 to 0x00001000, but packet 2 read back 65 6c 73 65" in result.reason
    assert "scratch" in result.reason
    verdicts = {
        line.split()[1]: line.split()[0]
        for line in cli("replay", result.trace).out.splitlines()
        if line.count(" ") > 1
    }
    assert (verdicts["write"], verdicts["read"]) == ("INCONCLUSIVE", "INCONCLUSIVE")


def test_a_difference_outside_scratch_passes_with_a_warning(cli):
    rows = [write(0, 1, address=8), written(1, 1), read(100, 2, address=8), data(101, 2, b"else")]
    done = cli("replay", judged(cli, text(rows), SCRATCH).trace)
    assert (done.code, "A read returned other data than was written" in done.out) == (0, True)


def test_the_hint_for_commands_names_path_and_address(cli):
    capture = (FIELD / "path-and-other-address.pcap").read_bytes()
    reason = judged(cli, capture, RMAP).reason
    assert ("path = [5, 2]" in reason, "address = 0x72" in reason, "strip" in reason) == (True, True, False)
    assert judged(cli, capture, f"{RMAP}link.path = [5, 2]\ndevice.address = 0x72").verdict == "pass"


def test_the_hint_for_messages_names_path_and_address(cli):
    rows = (0, 0, b"\5\2" + message(0, "out", 1, device=0x72)[2]), (0, 900, ack(0, "in", 1, device=0x72)[2])
    reason = judged(cli, pcap(*rows)).reason
    assert ("path = [5, 2]" in reason, "address = 0x72" in reason, "strip" in reason) == (True, True, False)


def test_another_bench_file_keeps_a_disturbance_to_its_exchange(cli):
    result = judged(cli, text([*OPENING, message(100, "out", 5), cut(ack(101, "in", 5)), *CLOSING]))
    Path("same.toml").write_text("")
    assert cli("replay", result.trace, "--bench", "same.toml").code == 4


def test_a_path_that_begins_a_right_header_by_chance_is_still_a_path(cli):
    rows = [row for id in range(256) for row in (read(100 + id, id, b"\1\1\0"), data(100.5 + id, id))]
    assert outcome(cli, AROUND + rows, RMAP) == "pass"


def test_another_nodes_eep_spoils_nothing_of_the_targets(cli):
    Path("c").write_bytes(text([*AROUND, read(100, 5, OTHER), cut(data(101, 5))]))
    assert cli("import", "c", "--protocol", "rmap", "--out", "t.jsonl").err == ""
    assert cli("replay", "t.jsonl").code == 0
