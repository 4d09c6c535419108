"""A trace's per-packet tree with equal labels folded together. Folding adds paths, so it is only drawn."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stptester.judge.results import Structure
from stptester.logic.traces.table import StateTable

#: With `start` and the sink.
MOST_NODES = 36

_NOT_DRAWN = frozenset({"probe", "background", "stale"})
_START = 0
_LEFT_OUT = MOST_NODES


def fold(table: StateTable, atoms: Iterable[str]) -> Structure:
    """Node 0 is `start`, and the last node is `end` or, in a cut trace, `unknown`.

    Past the limit, the labels that were seen first are kept, so every node can be reached from `start`.
    A label lists its atoms in the order of `atoms`.
    """
    is_drawn = np.array([_NOT_DRAWN.isdisjoint(labels) for labels in table.label_sets], np.bool_)
    rows = is_drawn.take(table.label_ids)
    label_ids = table.label_ids[rows]
    seen = list(dict.fromkeys(table.label_sets[i] for i in _in_order_seen(label_ids, len(is_drawn))))
    node_of = {labels: node for node, labels in enumerate(seen[: MOST_NODES - 2], start=_START + 1)}
    places = {atom: place for place, atom in enumerate(atoms)}
    sink = len(node_of) + 1
    nodes = np.array([node_of.get(labels, _LEFT_OUT) for labels in table.label_sets], np.int8).take(label_ids)
    return Structure(
        labels=(
            ("start",),
            *(_in_reading_order(labels, places) for labels in node_of),
            ("unknown" if table.cut else "end",),
        ),
        counts=(1, *np.bincount(nodes)[1:sink].tolist(), 1),
        edges=_edges(nodes, table.packets[rows], sink, table.cut),
        nodes_left_out=len(seen) - len(node_of),
    )


def _in_order_seen(label_ids: NDArray[np.int32], how_many: int) -> list[int]:
    never = len(label_ids)
    first_rows = np.full(how_many, never)
    np.minimum.at(first_rows, label_ids, np.arange(never))
    return [int(i) for i in label_ids.take(np.sort(first_rows[first_rows < never]))]


def _in_reading_order(labels: frozenset[str], places: dict[str, int]) -> tuple[str, ...]:
    return tuple(sorted(labels, key=lambda atom: (places.get(atom, len(places)), atom)))


def _edges(
    nodes: NDArray[np.int8], packets: NDArray[np.int64], sink: int, cut: bool
) -> tuple[tuple[int, int], ...]:
    order = packets.argsort(kind="stable")
    nodes, packets = nodes.take(order), packets.take(order)
    begins = np.ones(len(nodes), np.bool_)
    begins[1:] = packets[1:] != packets[:-1]
    joined = np.zeros((_LEFT_OUT + 1, _LEFT_OUT + 1), np.bool_)
    joined[np.where(begins, _START, np.roll(nodes, 1)), nodes] = True
    joined[nodes[np.roll(begins, -1)], sink] = True
    joined[_START, sink] = cut or not len(nodes)
    joined[sink, sink] = not cut
    return tuple((source, target) for source, target in np.argwhere(joined[:_LEFT_OUT, :_LEFT_OUT]).tolist())
