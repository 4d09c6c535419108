"""A trace as a tree, and the scans over sets of its states.

The rows are laid out branch after branch, and a set of states is a Python integer with one bit for each:
`start` is the highest bit, the rows follow, and the sink is bit 0. The sink is `end` or, in a cut trace, the
unknown successor. A state's future is thus in the bits just below it, so "next" is a shift and "until" is
the carry of one addition, whatever the number of branches. Ten million states take 1.25 MB a set.
"""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from stptester.logic.traces.table import StateTable
from stptester.records import Over

States = int
SINK: States = 1

_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1
_ROWS_AT_ONCE = 1 << 16


class Tree:
    """A place is an index into the laid-out rows; `rows[place]` is the row of the table."""

    def __init__(self, table: StateTable, over: Over) -> None:
        self.times, self.end_ns, self.cut = table.times, table.end_ns, table.cut
        self.size = len(table.times)
        self.start: States = 1 << (self.size + 1)
        self.all: States = (self.start << 1) - 1
        self.rows, self._begins = _lay_out(table, over)
        self._label_ids = table.label_ids.take(self.rows)
        self._label_sets = table.label_sets
        self._atoms = {"start": self.start, "end": 0 if table.cut else SINK}
        self._labelled: dict[str, States] = {}
        firsts = self.pack(self._begins)
        self.lasts: States = (firsts << 1 | SINK << 1) & ~self.start
        another_may_come = table.cut and over == "packets"
        self.after_start: States = firsts | (SINK if another_may_come or not self.size else 0)
        self._inner = self.all ^ self.start ^ self.lasts ^ SINK

    def pack(self, by_place: NDArray[np.bool_]) -> States:
        return int.from_bytes(np.packbits(by_place).tobytes()) >> (-self.size % 8) << 1

    def unpack(self, states: States) -> NDArray[np.bool_]:
        packed = ((states & ~self.start) >> 1 << (-self.size % 8)).to_bytes((self.size + 7) // 8)
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=self.size).view(np.bool_)

    def place_of(self, states: States) -> int:
        """The lowest place in a set of rows."""
        return self.size + 1 - states.bit_length()

    def state_at(self, place: int) -> States:
        return 1 << (self.size - place)

    def labelled(self, atom: str) -> States:
        if atom not in self._labelled:
            by_label = bytes([atom in labels for labels in self._label_sets])
            rows = self.pack(np.frombuffer(by_label, np.bool_).take(self._label_ids)) if 1 in by_label else 0
            self._labelled[atom] = rows | self._atoms.get(atom, 0)
        return self._labelled[atom]

    def next(self, target: States, universal: bool) -> States:
        found = (target << 1) & self._inner
        if target & SINK:
            found |= self.lasts | SINK
        return found | self._start_if_next(target, universal)

    def until(self, keep: States, goal: States, universal: bool) -> States:
        generates = goal & ~self.start
        if goal & SINK:
            generates |= keep & self.lasts
        carries = generates | (keep & self._inner)
        found = ((carries + generates) ^ carries ^ generates) >> 1
        return found | (goal & self.start) | (keep & self._start_if_next(found, universal))

    def _start_if_next(self, target: States, universal: bool) -> States:
        reached = target & self.after_start
        return self.start if (reached == self.after_start if universal else reached) else 0

    def from_time(self, time_ns: int) -> States:
        """The states at or after a time. The unknown successor has no time, and is never among them."""
        sink = SINK if self.end_ns >= time_ns and not self.cut else 0
        if time_ns <= 0:
            return self.all ^ SINK | sink
        if not self.size or time_ns > int(self.times[-1]):
            return sink
        return self.pack(self.rows >= int(self.times.searchsorted(time_ns))) | sink

    def between(self, low_ns: int, high_ns: int) -> States:
        return self.from_time(low_ns) & ~self.from_time(high_ns + 1)

    def outlasting(self, high_ns: int) -> States:
        """The states whose window reaches past the observation."""
        if self.cut:  # the very next record could have had the time of the last one
            return self.from_time(self.end_ns - high_ns) | SINK
        return self.from_time(self.end_ns - high_ns + 1)

    def within(self, goal: States, low_ns: int, high_ns: int, universal: bool) -> States:
        """The states followed by a recorded `goal` state between `low_ns` and `high_ns` later."""
        if low_ns > high_ns or not goal:
            return 0
        found = self._rows_within(goal, low_ns, high_ns)
        if goal & SINK and not self.cut:
            found |= self.between(self.end_ns - high_ns, self.end_ns - low_ns) & ~self.start
        return found | self.start & self.until(self.all, goal & self.between(low_ns, high_ns), universal)

    def _rows_within(self, goal: States, low_ns: int, high_ns: int) -> States:
        goals = self._keys[self.unpack(goal)]
        if not len(goals):
            return 0
        found = np.empty(self.size, np.bool_)
        for begin in range(0, self.size, _ROWS_AT_ONCE):
            keys = self._keys[begin : begin + _ROWS_AT_ONCE]
            times = self.times.take(keys & _ROW_MASK)
            if low_ns:
                # Capped to avoid overflow. A row found only because of the cap fails the delay test below.
                opens = np.minimum(times, np.iinfo(np.int64).max - low_ns) + low_ns
                keys = keys & ~_ROW_MASK | self.times.searchsorted(opens)
            nearest = goals.take(goals.searchsorted(keys), mode="clip")
            delays = self.times.take(nearest & _ROW_MASK) - times
            ahead = (nearest >= keys) & (nearest <= keys | _ROW_MASK)
            found[begin : begin + _ROWS_AT_ONCE] = ahead & (delays >= low_ns) & (delays <= high_ns)
        return self.pack(found)

    @cached_property
    def _keys(self) -> NDArray[np.int64]:
        """Branch and row in one ascending number, so that one search serves all branches."""
        keys = self._begins.cumsum(dtype=np.int64)
        keys <<= _ROW_BITS
        keys |= self.rows
        return keys

    def branch_around(self, state: States) -> range:
        """The places of the branch that a row is on."""
        above = self.after_start & -state
        return range(self.place_of(above & -above), self.place_of(self.lasts & ((state << 1) - 1)) + 1)

    def branches_from(self, firsts: States) -> States:
        """All rows of the branches that begin in `firsts`."""
        chosen = self.unpack(firsts)[self._begins]
        return self.pack(chosen[self._begins.cumsum(dtype=np.int32) - 1])

    def earliest(self, states: States) -> States:
        """The member that was recorded first, or 0 from an empty set."""
        if states & self.start or states <= SINK:
            return states & self.start or states
        rows = np.where(self.unpack(states), self.rows, self.size)
        return self.state_at(int(rows.argmin()))


def _lay_out(table: StateTable, over: Over) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The row at each place, and whether a branch begins there."""
    begins = np.zeros(len(table.times), np.bool_)
    begins[:1] = True
    if over == "timeline":
        return np.arange(len(begins), dtype=np.int32), begins
    rows = table.packets.argsort(kind="stable")
    packets = table.packets.take(rows)
    np.not_equal(packets[1:], packets[:-1], out=begins[1:])
    return rows.astype(np.int32), begins


_TREES: WeakKeyDictionary[StateTable, dict[Over, Tree]] = WeakKeyDictionary()


def tree_of(table: StateTable, over: Over) -> Tree:
    trees = _TREES.setdefault(table, {})
    if over not in trees:
        trees[over] = Tree(table, over)
    return trees[over]
