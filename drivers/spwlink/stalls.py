"""How a served simulation tells a client on the same computer when its host kept it waiting.

SSDTP has no frame that every peer ignores, so this goes over a local socket that is named after the server's
address. Only Linux has such names, which end with their process. The client sends one byte. The server, once
it runs, answers with one line: the lengths, in nanoseconds, of its longest stalls since the last answer.
"""

import socket
import sys
from collections.abc import Iterable
from select import select

#: No more stalls than this are kept for one answer.
MOST_STALLS = 16

_LONGEST_ANSWER_BYTES = 1024


def socket_name(address: str) -> str | None:
    """None on a system that has no such names. `address` is a host and a port, or a terminal's path."""
    return f"\0spwlink-stalls {address}"[:100] if sys.platform == "linux" else None


def format_answer(stalls_ns: Iterable[int]) -> bytes:
    return " ".join(map(str, stalls_ns)).encode() + b"\n"


class StallClient:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._asked = False

    @classmethod
    def of_server_at(cls, addresses: Iterable[str]) -> "StallClient | None":
        """None if no simulation is served at any of them."""
        for name in filter(None, map(socket_name, addresses)):
            connection = socket.socket(socket.AF_UNIX)
            connection.setblocking(False)
            if connection.connect_ex(name) == 0:
                return cls(connection)
            connection.close()
        return None

    def ask(self, timeout_s: float) -> list[int] | None:
        """None while the server stands still. A server that has gone shows on the link itself."""
        try:
            if not self._asked:
                self._socket.send(b"?")
                self._asked = True
            if not select((self._socket,), (), (), timeout_s)[0]:
                return None
            self._asked = False
            return [int(word) for word in self._socket.recv(_LONGEST_ANSWER_BYTES).split() if word.isdigit()]
        except OSError:
            return []

    def close(self) -> None:
        self._socket.close()
