"""The `ssdtp+serial://` driver: 8N1, with no flow control."""

import errno
import os
import time
from select import select

import serial

from spwlink.link import SEND_TIMEOUT_S, Link, OpenError, byte_time_ns
from spwlink.settings import SerialSettings
from spwlink.ssdtp.frames import SERIAL_GAP_NS
from spwlink.ssdtp.link import SsdtpLink
from spwlink.url import LinkUrl
from spwlink.windows import enlarge_buffer

_READ_BYTES = 1 << 16
_CAN_SELECT = os.name == "posix"
_POLL_S = 0.0005


def open_serial(url: LinkUrl, context: object) -> Link:
    settings = SerialSettings.from_url(url)
    stream = _SerialStream(settings.device, settings.baud)
    return SsdtpLink(stream, settings.bridge, [os.path.realpath(settings.device)])


def _cause(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number == errno.EAGAIN:
        return "another program has it open"
    return os.strerror(number) if number else str(error)


class _SerialStream:
    longest_gap_ns = SERIAL_GAP_NS

    def __init__(self, device: str, baud: int) -> None:
        self.name = f"the serial port {device}"
        self.byte_ns = byte_time_ns(baud / 1e6)
        self._bytes_a_second = baud // 10
        try:
            self._port = serial.Serial(device, baud, timeout=0, write_timeout=SEND_TIMEOUT_S, exclusive=True)
        except (OSError, ValueError) as error:
            raise OpenError(f"cannot open {self.name}: {_cause(error)}") from error
        enlarge_buffer(self._port)

    def read(self, timeout_s: float) -> bytes:
        # Not the port's own timeout: each change of it configures the port again.
        if _CAN_SELECT:
            select((self._port,), (), (), timeout_s)
        elif not self._port.in_waiting:
            time.sleep(min(timeout_s, _POLL_S))
        return self._port.read(_READ_BYTES)

    def write(self, data: bytes) -> None:
        # In pieces, so that a long packet on a slow port is not taken for a stuck one.
        try:
            for start in range(0, len(data), self._bytes_a_second):
                self._port.write(data[start : start + self._bytes_a_second])
        except serial.SerialTimeoutException as error:
            raise TimeoutError(f"a packet could not be sent within {SEND_TIMEOUT_S:g} s") from error

    def close(self) -> None:
        self._port.close()
