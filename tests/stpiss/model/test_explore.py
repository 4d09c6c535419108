from dataclasses import replace
from functools import cache

import pytest

from stptester.errors import InputError
from stptester.stpiss.model.bounds import Bounds
from stptester.stpiss.model.node_states import OWN_ATOMS, PAPER_ATOMS, SnapshotCache
from stptester.stpiss.model.search import build_device, explore
from stptester.stpiss.wire.packet import Kind
from tests.stpiss.model.structures import (
    DEFAULT,
    MAX_STATES,
    TWO_PACKETS,
    UNRELIABLE,
    Stuck,
    explored_with,
    holds,
    structure,
)


def explored(bounds, defect=None):
    return explore(bounds, build_device(bounds, defect), MAX_STATES)


def behaviour(exploration, classes):
    """The same number for bisimilar structures whose only loops are those of `end`."""

    @cache
    def class_of(state):
        after = frozenset(class_of(each) for each in exploration.successors[state] if each != state)
        return classes.setdefault((exploration.labels[state], after), len(classes))

    return class_of(0)


@pytest.mark.parametrize(
    ("bounds", "defect"),
    [
        (replace(UNRELIABLE, kinds=(Kind.URGENT,), resends=1), None),
        (replace(TWO_PACKETS, senders=("iut",), kinds=(Kind.COMMAND, Kind.GENERAL), loss=False), None),
        (DEFAULT, "deaf-after-eep"),
        (DEFAULT, "resends-once"),
    ],
)
def test_merging_equal_nodes_changes_no_behaviour(monkeypatch, bounds, defect):
    merged = explored(bounds, defect)
    monkeypatch.setattr(SnapshotCache, "_fingerprint", lambda *_: object())
    unmerged, classes = explored(bounds, defect), {}
    assert len(unmerged.labels) > len(merged.labels)
    assert behaviour(unmerged, classes) == behaviour(merged, classes)


def test_every_atom_of_the_paper_labels_a_state_and_no_atom_is_undeclared():
    used = set().union(*explored(DEFAULT).labels)
    assert set(PAPER_ATOMS) <= used
    assert used.union(*explored(UNRELIABLE, "immortal").labels) <= {*PAPER_ATOMS, *OWN_ATOMS, "p1"}


def test_one_guaranteed_message_takes_the_papers_path():
    exploration = explored(Bounds(kinds=(Kind.GENERAL,), guarantees=(True,), senders=("tester",)))
    end = exploration.labels.index({"end"})
    assert [exploration.labels[state] - {"gm", "qos_g", "p1"} for state in exploration.path_to(end)] == [
        {"start"},
        {"tester", "msg_req"},
        {"tester", "snd"},
        {"iut", "rcv", "rxb_wr", "msg_ind", "delivered"},
        {"iut", "snd_ack", "ack", "rxb_del"},
        {"tester", "rcv", "ack", "gb_del", "mb", "status_acked"},
        {"end"},
    ]


@pytest.mark.parametrize(
    ("option", "sign"),
    [
        ("loss", "lost & ack"),
        ("corruption", "corrupted & ack & AX(faulty & disc)"),
        ("delay", "lt & EF(rcv & ack & disc)"),
    ],
)
def test_the_link_misbehaves_only_on_request(option, sign):
    assert holds(f"EF({sign})", structure(Bounds(**{option: True})))
    assert not holds(f"EF({sign})", structure(DEFAULT))


def test_packets_are_in_flight_together_in_both_directions():
    assert holds("EF(p1 & tester & snd & EF(p2 & iut & snd & EF(p1 & status_acked)))", structure(TWO_PACKETS))


@pytest.mark.parametrize("resends", [1, 3])
def test_a_packet_is_resent_as_often_as_the_bound_says(resends):
    def at_least(count):
        return "EF(resent & EX " * count + "true" + ")" * count

    kripke = structure(Bounds(resends=resends))
    assert holds(at_least(resends), kripke)
    assert not holds(at_least(resends + 1), kripke)


def test_a_deadlock_has_no_successor_and_only_the_end_loops():
    exploration = explored_with(Stuck, DEFAULT)
    assert exploration.deadlocks
    assert all("err_rcv" in exploration.labels[state] for state in exploration.deadlocks)
    looping = [state for state, successors in enumerate(exploration.successors) if state in successors]
    assert {exploration.labels[state] for state in looping} == {frozenset({"end"})}


def test_the_device_given_is_untouched_so_a_second_search_finds_the_same():
    device = build_device(DEFAULT, "deaf-after-eep")
    assert explore(DEFAULT, device, MAX_STATES) == explore(DEFAULT, device, MAX_STATES)


def test_the_limit_is_exact():
    count = len(explored(DEFAULT).labels)
    assert len(explore(DEFAULT, build_device(DEFAULT), count).labels) == count
    with pytest.raises(InputError, match=f"limit of {count - 1} states"):
        explore(DEFAULT, build_device(DEFAULT), count - 1)
