"""The tester's packets: their acks, their deliveries, and what belongs to none of them."""

import pytest
from msgspec.structs import replace

from stptester.text import MILLISECOND
from tests.stpiss.observer.exchanges import (
    MESSAGE,
    PROBE,
    URGENT,
    Exchange,
    ack_of,
    delivery_of,
    with_bad_crc,
)

ACK = ack_of(MESSAGE)


def test_a_right_ack_joins_its_packet_and_is_timed():
    exchange = Exchange()
    sent, ack = exchange.send(1, MESSAGE), exchange.receive(4, ACK)
    assert set(sent.atoms) == {"tester", "snd", "gm", "qos_g", "unusual_size"}
    assert set(ack.atoms) == {"tester", "rcv", "ack", "intact", "gm", "qos_g"}
    assert sent.packet == ack.packet == 2
    assert (ack.measured.ns, ack.measured.high_ns) == (3 * MILLISECOND, 20 * MILLISECOND)


@pytest.mark.parametrize(
    ("ack", "note"),
    [
        (replace(ACK, packet_id=8), "packet id is 8, expected 7"),
        (with_bad_crc(ACK), "the ack is not well formed"),
    ],
)
def test_a_wrong_ack_says_what_is_wrong(ack, note):
    exchange = Exchange()
    sent, answer = exchange.send(1, MESSAGE), exchange.receive(2, ack)
    assert set(answer.atoms) == {"tester", "rcv", "bad_ack", "gm", "qos_g"}
    assert (answer.packet, answer.note) == (sent.packet, note)


@pytest.mark.parametrize(("first", "surplus"), [(ACK, True), (replace(ACK, packet_id=8), False)])
def test_an_ack_is_surplus_only_after_a_right_one(first, surplus):
    exchange = Exchange()
    exchange.send(1, MESSAGE)
    exchange.receive(2, first)
    assert ("surplus" in exchange.receive(3, ACK).atoms) == surplus


def test_the_ack_of_a_packet_sent_behind_another_is_not_timed():
    exchange, second = Exchange(), replace(MESSAGE, packet_id=8)
    exchange.send(1, MESSAGE)
    assert "behind" in exchange.send(2, second).atoms
    assert exchange.receive(3, ack_of(second)).measured is None


def test_only_the_first_correct_packet_after_a_faulty_one_is_recovering():
    exchange = Exchange()
    assert {"err_snd", "faulty", "msg_crc_dpd"} <= set(exchange.send(1, with_bad_crc(MESSAGE)).atoms)
    first, second = exchange.send(30, MESSAGE), exchange.send(60, MESSAGE)
    assert set(first.atoms) & {"recovering", "repeated"} == {"recovering"}
    assert set(second.atoms) & {"recovering", "repeated"} == {"repeated"}


def test_the_first_packet_after_a_link_restart_is_recovering():
    exchange = Exchange()
    assert exchange.restart_link(1).atoms == ("tester", "restart")
    assert "recovering" in exchange.send(2, MESSAGE).atoms


def test_a_delivery_joins_its_packet_and_a_second_is_surplus():
    exchange = Exchange()
    sent = exchange.send(1, MESSAGE)
    first, second = (exchange.receive(ms, delivery_of(MESSAGE)) for ms in (2, 3))
    assert set(first.atoms) == {"iut", "msg_ind", "delivered", "intact", "gm", "qos_g"}
    assert set(second.atoms) == {*first.atoms, "surplus"}
    assert first.packet == second.packet == sent.packet


def test_a_delivery_to_another_application_is_not_intact():
    exchange = Exchange()
    sent, delivery = (
        exchange.send(1, MESSAGE),
        exchange.receive(2, delivery_of(replace(MESSAGE, application=2))),
    )
    assert (delivery.packet, "intact" in delivery.atoms) == (sent.packet, False)


def test_a_faulty_delivery_joins_the_faulty_message_whatever_its_payload():
    exchange = Exchange()
    sent = exchange.send(1, with_bad_crc(replace(MESSAGE, guaranteed=False)))
    delivery = exchange.receive(2, delivery_of(replace(MESSAGE, payload=b"other"), faulty=True))
    assert (delivery.packet, "marked" in delivery.atoms) == (sent.packet, True)


def test_traffic_is_stale_until_a_probe_is_answered():
    exchange = Exchange(answer_probe=False)
    exchange.send(0, PROBE, "opening")
    before = exchange.receive(1, URGENT)
    assert "alive" in exchange.receive(2, ack_of(PROBE)).atoms
    after = exchange.receive(3, URGENT)
    assert (set(before.atoms) & {"stale", "unexpected"}, before.note) == ({"stale"}, "")
    assert set(after.atoms) & {"stale", "unexpected"} == {"unexpected"}
    assert "background_applications" in after.note


def test_a_stale_ack_is_not_taken_for_a_wrong_ack_of_the_open_packet():
    exchange = Exchange()
    sent, ack = exchange.send(1, MESSAGE), exchange.receive(2, replace(ACK, packet_id=6), "stale")
    assert "stale" in ack.atoms
    assert ack.packet != sent.packet


def test_a_packet_is_open_for_two_resend_periods_and_a_probe_not_at_all():
    exchange = Exchange("nothing")
    assert exchange.deadline_ms == 0
    exchange.send(10, MESSAGE)
    assert exchange.deadline_ms == 10 + 2 * 45
