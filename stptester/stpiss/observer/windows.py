"""How long the device has for each response: the bench file's times, widened by the bench's own delays."""

from stptester.stpiss.observer.delays import Delays
from stptester.stpiss.observer.transmitter import Transmitter
from stptester.stpiss.settings import Bench


class Windows:
    """Computed at each use, because the delays grow and the console can change the resend timer."""

    def __init__(self, bench: Bench, delays: Delays, transmitter: Transmitter, slack_ns: int) -> None:
        self._timing = bench.timing
        self._buffer_packets = bench.device.room.largest
        self._delays = delays
        self._transmitter = transmitter
        self._slack_ns = slack_ns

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
    def _allowance_ns(self) -> int:
        """By how much the bench itself may have shifted a time."""
        return self._delays.link_ns + self._slack_ns
