"""How many packets a capture has of each protocol, direction and address."""

from collections import Counter
from collections.abc import Iterator

from stptester.records import Identity
from stptester.trace.captures.capture import Way

_MOST_KINDS = 10_000
_MOST_LISTED = 20
_WAY_WORDS = {"out": "towards the device", "in": "from the device's side", None: "direction unknown"}


class Census:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, Way | None, str, bool]] = Counter()
        self.packets = self.left_out = 0

    def count(self, way: Way | None, identity: Identity) -> None:
        self.packets += 1
        self.left_out += not identity.judged
        kind = identity.protocol, way, identity.addresses, identity.judged
        if len(self._counts) < _MOST_KINDS or kind in self._counts:
            self._counts[kind] += 1

    def lines(self) -> Iterator[str]:
        """A table of the commonest kinds."""
        commonest = self._counts.most_common(_MOST_LISTED)
        rows = [
            (f"{count:,}", protocol, _WAY_WORDS[way], addresses, "" if judged else "left out")
            for (protocol, way, addresses, judged), count in commonest
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for number, *cells in rows:
            yield "  ".join([number.rjust(widths[0]), *map(str.ljust, cells, widths[1:])]).rstrip()
        if more := self.packets - sum(count for _, count in commonest):
            yield f"and {more:,} more"
