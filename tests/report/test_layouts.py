import re
from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from stptester.judge.folding import fold
from stptester.judge.results import TimelineEntry
from stptester.logic.traces.table import StateTable
from stptester.report.sequence import lay_out_sequence
from stptester.report.structure import lay_out_structure
from stptester.stpiss.observer.atoms import VOCABULARY

LABELS = st.sets(st.sampled_from(["tester", "snd", "qos_g", "status_expired", "msg_crc_dpd"]))


def ends_of(path):
    """A path that is no loop starts with M, and ends with a curve and then vertical lines."""
    numbers = [list(map(int, part.split())) for part in re.findall(r"[MC]([-\d ]+)", path)]
    return tuple(numbers[0]), (numbers[-1][-2], int(path.rpartition("V")[2]))


def touches(point, box):
    return abs(point[0] - box.x) < box.width / 2 and point[1] in (box.top, box.top + box.height)


@given(st.lists(st.tuples(st.just(0), st.integers(1, 4), LABELS), max_size=50), st.booleans())
def test_nodes_never_overlap_and_each_edge_joins_its_two(states, cut):
    structure = fold(StateTable.from_states(states, 1, cut), VOCABULARY.atoms)
    width, height, nodes, paths = lay_out_structure(structure)
    for node in nodes:
        assert node.width / 2 <= node.x <= width - node.width / 2
        assert 0 <= node.top <= height - node.height
    for a, b in combinations(nodes, 2):
        apart = a.top + a.height < b.top or b.top + b.height < a.top
        assert apart or abs(a.x - b.x) > (a.width + b.width) / 2
    assert all(nodes[0].top < node.top < nodes[-1].top for node in nodes[1:-1])
    for (source, target), path in zip(structure.edges, paths, strict=True):
        if source != target:
            first, last = ends_of(path)
            assert touches(first, nodes[source])
            assert touches(last, nodes[target])


def test_a_sequence_keeps_every_moment_in_order_and_wraps_long_text():
    moments = [TimelineEntry(t, "word " * t, "out") for t in range(40)]
    strips = lay_out_sequence(moments)
    assert [row.moment for strip in strips for row in strip.rows] == moments
    assert " ".join(strips[-1].rows[-1].text).split() == ["word"] * 39
    for strip in strips:
        assert all(a.arrow_y < a.top + a.height == b.top for a, b in pairwise(strip.rows))
