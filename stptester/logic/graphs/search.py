"""Searches of a Kripke structure's edges. Each is one scipy call, so a deep graph takes no extra passes."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from stptester.logic.graphs.kripke import Indexes, Kripke, Mask


class Graph:
    def __init__(self, kripke: Kripke) -> None:
        self._kripke = kripke
        self.size = len(kripke.names)

    def only(self, states: Indexes | list[int]) -> Mask:
        mask = np.zeros(self.size, np.bool_)
        mask[states] = True
        return mask

    def before(self, goal: Mask) -> Mask:
        """The states with a successor in `goal`."""
        return np.logical_or.reduceat(goal.take(self._kripke.targets), self._kripke.offsets[:-1])

    def reaching(self, keep: Mask, goal: Mask) -> Mask:
        """The states from which some path stays in `keep` until it is in `goal`."""
        if not goal.any() or not (keep & ~goal).any():
            return goal
        found = breadth_first_order(self._backwards(keep, goal), self.size, return_predecessors=False)
        return self.only(found[1:])

    def shortest_path(self, sources: Mask, keep: Mask, goal: Mask) -> list[int]:
        """From any of `sources`, through `keep`, to `goal`; empty if there is none."""
        found, towards_goal = breadth_first_order(self._backwards(keep, goal), self.size)
        path = found[1:][sources.take(found[1:])][:1].tolist()
        while path and not goal[path[-1]]:
            path.append(towards_goal.item(path[-1]))
        return list(path)

    def components(self, keep: Mask) -> tuple[Indexes, Mask]:
        """Each state's strongly connected component within `keep`, and whether it lies on a cycle there."""
        _, numbers = connected_components(self._backwards(keep, self.only([])), connection="strong")
        numbers = numbers[: self.size]
        return numbers, (np.bincount(numbers) > 1).take(numbers) | (keep & self._loops)

    def _backwards(self, keep: Mask, roots: Mask) -> "csr_array[np.float64]":
        """The edges that leave `keep`, reversed, and one more state with an edge to each of `roots`."""
        offsets, sources = self._reversed
        if not keep.all():
            kept = keep.take(sources)
            kept_before = np.zeros(len(kept) + 1, np.int32)
            kept.cumsum(dtype=np.int32, out=kept_before[1:])
            offsets, sources = kept_before.take(offsets), sources.compress(kept)
        sources = np.concatenate((sources, np.flatnonzero(roots)), dtype=np.int32)
        offsets = np.concatenate((offsets, [len(sources)]), dtype=np.int32)
        # scipy wants float weights, and these searches never read them.
        weights = np.broadcast_to(1.0, len(sources))
        return csr_array((weights, sources, offsets), shape=(self.size + 1, self.size + 1))

    @cached_property
    def _matrix(self) -> "csr_array[np.bool_]":
        offsets, targets = self._kripke.offsets, self._kripke.targets
        return csr_array((np.ones(len(targets), np.bool_), targets, offsets), shape=(self.size, self.size))

    @cached_property
    def _reversed(self) -> tuple[Indexes, Indexes]:
        by_target = self._matrix.tocsc()
        return by_target.indptr, by_target.indices

    @cached_property
    def _loops(self) -> Mask:
        return self._matrix.diagonal()
