"""The server's side of `spwlink.stalls`."""

import socket
from heapq import nlargest
from selectors import BaseSelector

from spwlink.server.ports import SocketPort
from spwlink.stalls import MOST_STALLS, format_answer, socket_name

#: A stall shows only as a late waking, so the server wakes this often while a client may ask.
HEARTBEAT_NS = 2_000_000

_SHORTEST_STALL_NS = 1_000_000


class StallPort(SocketPort):
    def __init__(self, selector: BaseSelector, name: str, listener: socket.socket) -> None:
        super().__init__(selector, name, listener)
        self.on_data = self._note_question
        self._stalls_ns: list[int] = []
        self._asked = False
        self._awake_ns: int | None = None

    @classmethod
    def beside(cls, address: str, selector: BaseSelector) -> "StallPort | None":
        """None if this system does not allow it; the link is served all the same."""
        if (name := socket_name(address)) is None:
            return None
        try:
            return cls(selector, name, socket.create_server(name, family=socket.AF_UNIX))
        except OSError:
            return None

    def note_awake(self, now_ns: int) -> None:
        """After each round of the server's work, so that an answer follows all that was due before it."""
        away_ns = 0 if self._awake_ns is None else now_ns - self._awake_ns
        self._awake_ns = now_ns if self.connected else None
        if away_ns > HEARTBEAT_NS + _SHORTEST_STALL_NS:
            self._stalls_ns = nlargest(MOST_STALLS, [*self._stalls_ns, away_ns])
        if self._asked:
            self.queue(format_answer(self._stalls_ns))
            self.flush()
            self._asked, self._stalls_ns = False, []

    def _note_question(self, _: bytes) -> None:
        self._asked = True
