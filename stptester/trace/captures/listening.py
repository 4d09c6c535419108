"""When each direction was being recorded, in a capture of several files."""

from collections import defaultdict, deque
from collections.abc import Hashable
from functools import cached_property

from stptester.trace.captures.capture import OPPOSITE, Capture, Way
from stptester.trace.captures.order import Sighting

#: More exchanges than a link carries within one deadline.
_AT_AN_EDGE = 4096


class _Edges:
    """The first and the last exchanges that one file has in one direction."""

    def __init__(self) -> None:
        self._first: list[Hashable] = []
        self._last: deque[Hashable] = deque(maxlen=_AT_AN_EDGE)

    def add(self, exchange: Hashable) -> None:
        (self._first if len(self._first) < _AT_AN_EDGE else self._last).append(exchange)

    @cached_property
    def exchanges(self) -> set[Hashable]:
        return {*self._first, *self._last}


class Listening:
    """Recorders are started and stopped one by one, and a file shows that its own ran only within its span.

    Give it every packet with `count`, and then ask `lacks_other_half`.
    """

    def __init__(self, capture: Capture, answer_within_ns: int) -> None:
        self._capture, self._within_ns = capture, answer_within_ns
        self._files: dict[Way | None, dict[str, _Edges]] = defaultdict(lambda: defaultdict(_Edges))

    def count(self, packet: Sighting) -> None:
        self._files[packet.way][packet.frame.file].add(packet.exchange)

    def lacks_other_half(self, packet: Sighting) -> bool:
        """Whether this packet's answer, or what it answers, may have passed unrecorded."""
        if not (packet.frame.file and packet.way and packet.identity.judged and packet.exchange):
            return False
        t, margin_ns = packet.frame.time_ns, self._within_ns + self._capture.resolution_ns
        from_ns, to_ns = (t - margin_ns, t) if packet.identity.answer else (t, t + margin_ns)
        files = self._files[OPPOSITE[packet.way]]
        for file, edges in files.items():
            first_ns, last_ns = self._capture.spans[file]
            if first_ns <= from_ns and to_ns <= last_ns:
                return False
            if first_ns - margin_ns <= t <= last_ns + margin_ns and packet.exchange in edges.exchanges:
                return False
        return bool(files)
