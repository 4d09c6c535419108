"""The observer's matching, on traffic written out by hand."""

import msgspec
import pytest

from stptester.judge.labelling import label_anew
from stptester.records import FORMAT, Record, ScenarioHeader, Start
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind, Packet
from stptester.text import MILLISECOND

CODEC = codec_for(Bench().layout)
MESSAGE = Packet(Kind.GENERAL, 0x40, 0x20, 1, 7, True, b"abcd")
ACK = Packet(Kind.ACK, 0x20, 0x40, 1, 7)
FROM_DEVICE = Packet(Kind.URGENT, 0x20, 0x40, 1, 3, True, b"wxyz")
REQUEST = "send 1 urgent g 32 1 7778797a"


def but(packet, **changes):
    return msgspec.structs.replace(packet, **changes)


def states(*traffic, driven_by="console"):
    """Each entry is (milliseconds, direction, a packet or a console line, and perhaps a role)."""
    opening = [
        (0, "out", but(MESSAGE, packet_id=99, payload=b"p"), "opening"),
        (0, "in", but(ACK, packet_id=99)),
    ]
    records = [
        Record("log", ms * MILLISECOND, dir=direction, role=role[0] if role else None, **content(what))
        for ms, direction, what, *role in [*opening, *traffic]
    ]
    start = Start(
        FORMAT,
        ScenarioHeader("test", probed=True),
        Bench(),
        observable=("link", "console"),
        driven_by=driven_by,
    )
    return [record for record in label_anew(start, records) if record.event == "state"][2:]


def content(what):
    return {"line": what} if isinstance(what, str) else {"bytes": CODEC.encode(what).hex()}


def test_an_ack_answers_one_sending_and_carries_its_kind():
    first, second, ack, extra, surplus = states(
        (1, "out", MESSAGE), (30, "out", MESSAGE), (31, "in", ACK), (32, "in", ACK), (33, "in", ACK)
    )
    assert (ack.packet, extra.packet) == (second.packet, first.packet)
    assert {"ack", "gm", "qos_g"} <= set(ack.atoms)
    assert ["surplus" in state.atoms for state in (ack, extra, surplus)] == [False, False, True]


def test_identical_acks_answer_their_packets_in_order_while_each_is_in_time():
    first, second, ack, again = states(
        (1, "out", MESSAGE), (2, "out", MESSAGE), (3, "in", ACK), (4, "in", ACK)
    )
    assert (ack.packet, again.packet) == (first.packet, second.packet)


@pytest.mark.parametrize("field", ["packet_id", "application", "source", "destination"])
def test_an_ack_that_is_wrong_in_one_field_is_no_ack(field):
    sent, answer = states((1, "out", MESSAGE), (2, "in", but(ACK, **{field: 0x11})))
    assert (answer.packet, "ack" in answer.atoms, "bad_ack" in answer.atoms) == (sent.packet, False, True)
    assert field.replace("_", " ") in answer.note


@pytest.mark.parametrize("what", [ACK, FROM_DEVICE, "ind general ok 1 abcd", "status 5 acked"])
def test_what_matches_nothing_is_unexpected(what):
    (state,) = states((1, "in", what))
    assert "unexpected" in state.atoms


def test_a_delivery_that_fits_a_faulty_and_a_correct_packet_is_ambiguous():
    command = Packet(Kind.COMMAND, 0x40, 0x20, 1, 7, False, b"go")
    misaddressed = but(command, packet_id=8, destination=0x41)
    *_, delivery = states((1, "out", misaddressed), (2, "out", command), (3, "in", "ind command ok 1 676f"))
    assert "ambiguous" in delivery.atoms


@pytest.mark.parametrize(("gap_ms", "finding"), [(34, {"early"}), (35, set()), (45, set()), (46, {"late"})])
def test_both_ends_of_the_resend_tolerance_are_allowed(gap_ms, finding):
    *_, resend = states((1, "out", REQUEST), (2, "in", FROM_DEVICE, "lost"), (2 + gap_ms, "in", FROM_DEVICE))
    assert set(resend.atoms) & {"early", "late"} == finding


def test_a_resend_that_crosses_the_ack_is_not_judged():
    ack = Packet(Kind.ACK, 0x40, 0x20, 1, 3)
    traffic = (1, "out", REQUEST), (2, "in", FROM_DEVICE, "lost"), (40, "out", ack)
    *_, crossing, again = states(*traffic, (42, "in", FROM_DEVICE), (82, "in", FROM_DEVICE))
    assert ["after_ack" in state.atoms for state in (crossing, again)] == [False, True]


def test_an_echo_request_that_reads_as_an_ack_asks_for_nothing():
    labelled = states((1, "out", Packet(Kind.ACK, 0x40, 0x20, 1, 3), "request"), driven_by="echo")
    assert ["wait" in state.atoms for state in labelled] == [False]
