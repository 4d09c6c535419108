"""Lays out a folded Kripke structure in layers, from `start` at the top to `end` at the bottom.

This is Sugiyama's method: turn the edges that close a cycle, give each node a layer, give an edge a lane
in each layer that it crosses, and move everything towards its neighbours. Lengths are in SVG pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from textwrap import wrap
from typing import NamedTuple

from stptester.judge.results import Structure
from stptester.text import printable

LINE_HEIGHT = 13

_CHARACTER_WIDTH = 6.7
_COLUMNS = 24
_MOST_LINES = 5
_PADDING = 8
_LEAST_WIDTH = 64
_GAP = 22
_LAYER_GAP = 30
_LOOP = 20
#: Edges that run upwards meet a node off its middle, so that a cycle of two shows both.
_UPWARD_OFFSET = 16

Edge = tuple[int, int]


@dataclass(eq=False)
class Box:
    """A node or, with no lines, an edge's lane. `x` is its middle."""

    layer: int
    lines: Sequence[str] = ()
    width: int = 0
    height: int = 0
    x: int = 0
    top: int = 0
    layer_bottom: int = 0
    above: list["Box"] = field(default_factory=list)
    below: list["Box"] = field(default_factory=list)


class Drawing(NamedTuple):
    width: int
    height: int
    #: In the structure's order.
    nodes: list[Box]
    #: SVG path data for each edge, from its source to its target.
    edges: list[str]


def lay_out_structure(structure: Structure) -> Drawing:
    depths = _depths(len(structure.labels), structure.edges)
    nodes = [_node(labels, depth) for labels, depth in zip(structure.labels, depths, strict=True)]
    lanes: dict[tuple[Box, bool, int], Box] = {}
    routes = [_route(nodes[source], nodes[target], lanes) for source, target in structure.edges]
    boxes = [*nodes, *lanes.values()]
    layers = [[box for box in boxes if box.layer == depth] for depth in range(max(depths) + 1)]
    return Drawing(_place_across(layers), _place_down(layers), nodes, list(map(_path, routes)))


def _depths(size: int, edges: Sequence[Edge]) -> list[int]:
    """The longest path to each node, with the edges that close a cycle turned round."""
    order = _depth_first_order(size, edges)
    rank = {node: place for place, node in enumerate(order)}
    depths = [0] * size
    for upper, lower in sorted(sorted((rank[source], rank[target])) for source, target in edges):
        if upper != lower:
            depths[order[lower]] = max(depths[order[lower]], depths[order[upper]] + 1)
    depths[-1] = max(depths[:-1]) + 1
    return depths


def _depth_first_order(size: int, edges: Sequence[Edge]) -> list[int]:
    visited: set[int] = set()
    finished: list[int] = []

    def visit(node: int) -> None:
        if node not in visited:
            visited.add(node)
            for source, target in edges:
                if source == node:
                    visit(target)
            finished.append(node)

    for node in range(size):
        visit(node)
    return finished[::-1]


def _node(labels: Sequence[str], layer: int) -> Box:
    lines = wrap(printable(" ".join(labels)), _COLUMNS, max_lines=_MOST_LINES, placeholder="…") or ["∅"]
    width = max(round(max(map(len, lines)) * _CHARACTER_WIDTH) + 2 * _PADDING, _LEAST_WIDTH)
    # One more line holds the node's name.
    return Box(layer, lines, width, (len(lines) + 1) * LINE_HEIGHT + _PADDING)


def _route(source: Box, target: Box, lanes: dict[tuple[Box, bool, int], Box]) -> list[Box]:
    """Edges that come to one target from the same side share their lanes."""
    if source is target:
        return [source]
    downwards = source.layer < target.layer
    step = 1 if downwards else -1
    crossed = range(source.layer + step, target.layer, step)
    route = [source, *(lanes.setdefault((target, downwards, layer), Box(layer)) for layer in crossed), target]
    for upper, lower in pairwise(route[::step]):
        if lower not in upper.below:
            upper.below.append(lower)
            lower.above.append(upper)
    return route


def _place_across(layers: list[list[Box]]) -> int:
    """Returns the width."""
    for downwards in (True, False, True, False, True):
        for layer in layers if downwards else reversed(layers):
            _settle(layer, downwards)
    boxes = [box for layer in layers for box in layer]
    left = min(box.x - box.width // 2 for box in boxes) - _GAP
    for box in boxes:
        box.x -= left
    return max(box.x + box.width // 2 for box in boxes) + _GAP


def _settle(layer: list[Box], downwards: bool) -> None:
    """Moves each box as near to its neighbours in the layer before as the others leave room for."""
    wanted = {}
    for box in layer:
        neighbours = (box.above if downwards else box.below) or [box]
        wanted[box] = sum(neighbour.x for neighbour in neighbours) // len(neighbours)
    layer.sort(key=wanted.__getitem__)
    packed = [0, *accumulate((left.width + right.width) // 2 + _GAP for left, right in pairwise(layer))]
    shifts = [wanted[box] - x for box, x in zip(layer, packed, strict=True)]
    # Pushing right and pushing left both keep the gaps, and so does their mean.
    rightwards, leftwards = list(accumulate(shifts, max)), list(accumulate(reversed(shifts), min))[::-1]
    for box, x, right, left in zip(layer, packed, rightwards, leftwards, strict=True):
        box.x = x + (right + left) // 2


def _place_down(layers: list[list[Box]]) -> int:
    """Returns the height."""
    top = _PADDING
    for layer in layers:
        bottom = top + max(box.height for box in layer)
        for box in layer:
            box.top, box.layer_bottom = top, bottom
        top = bottom + _LAYER_GAP
    return top - _LAYER_GAP + _PADDING


def _path(route: Sequence[Box]) -> str:
    first = route[0]
    if len(route) == 1:
        right, middle = first.x + first.width // 2, first.top + first.height // 2
        return f"M{right} {middle - 7}c{_LOOP} -8 {_LOOP} 22 0 14"
    if first.layer < route[1].layer:
        steps = (f"V{a.layer_bottom}{_bend(a.x, a.layer_bottom, b.x, b.top)}" for a, b in pairwise(route))
        return f"M{first.x} {first.top + first.height}{''.join(steps)}V{route[-1].top}"
    steps = (
        f"{_bend(_upward_x(a), a.top, _upward_x(b), b.layer_bottom)}V{b.top + b.height}"
        for a, b in pairwise(route)
    )
    return f"M{_upward_x(first)} {first.top}{''.join(steps)}"


def _upward_x(box: Box) -> int:
    return box.x + (_UPWARD_OFFSET if box.lines else 0)


def _bend(from_x: int, from_y: int, to_x: int, to_y: int) -> str:
    """It stops short: an arrowhead takes its direction from the straight piece that follows."""
    end_y = to_y + (-6 if to_y > from_y else 6)
    middle = (from_y + end_y) // 2
    return f"C{from_x} {middle} {to_x} {middle} {to_x} {end_y}"
