"""Statuses, full buffers, holds, flushes and timer settings."""

import pytest

from tests.stpiss.observer.exchanges import GENERAL, MESSAGE, URGENT, Exchange, ack_of, request_for


def sent_once():
    exchange = Exchange()
    exchange.request(1, URGENT)
    exchange.receive(2, URGENT, "lost")
    return exchange


def test_an_acknowledged_packet_has_one_true_status():
    exchange = sent_once()
    exchange.send(3, ack_of(URGENT))
    first, second = exchange.receive(4, "status 3 acked"), exchange.receive(5, "status 3 acked")
    assert (first.packet, set(first.atoms)) == (2, {"iut", "status_acked", "um", "qos_g"})
    assert ("false_status" in second.atoms, second.note) == (True, "the packet was already reported as acked")


@pytest.mark.parametrize(
    ("ms", "outcome", "findings", "note"),
    [
        (3, "acked", {"false_status"}, "the tester had sent no correct ack"),
        (3, "sent", {"false_status"}, "the packet is guaranteed"),
        (198, "expired", {"ms_lt", "early"}, "the packet's lifetime lasts at least until 199.00 ms"),
        (199, "expired", {"ms_lt"}, ""),
    ],
)
def test_the_status_of_an_unacknowledged_packet(ms, outcome, findings, note):
    status = sent_once().receive(ms, f"status 3 {outcome}")
    assert (set(status.atoms), status.note) == ({"iut", f"status_{outcome}", "um", "qos_g", *findings}, note)


@pytest.mark.parametrize(
    ("room", "reply", "findings"),
    [(1, "full", {"excused"}), (2, "full", {"had_room"}), (1, "ok", {"overfilled"}), (2, "ok", set())],
)
def test_a_reply_is_compared_with_the_room_in_the_buffer(room, reply, findings):
    exchange = Exchange(buffer_packets=room)
    exchange.request(1, URGENT)
    exchange.send(2, "send 9 urgent g 32 1 00")
    assert set(exchange.receive(3, reply).atoms) & {"excused", "had_room", "overfilled"} == findings


@pytest.mark.parametrize(
    ("order", "release_ms", "findings"),
    [
        ((URGENT, GENERAL), 30, {"queued"}),
        ((GENERAL, URGENT), 30, {"queued", "overtaken"}),
        # So short a hold may not have come into force.
        ((GENERAL, URGENT), 10, set()),
    ],
)
def test_packets_leave_a_hold_by_priority(order, release_ms, findings):
    exchange = Exchange()
    exchange.command(1, "hold")
    assert "held" in exchange.request(2, GENERAL).atoms
    exchange.request(3, URGENT)
    exchange.command(release_ms, "release")
    states = [exchange.receive(release_ms + 1, packet) for packet in order]
    assert [set(state.atoms) & {"queued", "overtaken"} for state in states] == [set(), findings]


def test_an_ack_must_leave_a_hold_before_a_message():
    exchange = Exchange()
    exchange.command(1, "hold")
    exchange.request(2, URGENT)
    exchange.send(3, MESSAGE)
    exchange.command(30, "release")
    exchange.receive(31, URGENT)
    assert "overtaken" in exchange.receive(32, ack_of(MESSAGE)).atoms


def test_a_hold_excuses_one_late_resend():
    exchange = sent_once()
    exchange.command(3, "hold")
    exchange.command(70, "release")
    assert ["late" in exchange.receive(ms, URGENT, "lost").atoms for ms in (71, 131)] == [False, True]


@pytest.mark.parametrize("line", ["flush", "reset"])
def test_a_flushed_packet_is_excused_and_must_not_come_again(line):
    exchange = sent_once()
    exchange.send(3, line)
    assert [(state.packet, set(state.atoms)) for state in exchange.derived] == [
        (2, {"tester", "flushed", "excused", "um", "qos_g"} | ({"by_reset"} if line == "reset" else set()))
    ]
    exchange.receive(4, "ok")
    resend = exchange.receive(42, URGENT)
    assert ("after_flush" in resend.atoms, resend.note) == (
        True,
        "the flush or reset at 3.00 ms should have dropped the packet",
    )
    assert "after_flush" in exchange.receive(221, "status 3 expired").atoms


@pytest.mark.parametrize("held", [False, True])
def test_a_packet_may_cross_a_flush_unless_it_was_held(held):
    exchange = Exchange()
    if held:
        exchange.command(1, "hold")
    exchange.send(2, request_for(URGENT))
    exchange.send(3, "flush")
    assert not exchange.observer.held
    assert ("after_flush" in exchange.receive(4, URGENT).atoms) == held


@pytest.mark.parametrize(("line", "late"), [("flush", False), ("reset", True)])
def test_only_a_reset_restores_the_resend_timer(line, late):
    exchange = Exchange()
    exchange.command(1, "set resend 80")
    exchange.command(2, line)
    exchange.request(3, URGENT)
    exchange.receive(4, URGENT, "lost")
    assert ("late" in exchange.receive(84, URGENT).atoms) == late
