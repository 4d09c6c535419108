"""The device's packets: requests, resends, the tester's acks, and prompts to an operator."""

import pytest
from msgspec.structs import replace

from stptester.text import MILLISECOND
from tests.stpiss.observer.exchanges import GENERAL, URGENT, Exchange, ack_of, request_for

FIRST_SENDING = {"tester", "rcv", "requested", "intact", "um", "qos_g"}


def unacknowledged(**options):
    """URGENT was first sent at 2 ms."""
    exchange = Exchange(**options)
    exchange.request(1, URGENT)
    exchange.receive(2, URGENT, "lost")
    return exchange


def test_a_request_its_packet_and_the_ack_share_one_number():
    exchange = Exchange()
    states = exchange.request(1, URGENT), exchange.receive(2, URGENT), exchange.send(3, ack_of(URGENT))
    assert [state.packet for state in states] == [2, 2, 2]
    assert [set(state.atoms) for state in states] == [
        {"tester", "wait", "um", "qos_g"},
        FIRST_SENDING,
        {"tester", "snd_ack", "ack", "um", "qos_g"},
    ]


def test_a_misaddressed_packet_is_malformed():
    exchange = Exchange()
    exchange.request(1, URGENT)
    state = exchange.receive(2, replace(URGENT, destination=33))
    assert ("malformed" in state.atoms, state.note) == (True, "destination is 0x21, expected 0x20")


@pytest.mark.parametrize(
    ("ms", "findings", "note"),
    [
        (42, set(), ""),
        (
            12,
            {"early"},
            "the resend came 10.00 ms after the previous transmission; expected 35.00 ms to 45.00 ms",
        ),
        (
            62,
            {"late"},
            "the resend came 60.00 ms after the previous transmission; expected 35.00 ms to 45.00 ms",
        ),
    ],
)
def test_a_resend_is_timed_from_the_last_sending(ms, findings, note):
    resend = unacknowledged().receive(ms, URGENT)
    assert (set(resend.atoms), resend.note) == (FIRST_SENDING | {"resent"} | findings, note)
    assert resend.measured.ns == (ms - 2) * MILLISECOND


def test_slack_widens_the_resend_tolerance():
    assert set(unacknowledged(slack_ms=15).receive(62, URGENT).atoms) == FIRST_SENDING | {"resent"}


def test_a_resend_with_another_id_is_altered():
    resend = unacknowledged().receive(42, replace(URGENT, packet_id=9))
    assert (resend.packet, set(resend.atoms)) == (2, FIRST_SENDING | {"resent", "altered"})
    assert resend.note == "the resend differs from the first transmission: packet_id is 9, expected 3"


def test_a_resend_after_the_ack_says_how_long_after():
    exchange = unacknowledged()
    exchange.send(3, ack_of(URGENT))
    resend = exchange.receive(42, URGENT)
    assert ("after_ack" in resend.atoms, resend.note) == (
        True,
        "the packet was sent again 39.00 ms after its ack",
    )


def test_a_wrong_ack_leaves_the_packet_unacknowledged():
    exchange = unacknowledged()
    wrong = exchange.send(3, replace(ack_of(URGENT), packet_id=9), "lost")
    assert (wrong.packet, "wrong_ack" in wrong.atoms) == (2, True)
    assert set(exchange.receive(42, URGENT).atoms) == FIRST_SENDING | {"resent"}


def test_resends_are_overdue_once_the_lifetime_and_its_tolerance_are_over():
    exchange = unacknowledged()
    resends = {ms: exchange.receive(ms, URGENT, "lost") for ms in range(42, 283, 40)}
    assert [ms for ms, state in resends.items() if "last_chance" in state.atoms] == [162, 202, 242, 282]
    assert [ms for ms, state in resends.items() if "overdue" in state.atoms] == [282]
    assert resends[282].note == "the packet's lifetime had ended by 244.00 ms"


def test_two_waiting_packets_with_one_id_clash():
    exchange = unacknowledged()
    exchange.request(3, GENERAL)
    state = exchange.receive(4, replace(GENERAL, packet_id=URGENT.packet_id))
    assert ("id_clash" in state.atoms, state.note) == (
        True,
        "packet 2 has the same id, and still waits for its ack",
    )


def test_telemetry_is_background():
    state = Exchange(background_applications=(30,)).receive(1, replace(URGENT, application=30))
    assert set(state.atoms) == {"tester", "rcv", "um", "qos_g", "background"}


@pytest.mark.parametrize("ending", [URGENT, "status 3 expired"])
def test_a_request_is_finished_by_an_accepted_sending_or_a_status(ending):
    exchange = unacknowledged()
    (pending,) = exchange.observer.requests.asked
    assert not pending.finished
    exchange.receive(222, ending)
    assert pending.finished


def test_a_refused_request_is_finished():
    exchange = Exchange()
    exchange.send(1, request_for(URGENT))
    exchange.receive(2, "full")
    assert exchange.observer.requests.asked[0].finished


def test_an_unanswered_prompt_closes_as_operator_within_ends():
    exchange = Exchange("operator")
    assert "wait" in exchange.send(5, request_for(URGENT), "request").atoms
    assert exchange.observer.deadline_ns() == 60_005 * MILLISECOND - 1


def test_a_prompt_takes_any_payload_and_stays_open_for_resends():
    exchange = Exchange("operator")
    prompt = exchange.send(5, request_for(URGENT), "request")
    state = exchange.receive(60_000, replace(URGENT, payload=b"typed"))
    assert (state.packet, set(state.atoms)) == (prompt.packet, FIRST_SENDING)
    assert exchange.deadline_ms == 60_000 + 2 * 45
