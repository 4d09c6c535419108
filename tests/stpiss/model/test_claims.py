from itertools import product

import pytest

from stptester.logic.graphs.check import check_graph
from stptester.logic.parser import parse
from stptester.stpiss.model.bounds import Bounds
from stptester.stpiss.model.claims import broken_claims, claims_for
from stptester.stpiss.model.files import as_kripke
from stptester.stpiss.node.primitives import Outcome
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.defects.sending import SendsPlainTwice
from stptester.stpiss.wire.packet import Kind
from tests.stpiss.model.structures import DEFAULT, TWO_PACKETS, UNRELIABLE, explored_with, structure

NARROW = [
    Bounds(kinds=(kind,), guarantees=(guaranteed,), senders=(sender,), corruption=corruption, resends=1)
    for kind, guaranteed, sender, corruption in product(
        (Kind.COMMAND, Kind.URGENT), (True, False), ("tester", "iut"), (False, True)
    )
]
WIDE = [
    DEFAULT,
    UNRELIABLE,
    Bounds(packets=2, resends=1),
    Bounds(packets=2, loss=True, corruption=True),
    Bounds(packets=2, kinds=(Kind.URGENT,), resends=1, loss=True, corruption=True, delay=True),
    Bounds(packets=3, kinds=(Kind.GENERAL,), guarantees=(True,), resends=1, loss=True),
]
BREAKING_DEFECTS = {
    "paper-11": (DEFAULT, "no-ack"),
    "paper-12": (DEFAULT, "no-ack-command"),
    "paper-13": (DEFAULT, "ignores-acks"),
    "paper-14": (DEFAULT, "delivers-faulty-command"),
    "ends": (TWO_PACKETS, "immortal"),
    "acked-or-expired": (TWO_PACKETS, "immortal"),
    "never-overdue": (TWO_PACKETS, "immortal"),
    "acked-means-delivered": (TWO_PACKETS, "constant-id"),
    "ack": (UNRELIABLE, "no-ack-repeat"),
    "ack-only-if-correct": (DEFAULT, "ack-faulty"),
    "ack-only-if-guaranteed": (DEFAULT, "ack-plain"),
    "ack-frees": (DEFAULT, "ignores-ack-of-resend"),
    "deliver": (DEFAULT, "no-delivery"),
    "deliver-faulty": (DEFAULT, "unmarked-faulty-message"),
    "discard": (UNRELIABLE, "accepts-faulty-ack"),
    "send": (DEFAULT, "never-sends"),
    "well-formed": (DEFAULT, "sends-with-eep"),
    "send-once": (DEFAULT, "sends-plain-twice"),
    "resend": (DEFAULT, "no-resend"),
}
SENT_AFTER = {"silent-after-expiry": Outcome.EXPIRED, "silent-after-ack": Outcome.ACKED}


@pytest.mark.parametrize("bounds", WIDE + NARROW, ids=Bounds.describe)
def test_on_the_reference_node_every_claim_holds_and_none_vacuously(bounds):
    kripke = structure(bounds)
    for claim in claims_for(bounds):
        outcome = check_graph(parse(claim.formula), kripke)
        assert outcome.holds, claim
        assert not outcome.vacuous, claim


@pytest.mark.parametrize("name", BREAKING_DEFECTS)
def test_a_fitting_defect_breaks_the_claim(name):
    bounds, defect = BREAKING_DEFECTS[name]
    assert name in broken_claims(structure(bounds, defect), bounds)


@pytest.mark.parametrize("name", SENT_AFTER)
def test_a_packet_sent_after_it_was_freed_breaks_the_claim(name):
    class SendsOnceMore(SendsPlainTwice):
        def repeats(self, entry, outcome):
            return outcome is SENT_AFTER[name]

    assert name in broken_claims(
        as_kripke(explored_with(SendsOnceMore, TWO_PACKETS), TWO_PACKETS), TWO_PACKETS
    )


def test_every_claim_is_shown_to_be_breakable():
    assert {claim.name for claim in claims_for(DEFAULT)} == {*BREAKING_DEFECTS, *SENT_AFTER}


def test_one_packets_ack_does_not_answer_for_another():
    assert "acked-means-delivered" in broken_claims(structure(TWO_PACKETS, "ack-frees-all"), TWO_PACKETS)


def test_every_defect_can_be_explored_and_those_outside_the_bounds_change_nothing():
    def shape(kripke):
        return [
            (kripke.atoms_at(state), kripke.successors(state).tolist()) for state in range(len(kripke.names))
        ]

    bounds = Bounds(kinds=(Kind.COMMAND, Kind.URGENT), resends=1)
    changed = {defect for defect in DEFECTS if shape(structure(bounds, defect)) != shape(structure(bounds))}
    assert changed >= {"never-ack", "double-ack", "immortal"}
    assert changed.isdisjoint({"late-ack", "rejects-largest", "no-ack-last-id", "flush-does-nothing"})
