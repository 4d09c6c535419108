"""How long bytes may have taken on a slow link or console, so that deadlines can allow for it."""

from stptester.records import Start
from stptester.station.lines import UART_BITS_PER_BYTE
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.shape import Shape
from stptester.text import SECOND

_WORDS_OF_A_LINE = 32


class Delays:
    """`link_ns` is the longest way there and back so far, and `console_ns` the console's longest backlog."""

    def __init__(self, start: Start, bench: Bench, message: Shape) -> None:
        device = bench.device
        self._byte_ns, self._latency_ns = start.byte_ns, start.latency_ns
        self._console_byte_ns = UART_BITS_PER_BYTE * SECOND // device.console_baud if device.console else 0
        self._overhead = message.header_size + message.crc_size
        self._longest_backlog_ns = device.room.total * self._transit_ns(self._overhead + message.largest)
        self._out_ns = self._out_free_ns = self._newest_out_ns = 0
        self._in_ns = self._backlog_ns = self._arrived_ns = 0
        self._console_free_ns = 0
        self.link_ns = self.console_ns = 0
        # A packet is only seen when it is whole, and the device's own may be of any size.
        self.expect(message.largest if device.sends_unasked else 0)

    def sent(self, t: int, size: int) -> None:
        self._out_free_ns = max(t, self._out_free_ns) + size * self._byte_ns
        self._allow_outbound(self._out_free_ns - t + self._latency_ns)

    def held_back(self, ns: int) -> None:
        """The device's flow control has delayed the bytes that are under way."""
        self._out_free_ns += ns
        self._allow_outbound(self._newest_out_ns + ns)

    def expect(self, payload_size: int) -> None:
        self._allow_inbound(self._transit_ns(self._overhead + payload_size))

    def received(self, t: int, size: int) -> None:
        """Packets that arrive back to back may all have been sent when the first was."""
        transit_ns = self._transit_ns(size)
        back_to_back = t - self._arrived_ns <= transit_ns * 3 // 2
        waited_ns = min(self._backlog_ns, self._longest_backlog_ns) if back_to_back else 0
        self._backlog_ns, self._arrived_ns = waited_ns + transit_ns, t
        self._allow_inbound(self._backlog_ns)

    def line_ns(self, payload_size: int) -> int:
        return (2 * payload_size + _WORDS_OF_A_LINE) * self._console_byte_ns

    def printed(self, t: int, payload_size: int) -> None:
        """A line with this payload starts on the console, in either direction."""
        self._console_free_ns = max(t, self._console_free_ns) + self.line_ns(payload_size)
        self.console_ns = max(self.console_ns, self._console_free_ns - t)

    def _allow_outbound(self, delay_ns: int) -> None:
        self._newest_out_ns, self._out_ns = delay_ns, max(self._out_ns, delay_ns)
        self.link_ns = self._out_ns + self._in_ns

    def _allow_inbound(self, delay_ns: int) -> None:
        self._in_ns = max(self._in_ns, delay_ns)
        self.link_ns = self._out_ns + self._in_ns

    def _transit_ns(self, size: int) -> int:
        return size * self._byte_ns + self._latency_ns
