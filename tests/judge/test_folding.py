from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from stptester.judge.folding import MOST_NODES, fold
from stptester.logic.traces.table import StateTable
from stptester.stpiss.observer.atoms import VOCABULARY


def folded(states, cut=False):
    return fold(
        StateTable.from_states([(0, packet, atoms.split()) for packet, atoms in states], 1, cut),
        VOCABULARY.atoms,
    )


def named_edges(structure):
    return {(" ".join(structure.labels[a]), " ".join(structure.labels[b])) for a, b in structure.edges}


def test_interleaved_packets_fold_into_one_path():
    structure = folded([(1, "snd tester"), (2, "snd tester"), (2, "ack"), (1, "ack")])
    assert structure.labels == (("start",), ("tester", "snd"), ("ack",), ("end",))
    assert structure.counts == (1, 2, 2, 1)
    assert structure.edges == ((0, 1), (1, 2), (2, 3), (3, 3))


def test_a_cut_trace_has_no_end():
    assert named_edges(folded([(1, "a")], cut=True)) == {
        ("start", "a"),
        ("a", "unknown"),
        ("start", "unknown"),
    }


def test_past_the_limit_the_first_labels_stay_and_no_edge_is_invented():
    structure = folded([(1, f"a{n}") for n in range(300)])
    assert len(structure.labels) == MOST_NODES
    assert structure.nodes_left_out == 300 - (MOST_NODES - 2)
    chain = ["start", *(f"a{n}" for n in range(MOST_NODES - 2))]
    assert named_edges(structure) == {*pairwise(chain), ("end", "end")}


LABELS = ["a", "b", "a b", "", "a probe", "background", "stale"]


@given(st.lists(st.tuples(st.none() | st.integers(0, 4), st.sampled_from(LABELS)), max_size=20))
def test_the_edges_are_those_of_the_tree_without_what_is_set_aside(states):
    branches = {}
    for packet, atoms in states:
        if atoms in LABELS[:4]:
            branches.setdefault(packet, []).append(atoms)
    edges = {
        edge for branch in branches.values() or [[]] for edge in pairwise(["start", *branch, "end", "end"])
    }
    structure = folded(states)
    assert named_edges(structure) == edges
    assert sum(structure.counts) == 2 + sum(map(len, branches.values()))
