"""A link that carries SSDTP frames over any stream of bytes."""

from collections.abc import Iterable
from time import perf_counter_ns
from typing import Protocol

from spwlink.items import Item, Outgoing, Text
from spwlink.link import Link, LinkLostError, OpenError, byte_time_ns
from spwlink.settings import BridgeSettings
from spwlink.ssdtp.frames import HEADER_BYTES, Decoder, FramingError, encode, encode_divider
from spwlink.stalls import StallClient

#: Past its deadline, `receive` stops looking for a waiting item after this many frames that gave none.
MAX_LATE_FRAMES = 1024
#: Long waits are cut up, since Windows does not interrupt them for Ctrl-C.
_LONGEST_WAIT_NS = 100_000_000


class Stream(Protocol):
    """Both calls raise OSError when the stream has failed or ended."""

    name: str
    #: The time of one byte, if it is slow enough to count.
    byte_ns: int
    #: A silence this long within a frame means that the framing is lost.
    longest_gap_ns: int

    def read(self, timeout_s: float) -> bytes:
        """Some bytes as soon as there are any, or none after the timeout."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class SsdtpLink(Link):
    def __init__(self, stream: Stream, bridge: BridgeSettings, local_addresses: Iterable[str] = ()) -> None:
        """A server on this computer is the far end if it has one of `local_addresses`."""
        self.capabilities = bridge.capabilities
        self.byte_ns = max(stream.byte_ns, byte_time_ns(bridge.rate_mbit_s))
        self.latency_ns = HEADER_BYTES * stream.byte_ns
        self._stream = stream
        self._decoder = Decoder()
        self._heard_ns = 0
        self._lost: str | None = None
        if bridge.divider is not None:
            self._set_divider(bridge.divider)
        self._stalls = StallClient.of_server_at(local_addresses)
        self.reports_stalls = self._stalls is not None

    def send(self, item: Outgoing) -> None:
        self._write(self._frame(item))

    def send_all(self, items: Iterable[Outgoing]) -> None:
        self._write(b"".join(map(self._frame, items)))

    def receive(self, deadline_ns: int) -> Item | None:
        if self._lost is not None:
            raise LinkLostError(self._lost)
        try:
            return self._decoder.pop() or self._read_item(deadline_ns)
        except OSError as error:
            raise self._lose(error.strerror or str(error)) from error
        except FramingError as error:
            raise self._lose(f"lost the framing: {error}") from error

    def far_end_stalls(self, timeout_ns: int) -> list[int] | None:
        return self._stalls.ask(timeout_ns / 1e9) if self._stalls else []

    def close(self) -> None:
        self._lost = self._lost or "the link is closed"
        if self._stalls:
            self._stalls.close()
        self._stream.close()

    def _frame(self, item: Outgoing) -> bytes:
        self.check_sendable(item)
        assert not isinstance(item, Text)
        return encode(item)

    def _write(self, frames: bytes) -> None:
        if self._lost is not None:
            raise LinkLostError(self._lost)
        try:
            self._stream.write(frames)
        except OSError as error:
            raise self._lose(error.strerror or str(error)) from error

    def _read_item(self, deadline_ns: int) -> Item | None:
        decoder = self._decoder
        last_frame = decoder.frames + MAX_LATE_FRAMES
        while True:
            # The clock is read before the stream, so that None is true even if the host stalls in between.
            now_ns = perf_counter_ns()
            late = now_ns >= deadline_ns
            data = self._stream.read(0 if late else min(deadline_ns - now_ns, _LONGEST_WAIT_NS) / 1e9)
            if data:
                self._heard_ns = perf_counter_ns()
                decoder.feed(data)
                if item := decoder.pop():
                    return item
            elif decoder.has_unread and now_ns - self._heard_ns > self._stream.longest_gap_ns:
                raise FramingError(
                    f"the rest of a frame did not arrive within {self._stream.longest_gap_ns / 1e9:g} s"
                )
            if late and (not data or decoder.frames > last_frame):
                return None

    def _set_divider(self, divider: int) -> None:
        try:
            self._stream.write(encode_divider(divider))
        except OSError as error:
            self._stream.close()
            raise OpenError(f"{self._stream.name}: cannot set the divider: {error}") from error

    def _lose(self, cause: str) -> LinkLostError:
        self._lost = f"{self._stream.name}: {cause}"
        return LinkLostError(self._lost)
