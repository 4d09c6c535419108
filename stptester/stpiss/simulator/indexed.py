"""The reference node's searches, by index: looking at every packet is too slow for buffers of thousands."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection
from itertools import count
from typing import Any

from stptester.stpiss.node.lifecycle import Entry, Input, State
from stptester.stpiss.node.node import Node
from stptester.stpiss.node.semantics import DATA_KINDS
from stptester.stpiss.wire.packet import Packet

_Key = tuple[int, ...]


class _Index:
    """Entries in the order of their keys, which all differ."""

    def __init__(self) -> None:
        self.keys: list[_Key] = []
        self.entries: list[Entry] = []
        self._key_of: dict[int, _Key | None] = {}

    def put(self, entry: Entry, key: _Key | None) -> None:
        """None takes the entry out."""
        if old := self._key_of.pop(id(entry), None):
            at = bisect_left(self.keys, old)
            del self.keys[at], self.entries[at]
        if key:
            at = bisect_left(self.keys, key)
            self.keys.insert(at, key)
            self.entries.insert(at, entry)
            self._key_of[id(entry)] = key

    def between(self, low: int, high: int) -> list[Entry]:
        """Those whose keys begin with a number in this range, ends included."""
        return self.entries[bisect_left(self.keys, (low,)) : bisect_left(self.keys, (high + 1,))]


class IndexedNode(Node):
    """Behaves as `Node` does. A subclass may change an entry only in `apply`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._serials = count()
        self._forget_all()

    def flush(self) -> None:
        super().flush()
        self._forget_all()

    def store(self, entry: Entry) -> None:
        super().store(entry)
        self._positions[id(entry)] = DATA_KINDS.index(entry.packet.kind), next(self._serials)
        self._file(entry)

    def drop(self, entry: Entry) -> None:
        super().drop(entry)
        del self._positions[id(entry)]
        self._release_id(entry)
        for index in (self._by_deadline, self._by_rank, self._by_ack):
            index.put(entry, None)

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        super().apply(entry, happened, now_ns)
        self._file(entry)

    def run_timers(self, now_ns: int) -> None:
        if due := self.due(now_ns):
            super().run_timers(now_ns)
            # A subclass may put a timer off without passing it on to `apply` here.
            for entry in due:
                self._file(entry)

    def next_deadline_ns(self) -> int | None:
        return self._by_deadline.keys[0][0] if self._positions else None

    def due(self, now_ns: int) -> list[Entry]:
        return self._by_deadline.between(0, now_ns) if self._positions else []

    def first_ready(self) -> Entry | None:
        return self._by_rank.entries[0] if self._by_rank.entries else None

    def taken_ids(self) -> Collection[int | None]:
        return self._taken

    def candidates_for(self, ack: Packet) -> list[Entry]:
        key = self.matcher.key(ack)
        return self._by_ack.between(key, key)

    def _forget_all(self) -> None:
        self._by_deadline, self._by_rank, self._by_ack = _Index(), _Index(), _Index()
        #: They sort as `entries()` does, which settles ties.
        self._positions: dict[int, _Key] = {}
        self._ids: dict[int, int | None] = {}
        self._taken: Counter[int | None] = Counter()

    def _file(self, entry: Entry) -> None:
        position = self._positions.get(id(entry))
        if position is None:
            return
        ready = entry.state is not State.AWAITING_ACK
        self._by_rank.put(entry, (*self.rank(entry), *position) if ready else None)
        self._by_deadline.put(entry, (self._deadline_ns(entry), *position))
        if self._ids.get(id(entry), -1) != entry.packet.packet_id:
            self._release_id(entry)
            self._ids[id(entry)] = entry.packet.packet_id
            self._taken[entry.packet.packet_id] += 1
            self._by_ack.put(entry, (self.matcher.key(entry.packet), *position))

    def _release_id(self, entry: Entry) -> None:
        if (packet_id := self._ids.pop(id(entry), -1)) != -1:
            self._taken[packet_id] -= 1
            if not self._taken[packet_id]:
                del self._taken[packet_id]
