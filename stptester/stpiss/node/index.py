"""The buffered packets in sorted order: looking at every packet is too slow for buffers of thousands."""

from bisect import bisect_left

from stptester.stpiss.node.lifecycle import Entry

Key = tuple[int, ...]


class SortedEntries:
    """Entries in the order of their keys, which all differ."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._keys: list[Key] = []
        self._key_of: dict[Entry, Key] = {}

    def put(self, entry: Entry, key: Key | None) -> None:
        """None takes the entry out."""
        if key == self._key_of.get(entry):
            return
        if old := self._key_of.pop(entry, None):
            at = bisect_left(self._keys, old)
            del self._keys[at], self.entries[at]
        if key:
            at = bisect_left(self._keys, key)
            self._keys.insert(at, key)
            self.entries.insert(at, entry)
            self._key_of[entry] = key

    def between(self, low: int, high: int) -> list[Entry]:
        """Those whose keys begin with a number in this range, ends included."""
        return self.entries[bisect_left(self._keys, (low,)) : bisect_left(self._keys, (high + 1,))]


class Index:
    """It holds nothing that does not follow from the buffers, and so is no part of a node's state."""

    def __init__(self) -> None:
        self.by_rank, self.by_deadline, self.by_id = SortedEntries(), SortedEntries(), SortedEntries()
        #: They sort as the buffers do, which settles ties.
        self._positions: dict[Entry, Key] = {}
        self._added = 0

    def add(self, entry: Entry, buffer_number: int) -> None:
        self._added += 1
        self._positions[entry] = buffer_number, self._added

    def sort(self, entry: Entry, rank: Key | None, deadline_ns: int, id_key: int) -> None:
        """A packet that is not ready to be sent has no rank."""
        position = self._positions[entry]
        self.by_rank.put(entry, rank and (*rank, *position))
        self.by_deadline.put(entry, (deadline_ns, *position))
        self.by_id.put(entry, (id_key, *position))

    def remove(self, entry: Entry) -> None:
        del self._positions[entry]
        for entries in (self.by_rank, self.by_deadline, self.by_id):
            entries.put(entry, None)
