"""How long the device has for each response: the bench file's times, widened by what may delay it."""

from typing import NamedTuple

from stptester.records import Start
from stptester.station.lines import UART_BITS_PER_BYTE
from stptester.stpiss.settings import Bench
from stptester.stpiss.timing import LIFETIME_OF, TimerName, Timing
from stptester.stpiss.wire.packet import Kind
from stptester.stpiss.wire.shape import Shape
from stptester.text import SECOND

#: The time of something that has not happened. It is later than any real time, so comparisons need no None.
NEVER_NS = 1 << 62
_WORDS_OF_A_LINE = 32


class Delays:
    """How long bytes may have taken on a slow link or console.

    `link_ns` is the longest way there and back so far, and `console_ns` the console's longest backlog.
    """

    def __init__(self, start: Start, bench: Bench, message: Shape) -> None:
        device = bench.device
        self._byte_ns, self._latency_ns = start.byte_ns, start.latency_ns
        self._console_byte_ns = UART_BITS_PER_BYTE * SECOND // device.console_baud if device.console else 0
        self._overhead = message.header_size + message.crc_size
        self.longest_transit_ns = self._transit_ns(self._overhead + message.largest)
        self._longest_backlog_ns = device.room.total * self.longest_transit_ns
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

    def overheard(self, size: int, *, outbound: bool) -> None:
        """A captured packet. No backlog is kept: it would grow without end on a link faster than stated."""
        (self._allow_outbound if outbound else self._allow_inbound)(self._transit_ns(size))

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


class Transmitter:
    """The device's transmitter, as far as the tester's console lines have set it.

    A line takes effect at some time between its writing and its answer, so both are kept.
    """

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._timers_ns = timing.timers()
        self.resend_ns = self._timers_ns["resend"]
        self.held = False
        self.hold_answered_ns = NEVER_NS
        self.released_ns = 0
        #: Until when a hold or a link restart may have kept packets back.
        self.paused_until_ns = -1

    def lifetime_ns(self, kind: Kind) -> int:
        return self._timers_ns[LIFETIME_OF[kind]]

    def set_timer(self, name: TimerName, ns: int) -> None:
        self._timers_ns[name] = ns
        self.resend_ns = self._timers_ns["resend"]

    def reset_timers(self) -> None:
        for name, ns in self._timing.timers().items():
            self.set_timer(name, ns)

    def hold_written(self) -> None:
        self.held, self.hold_answered_ns, self.paused_until_ns = True, NEVER_NS, NEVER_NS

    def hold_answered(self, t: int) -> None:
        self.hold_answered_ns = t

    def release_written(self, t: int) -> None:
        self.held, self.released_ns = False, t

    def release_answered(self, t: int) -> None:
        # A second hold may have been written before this answer came.
        if not self.held:
            self.paused_until_ns = t

    def link_changed(self, t: int) -> None:
        self.paused_until_ns = max(self.paused_until_ns, t)


class Turn(NamedTuple):
    """A packet's place among all that the tester sent, and how long those before it may keep it waiting."""

    number: int = 0
    wait_ns: int = 0


class Backlog:
    """How far behind the device may be with the tester's packets, at up to `ack_within` for each."""

    def __init__(self, bench: Bench) -> None:
        self._each_ns = int(bench.timing.ack_within)
        # The most that the tester sends at once: a burst, or the acks for every buffer.
        self._longest_ns = bench.device.room.total * self._each_ns
        self._sent = self._served = self._free_ns = 0

    def wait_ns(self, t: int) -> int:
        return min(max(self._free_ns - t, 0), self._longest_ns)

    def sent(self, t: int) -> Turn:
        self._sent += 1
        turn = Turn(self._sent, self.wait_ns(t))
        self._free_ns = t + turn.wait_ns + self._each_ns
        return turn

    def served(self, t: int, turn: Turn) -> None:
        """The device has shown that it is done with this packet, and so with all before it."""
        self._served = max(self._served, turn.number)
        self._free_ns = min(self._free_ns, t + (self._sent - turn.number) * self._each_ns)

    def has_served(self, turn: Turn) -> bool:
        return turn.number <= self._served


class Windows:
    """Computed at each use, because the delays grow and the console can change the resend timer."""

    def __init__(
        self, bench: Bench, delays: Delays, transmitter: Transmitter, backlog: Backlog, slack_ns: int
    ) -> None:
        self._timing = bench.timing
        self._buffer_packets = bench.device.room.largest
        self._delays = delays
        self._transmitter = transmitter
        self._slack_ns = slack_ns
        self.line_ns = delays.line_ns
        self.backlog_ns = backlog.wait_ns

    def by_name(self) -> dict[str, int]:
        """The durations that a step may name."""
        return self._timing.by_name(self._delays.link_ns, self._delays.console_ns)

    def tolerance_ns(self, timer_ns: int) -> int:
        return self._timing.tolerance_of(timer_ns) + self._allowance_ns

    @property
    def resend_tolerance_ns(self) -> int:
        return self.tolerance_ns(self._transmitter.resend_ns)

    @property
    def ack_within_ns(self) -> int:
        return self._timing.ack_within + self._allowance_ns

    @property
    def drain_ns(self) -> int:
        """For a whole buffer of packets, each in its turn."""
        return self._buffer_packets * self.ack_within_ns

    @property
    def console_within_ns(self) -> int:
        """From a cause on the link or the console to its effect on the other."""
        return self._timing.console_within + self._delays.console_ns + self.ack_within_ns

    @property
    def grace_ns(self) -> int:
        """How long after an ack, a hold or a flush a packet may still be on its way."""
        timing, resend_ns = self._timing, self._transmitter.resend_ns
        return (
            max(timing.tolerance_of(resend_ns), min(timing.ack_within, resend_ns // 2)) + self._allowance_ns
        )

    @property
    def quiet_ns(self) -> int:
        """How long the link is watched for something that should not come."""
        resend_ns = self._transmitter.resend_ns
        return max(2 * (resend_ns + self.tolerance_ns(resend_ns)), 3 * self.ack_within_ns)

    @property
    def steady_from_ns(self) -> int:
        """A packet that comes sooner may be a resend whose first sending nobody saw."""
        return max(self._transmitter.paused_until_ns, 0) + self.quiet_ns

    @property
    def _allowance_ns(self) -> int:
        """By how much the bench itself may have shifted a time."""
        return self._delays.link_ns + self._slack_ns
