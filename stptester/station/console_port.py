"""A device's console through pyserial. Trouble with the port is an OSError."""

import time
from contextlib import suppress

from stptester.errors import InputError
from stptester.station.lines import UART_BITS_PER_BYTE

_READ_BYTES = 1 << 14
_KEPT_BYTES = 256
_WRITE_TIMEOUT_S = 5
# Less than any driver's buffer, so that a long line never blocks the tester.
_PIECE_BYTES = 1024


class ConsolePort:
    def __init__(self, url: str, baud: int) -> None:
        import serial

        #: The last bytes read, for `doctor`: at a wrong baud rate they may never make a line.
        self.heard = b""
        try:
            # pyserial's RFC 2217 client has no write timeout.
            write_timeout = None if url.lower().startswith("rfc2217:") else _WRITE_TIMEOUT_S
            self._port = serial.serial_for_url(url, baudrate=baud, timeout=0, write_timeout=write_timeout)
        except ValueError as error:
            raise InputError(f"the console '{url}': {error}") from error
        self._byte_s = 0 if url.lower().startswith("socket:") else UART_BITS_PER_BYTE / baud
        self._unsent = bytearray()
        self._drained_at = 0.0

    def write(self, data: bytes) -> None:
        self._unsent += data
        self._write_pieces()

    def read(self) -> bytes:
        """What has arrived; it also moves a long line along."""
        self._write_pieces()
        if data := self._port.read(_READ_BYTES):
            self.heard = (self.heard + data)[-_KEPT_BYTES:]
        return data

    def close(self) -> None:
        with suppress(OSError):
            if self._unsent:
                self._port.write(self._unsent)
        with suppress(OSError):
            self._port.close()

    def _write_pieces(self) -> None:
        while self._unsent and self._drained_at - (now := time.monotonic()) <= _PIECE_BYTES * self._byte_s:
            piece = self._unsent[:_PIECE_BYTES]
            del self._unsent[:_PIECE_BYTES]
            self._port.write(piece)
            self._drained_at = max(now, self._drained_at) + len(piece) * self._byte_s
