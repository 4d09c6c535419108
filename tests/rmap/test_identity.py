"""RMAP in the captures that people have: a third-party target's bytes, among other traffic."""

import gzip

import pytest

from tests.trace.captures.samples import flags, interface, judged, log, packet, pcap, section

BENCH = 'protocol = "rmap"\ntester.address = 0x67\ndevice.address = 0xFE\nrmap.key = 0\n'
WRITE = bytes.fromhex("fe016c0067123400a000010000000860a0a3a2adacafaea9e5")
REPLY = bytes.fromhex("67012c00fe123401")
CCSDS = bytes.fromhex("5102000008650001aabb")
EXCHANGE = [(0, "out", WRITE), (2, "in", REPLY)]
TWO_PORTS = section() + interface((9, b"\x03")) + interface((9, b"\x03"))


@pytest.mark.parametrize(
    "capture",
    [
        gzip.compress(pcap((1, 0, WRITE), (1, 2000, REPLY), (1, 3000, CCSDS))),
        TWO_PORTS + packet(0, WRITE, flags(1)) + packet(2, REPLY, flags(1), on=1),
        TWO_PORTS + packet(0, REPLY, on=1) + packet(0, WRITE) + packet(900, CCSDS),
        f"No;Data;Port;Time (us)\n1;{WRITE.hex()};B;0\n2;{REPLY.hex()};A;900\n3;{CCSDS.hex()};A;950".encode(),
    ],
    ids=["pcap", "tap", "equal times", "table"],
)
def test_a_good_exchange_passes_in_any_form(cli, capture):
    assert judged(cli, capture, BENCH).verdict == "pass"


@pytest.mark.parametrize(
    ("rows", "bench", "verdict", "words"),
    [
        ([*EXCHANGE, (3, "in", bytes(12)), (5000, "in", bytes(12))], "", "pass", ""),
        ([*EXCHANGE, (5000, "in", bytes(12))], "device.other_traffic = false", "fail", "no RMAP reply"),
        ([*EXCHANGE, (5000, "out", WRITE), (9000, "out", CCSDS)], "", "fail", "no reply"),
        ([(0, "out", WRITE), (2, "in", REPLY[:-1] + b"\0")], "", "fail", "CRC"),
        ([(0, "out", b"\x02" + WRITE), (2, "in", REPLY)], "", "inconclusive", "path = [2]"),
        ([(0, "out", b"\x02" + WRITE), (2, "in", REPLY)], "link.direct = true", "inconclusive", "path = [2]"),
        ([(0, "out", WRITE), (2, "in", b"\x05" + REPLY)], "", "inconclusive", "strip = 1"),
        ([(0, "out", CCSDS), (500, "in", CCSDS)], "", "inconclusive", "Nothing in the capture fits"),
    ],
)
def test_what_is_judged_and_what_is_left_out(cli, rows, bench, verdict, words):
    result = judged(cli, log(*rows), BENCH + bench)
    assert (result.verdict, words in result.reason) == (verdict, True), result.reason


def test_another_targets_traffic_is_no_evidence(cli):
    result = judged(cli, log(*EXCHANGE), BENCH.replace("0xFE", "0x55"))
    assert (result.verdict, "address 0x55" in result.reason) == ("inconclusive", True)
