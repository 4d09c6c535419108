"""The `ssdtp://` driver."""

import socket
from contextlib import suppress
from select import select
from time import monotonic

from spwlink.link import SEND_TIMEOUT_S, Link, OpenError
from spwlink.settings import TcpSettings
from spwlink.ssdtp.link import SsdtpLink
from spwlink.url import LinkUrl

CONNECT_TIMEOUT_S = 5.0

_READ_BYTES = 1 << 16
# A pulled cable sends no reset. Without these, a bridge that has gone would pass for a silent device.
_TCP_OPTIONS = {
    "TCP_NODELAY": 1,
    "TCP_KEEPIDLE": 2,
    "TCP_KEEPINTVL": 1,
    "TCP_KEEPCNT": 3,
    "TCP_USER_TIMEOUT": int(SEND_TIMEOUT_S * 1000),
}
_QUICK_ACK: int | None = getattr(socket, "TCP_QUICKACK", None)


def open_tcp(url: LinkUrl, context: object) -> Link:
    settings = TcpSettings.from_url(url)
    stream = _TcpStream(settings.host, settings.port)
    return SsdtpLink(stream, settings.bridge, stream.local_addresses())


class _TcpStream:
    byte_ns = 0
    longest_gap_ns = int(SEND_TIMEOUT_S * 1e9)

    def __init__(self, host: str, port: int) -> None:
        self.name = f"the bridge at {host} port {port}"
        try:
            self._socket = socket.create_connection((host, port), CONNECT_TIMEOUT_S)
        except OSError as error:
            raise OpenError(f"cannot connect to {self.name}: {error.strerror or error}") from error
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in _TCP_OPTIONS.items():
            with suppress(AttributeError, OSError):  # Each system has only some of them.
                self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        self._owes_ack = False

    def local_addresses(self) -> list[str]:
        try:
            (host, port), own_host = self._socket.getpeername()[:2], self._socket.getsockname()[0]
        except OSError:
            return []
        if host != own_host and not host.startswith("127."):
            return []
        return [f"{host} {port}", f"{'::' if ':' in host else '0.0.0.0'} {port}"]

    def read(self, timeout_s: float) -> bytes:
        if self._owes_ack and _QUICK_ACK is not None:
            # A bridge that uses Nagle's algorithm holds its next bytes for our delayed ack, some 40 ms.
            self._socket.setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)
            self._owes_ack = False
        try:
            data = self._socket.recv(_READ_BYTES)
        except BlockingIOError:
            # Not a socket timeout, which is rounded up to whole milliseconds.
            if not (timeout_s and select((self._socket,), (), (), timeout_s)[0]):
                return b""
            data = self._socket.recv(_READ_BYTES)
        if not data:
            raise ConnectionError("the other end closed the connection")
        self._owes_ack = True
        return data

    def write(self, data: bytes) -> None:
        self._owes_ack = False
        sent = self._write_some(data)
        if sent < len(data):
            self._write_rest(memoryview(data)[sent:])

    def close(self) -> None:
        self._socket.close()

    def _write_some(self, data: bytes | memoryview) -> int:
        try:
            return self._socket.send(data)
        except BlockingIOError:
            return 0

    def _write_rest(self, rest: memoryview) -> None:
        deadline = monotonic() + SEND_TIMEOUT_S
        while rest:
            if not select((), (self._socket,), (), max(0, deadline - monotonic()))[1]:
                raise TimeoutError(f"a packet could not be sent within {SEND_TIMEOUT_S:g} s")
            rest = rest[self._write_some(rest) :]
