"""Where a server meets its one client: a TCP port or a pseudo-terminal. Nothing here blocks."""

import os
import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from heapq import nlargest
from selectors import EVENT_READ, EVENT_WRITE, BaseSelector

from spwlink.link import OpenError
from spwlink.stalls import MOST_STALLS, format_answer, socket_name

#: A client that falls this far behind is dropped.
MAX_BACKLOG_BYTES = 4 << 20

_READ_BYTES = 1 << 16

#: A stall shows only as a late waking, so the server wakes this often while a client may ask.
HEARTBEAT_NS = 2_000_000

_SHORTEST_STALL_NS = 1_000_000


class Port(ABC):
    """Registers its files with the selector, each with the method to call when it can be read."""

    #: Whether a client's coming wakes the selector; if not, `look_for_client` must be called often.
    wakes_on_connect = True

    def __init__(self, selector: BaseSelector, name: str) -> None:
        self.name = name
        #: As a client on this computer knows the port.
        self.address = name
        self.on_data: Callable[[bytes], None] = lambda data: None
        self.on_drop: Callable[[], None] = lambda: None
        self._selector = selector
        self._client: int | None = None
        self._backlog = bytearray()

    @property
    def connected(self) -> bool:
        return self._client is not None

    def queue(self, data: bytes) -> None:
        """Keep bytes for `flush`; with nobody connected they are dropped."""
        if len(self._backlog) > MAX_BACKLOG_BYTES:
            self.drop_client()
        if self.connected:
            self._backlog += data

    def flush(self) -> None:
        if self._client is None or not self._backlog:
            return
        try:
            del self._backlog[: self._write(self._backlog)]
        except BlockingIOError:
            pass
        except OSError:
            self._backlog.clear()  # The client has gone, but what it sent is still to be read.
        self._selector.modify(self._client, EVENT_READ | (EVENT_WRITE if self._backlog else 0), self._take)

    def drop_client(self) -> None:
        if self._client is not None:
            self._selector.unregister(self._client)
            self._client = None
            self._backlog.clear()
            self.on_drop()

    def _adopt(self, client: int) -> None:
        self._client = client
        self._selector.register(client, EVENT_READ, self._take)

    def _take(self) -> None:
        try:
            data = self._read()
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self.on_data(data)
        else:
            self.drop_client()

    @abstractmethod
    def look_for_client(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _read(self) -> bytes: ...

    @abstractmethod
    def _write(self, data: bytearray) -> int: ...


class SocketPort(Port):
    _socket: socket.socket

    def __init__(self, selector: BaseSelector, name: str, listener: socket.socket) -> None:
        super().__init__(selector, name)
        self._listener = listener
        listener.setblocking(False)
        selector.register(listener, EVENT_READ, self.look_for_client)

    def look_for_client(self) -> None:
        with suppress(OSError):  # It may have gone again already.
            client, _ = self._listener.accept()
            if self.connected:
                self._take()  # The old client's last words.
            self.drop_client()
            self._socket = client
            client.setblocking(False)
            self._adopt(client.fileno())
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # A local socket refuses this.

    def drop_client(self) -> None:
        if self.connected:
            super().drop_client()
            self._socket.close()

    def close(self) -> None:
        self.drop_client()
        self._listener.close()

    def _read(self) -> bytes:
        return self._socket.recv(_READ_BYTES)

    def _write(self, data: bytearray) -> int:
        return self._socket.send(data)


class TcpPort(SocketPort):
    def __init__(self, selector: BaseSelector, host: str, port: int) -> None:
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        if not 0 <= port <= 0xFFFF:
            raise OpenError(f"cannot listen on {shown}:{port}: a port is a number from 0 to 65535")
        try:
            # This sets SO_REUSEADDR, except on Windows, where that would let two servers share a port.
            listener = socket.create_server((host, port), family=family)
        except (OSError, TypeError) as error:
            cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
            raise OpenError(f"cannot listen on {shown}:{port}: {cause}") from error
        host, port = listener.getsockname()[:2]
        super().__init__(selector, f"{shown}:{port}", listener)
        self.address = f"{host} {port}"


class PtyPort(Port):
    """Only the client holds the terminal open, so reading our side fails while there is none."""

    wakes_on_connect = False
    _master: int

    def __init__(self, selector: BaseSelector) -> None:
        if sys.platform == "win32":
            raise OpenError("Windows has no pseudo-terminals; serve on TCP")
        import tty

        try:
            self._master, terminal = os.openpty()
        except OSError as error:
            raise OpenError(f"cannot make a pseudo-terminal: {error.strerror or error}") from error
        super().__init__(selector, os.ttyname(terminal))
        tty.setraw(terminal)
        os.close(terminal)
        os.set_blocking(self._master, False)

    def look_for_client(self) -> None:
        self._adopt(self._master)
        self._take()

    def close(self) -> None:
        self.drop_client()
        os.close(self._master)

    def _read(self) -> bytes:
        return os.read(self._master, _READ_BYTES)

    def _write(self, data: bytearray) -> int:
        return os.write(self._master, data)


class StallPort(SocketPort):
    """The server's side of `spwlink.stalls`."""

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
