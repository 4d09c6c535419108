"""A device's console through pyserial. Trouble with the port is an OSError."""

import re
import socket
import time
from contextlib import suppress
from typing import Any

from spwlink.windows import enlarge_buffer
from stptester.errors import InputError
from stptester.station.lines import UART_BITS_PER_BYTE

_READ_BYTES = 1 << 14
_KEPT_BYTES = 256
_WRITE_TIMEOUT_S = 5
# Less than any driver's buffer, so that a long line never blocks the tester.
_PIECE_BYTES = 1024


class ConsolePort:
    def __init__(self, url: str, baud: int) -> None:
        #: The last bytes read, for `doctor`: at a wrong baud rate they may never make a line.
        self.heard = b""
        self._port = _unopened(url, baud)
        try:
            self._port.open()
        except ValueError as error:
            raise InputError(f"the console '{url}': {error}") from error
        enlarge_buffer(self._port)
        self._byte_s = UART_BITS_PER_BYTE / baud
        if url.lower().startswith("socket:"):
            self._byte_s = 0
            # pyserial leaves Nagle's algorithm on, which holds a second write back for some 40 ms.
            with socket.fromfd(self._port.fileno(), socket.AF_INET, socket.SOCK_STREAM) as same:
                same.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unsent = bytearray()
        self._drained_at = 0.0

    def write(self, data: bytes) -> None:
        self._unsent += data
        self._write_pieces()

    def read(self) -> bytes:
        """What has arrived; it also moves a long line along."""
        self._write_pieces()
        data = self._port.read(_READ_BYTES)
        # With no timeout, pyserial's RFC 2217 client gives one byte a call. An error recurs at the next read.
        with suppress(OSError):
            while data and len(data) < _READ_BYTES and (more := self._port.read(_READ_BYTES)):
                data += more
        self.heard = (self.heard + data)[-_KEPT_BYTES:]
        return bytes(data)

    def close(self) -> None:
        with suppress(OSError):
            if self._unsent:
                self._port.write(self._unsent)
        with suppress(OSError):
            self._port.close()

    def _write_pieces(self) -> None:
        while self._unsent and self._drained_at - (now := time.perf_counter()) <= _PIECE_BYTES * self._byte_s:
            piece = self._unsent[:_PIECE_BYTES]
            del self._unsent[:_PIECE_BYTES]
            self._port.write(piece)
            self._drained_at = max(now, self._drained_at) + len(piece) * self._byte_s


def _unopened(url: str, baud: int) -> Any:
    import serial

    scheme = url.lower().partition("://")[0]
    # pyserial's RFC 2217 client has no write timeout.
    write_timeout = None if scheme == "rfc2217" else _WRITE_TIMEOUT_S
    malformed = InputError(
        f"the console '{url}' is malformed; write a port (/dev/ttyUSB0, COM3), socket://HOST:PORT"
        " or rfc2217://HOST:PORT"
    )
    try:
        port: Any = serial.serial_for_url(url, baud, timeout=0, write_timeout=write_timeout, do_not_open=True)
    except (ValueError, TypeError, re.error) as error:
        raise malformed from error
    if scheme in ("socket", "rfc2217", "loop"):
        # These are read only on opening, where a slip would pass for a port that does not answer.
        try:
            port.from_url(url)
        except (ValueError, TypeError, KeyError, serial.SerialException) as error:
            raise malformed from error
    return port
