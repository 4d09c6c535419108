"""A trace's states in columns, as the checker takes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stptester.records import NO_PACKET


@dataclass(frozen=True, eq=False)
class StateTable:
    """One row for each state, in the file's order. Times never decrease.

    Row i has the atoms `label_sets[label_ids[i]]`. `end_ns` is the time of the end record or, if the trace
    is `cut`, of the last record. The checker caches what it derives, so do not modify the arrays.
    """

    times: NDArray[np.int64]
    packets: NDArray[np.int64]
    label_ids: NDArray[np.int32]
    label_sets: Sequence[frozenset[str]]
    end_ns: int
    cut: bool

    @classmethod
    def from_states(
        cls, states: Iterable[tuple[int, int | None, Iterable[str]]], end_ns: int, cut: bool
    ) -> "StateTable":
        """From (time, packet or None, atoms) triples."""
        times, packets, label_ids = [], [], []
        ids: dict[frozenset[str], int] = {}
        for time, packet, atoms in states:
            times.append(time)
            packets.append(NO_PACKET if packet is None else packet)
            label_ids.append(ids.setdefault(frozenset(atoms), len(ids)))
        return cls(
            np.array(times, np.int64),
            np.array(packets, np.int64),
            np.array(label_ids, np.int32),
            list(ids),
            end_ns,
            cut,
        )
