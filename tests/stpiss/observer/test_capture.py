"""Captures written out by hand, in milliseconds, and the rules that each must fail."""

import pytest

from stptester.stpiss.wire.packet import Kind, Packet
from tests.trace.captures.samples import judged, log
from tests.trace.traffic import CODEC

DISTINCT = "device.distinct_payloads = true"
TESTER, DEVICE = 0x20, 0x40


def message(ms, way, id, payload=b"data", guaranteed=True, peer=TESTER, device=DEVICE):
    ends = (device, peer) if way == "out" else (peer, device)
    return ms, way, CODEC.encode(Packet(Kind.GENERAL, *ends, 1, id, guaranteed, payload))


def ack(ms, way, id, peer=TESTER, device=DEVICE):
    ends = (device, peer) if way == "out" else (peer, device)
    return ms, way, CODEC.encode(Packet(Kind.ACK, *ends, 1, id))


def damaged(row):
    return *row[:2], row[2][:-1] + bytes([row[2][-1] ^ 1])


def sent(*times, id=9, **fields):
    return [message(ms, "in", id, **fields) for ms in times]


OPENING = [message(0, "out", 1), ack(1, "in", 1)]
CLOSING = [message(5000, "out", 2), ack(5001, "in", 2)]
BURST = [message(100 + n / 10, "out", 10 + n) for n in range(4)]
RETRIED = 140, "in", CODEC.encode(Packet(Kind.GENERAL, TESTER, DEVICE, 1, 9, True, b"data"), {"reserved": 1})
JUNK = (100, "in", bytes(12))


@pytest.mark.parametrize(
    ("rows", "bench", "failed"),
    [
        ([*sent(100, 140, 180), ack(181, "out", 9)], DISTINCT, ""),
        ([*sent(100, 140), ack(138, "out", 9)], DISTINCT, ""),
        ([*sent(100, 140), ack(101, "out", 9)], DISTINCT, "stop"),
        ([*sent(100, 140), ack(101, "out", 9), ack(141, "out", 9)], "", ""),
        ([*sent(100, 140), damaged(ack(101, "out", 9)), ack(102, "out", 8)], DISTINCT, ""),
        (sent(100, 110), DISTINCT, "resend"),
        (sent(100, 170), DISTINCT, "resend"),
        (sent(100, 140, 180), f"{DISTINCT}\ndevice.max_sendings = 3", ""),
        (sent(100, 140, 180), f"{DISTINCT}\ndevice.max_sendings = 2", "resend"),
        ([*sent(100), RETRIED], f'{DISTINCT}\ndevice.resend_may_change = ["reserved"]', ""),
        ([*sent(100), RETRIED], f'{DISTINCT}\ndevice.resend_may_change = ["secondary_header"]', "resend"),
        (sent(*range(100, 900, 10)), "", ""),
        (sent(*range(100, 500, 40)), DISTINCT, "lifetime"),
        (sent(100, 140, guaranteed=False), DISTINCT, "send-once"),
        (sent(100, 140, guaranteed=False), "", ""),
        (sent(100) + sent(140, payload=b"else"), "", "resend"),
        (sent(100) + sent(140, id=10), DISTINCT, "resend"),
        (sent(100) + sent(105, payload=b"else"), "", "ids"),
        (sent(10) + sent(15, payload=b"else"), "", ""),
        ([*sent(100), *sent(200, payload=b"else"), ack(201, "out", 9)], "device.max_sendings = 1", ""),
        ([*sent(100), ack(101, "out", 9), *sent(102, payload=b"else"), ack(103, "out", 9)], "", ""),
        ([damaged(*sent(100))], "", "send"),
        ([JUNK], "", ""),
        ([JUNK], "device.other_traffic = false", "send"),
        ([message(100, "out", 5, device=0x41), ack(101, "in", 5, device=0x41)], "", ""),
        (
            [message(100, "out", 5, device=0x41), ack(101, "in", 5, device=0x41)],
            "link.direct = true",
            "foreign ack-format",
        ),
        ([message(100, "out", 5, device=0x41), ack(101, "in", 5)], "", "foreign"),
        ([message(100, "out", 5, peer=0x21), ack(101, "in", 5, peer=0x21)], "", ""),
        ([message(100, "out", 5, peer=0x21)], "", "ack"),
        ([ack(10, "in", 77)], "", ""),
        ([ack(100, "in", 77)], "", "ack-format"),
        ([message(100, "out", 5), ack(101, "in", 6)], "", "ack-format"),
        ([message(100, "out", 5), ack(101, "in", 5), ack(102, "in", 5)], "", "ack"),
        ([message(100, "out", 5), ack(101, "in", 5), message(200, "out", 5)], "", "repeat"),
        ([message(100, "out", 5, guaranteed=False), ack(101, "in", 5)], "", "no-ack"),
        ([damaged(message(100, "out", 5)), ack(101, "in", 5)], "", "discard"),
        (BURST + [ack(118 + 18 * n, "in", 10 + n) for n in range(4)], "", ""),
        (BURST + [ack(118 + 18 * n, "in", 10 + n) for n in range(3)], "", "ack"),
        (BURST + [ack(101 + 50 * n, "in", 10 + n) for n in range(4)], "", "ack"),
    ],
)
def test_the_rules_that_fail(cli, rows, bench, failed):
    result = judged(cli, log(*sorted(OPENING + rows + CLOSING)), bench)
    assert (result.verdict, result.failed) == ("fail" if failed else "pass", set(failed.split()))


def test_a_packet_lost_from_a_long_burst_convicts_nobody(cli):
    rows = [message(n / 10, "out", n) for n in range(12)] + [ack(5 + n, "in", n) for n in range(9)]
    result = judged(cli, log(*rows, *CLOSING))
    assert (result.verdict, "may have been full" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("ahead", "resent_ms", "answered", "verdict"),
    [
        (2, [140], False, "inconclusive"),
        (2, [140, 180], False, "fail"),
        (2, [140], True, "fail"),
        (12, [140, 180, 220, 260, 300, 340], False, "inconclusive"),
    ],
)
def test_an_ack_waits_for_its_turn_until_a_later_packet_is_answered(cli, ahead, resent_ms, answered, verdict):
    rows = [message(100 + n / 100, "out", 10 + n, guaranteed=False) for n in range(ahead)]
    rows += [*sent(100, *resent_ms), ack(101, "out", 9)]
    if answered:
        rows += [message(102, "out", 5), ack(103, "in", 5)]
    assert judged(cli, log(*sorted(OPENING + rows + CLOSING)), DISTINCT).verdict == verdict


def test_either_node_can_be_the_one_under_test(cli):
    capture = log(*OPENING, *sent(100), ack(150, "out", 9), *CLOSING)
    assert judged(cli, capture).verdict == "pass"
    other = "tester.address = 0x40\ndevice.address = 0x20"
    assert judged(cli, capture, other, "--swap-directions").failed == {"ack"}


def test_payloads_can_be_declared_distinct_afterwards(cli, tmp_path):
    result = judged(cli, log(*OPENING, *sent(100, 110)))
    (tmp_path / "distinct.toml").write_text(DISTINCT)
    assert (result.verdict, cli("replay", result.trace, "--bench", "distinct.toml").code) == ("pass", 1)
