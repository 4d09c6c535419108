"""A packet that the device was asked for, and what can be known of it at each moment."""

from dataclasses import dataclass, field

from stptester.stpiss.node.primitives import Outcome, Request
from stptester.stpiss.observer.backlog import Turn
from stptester.stpiss.observer.history import NEVER_NS, PacketHistory
from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.observer.transmitter import Transmitter
from stptester.stpiss.observer.windows import Windows
from stptester.stpiss.wire.packet import Packet


@dataclass(eq=False)
class PendingRequest(PacketHistory):
    """A time is NEVER_NS until the thing has happened."""

    _setup: Setup
    _windows: Windows
    _transmitter: Transmitter
    request: Request
    requested_ns: int
    lifetime_ns: int
    #: The settings of the resend timer since the request: usually one.
    resend_periods_ns: set[int]
    #: Whether the transmitter has been held ever since the request.
    held_throughout: bool
    #: When the console answered the request.
    answered_ns: int = NEVER_NS
    refused: bool = False
    packet: Packet | None = None
    #: Its first sending, as `Setup.steady` gives it.
    data: bytes = b""
    sendings: int = 0
    #: Its first and its latest sending.
    first_ns: int = NEVER_NS
    last_ns: int = NEVER_NS
    #: The first sending that the tester did not treat as lost.
    taken_ns: int = NEVER_NS
    acked_ns: int = NEVER_NS
    ack_turn: Turn = field(default_factory=Turn)
    outcome: Outcome | None = None
    outcome_ns: int = NEVER_NS
    flush_written_ns: int = NEVER_NS
    flush_answered_ns: int = NEVER_NS

    def note_reply(self, t: int, *, refused: bool) -> None:
        self.answered_ns, self.refused = t, refused

    def note_sending(self, t: int, data: bytes, packet: Packet, *, lost: bool) -> None:
        if self.packet is None:
            self.packet, self.data, self.first_ns = packet, data, t
        self.last_ns = t
        self.sendings += 1
        if not lost:
            self.taken_ns = min(self.taken_ns, t)

    def note_ack(self, t: int, turn: Turn) -> None:
        if self.acked_ns == NEVER_NS:
            self.acked_ns, self.ack_turn = t, turn

    def note_ack_served(self, t: int) -> None:
        self.ack_turn = self.ack_turn._replace(wait_ns=min(self.ack_turn.wait_ns, t - self.acked_ns))

    def note_status(self, t: int, outcome: Outcome) -> None:
        """Only the first status counts: a second one is the device's mistake."""
        self.outcome, self.outcome_ns = self.outcome or outcome, min(self.outcome_ns, t)

    def note_resend_period(self, period_ns: int) -> None:
        self.resend_periods_ns.add(period_ns)

    def note_release(self) -> None:
        """A packet that was flushed during the hold never had a chance to leave."""
        self.held_throughout &= self.flushed

    def note_flush_written(self, t: int) -> None:
        self.flush_written_ns = t

    def note_flush_answered(self, t: int) -> None:
        self.flush_answered_ns = t

    @property
    def finished(self) -> bool:
        """Whether the tester has accepted a sending, or the device has refused or reported the packet."""
        return self.taken_ns != NEVER_NS or self.refused or self.outcome is not None

    @property
    def flushed(self) -> bool:
        return self.flush_written_ns != NEVER_NS

    @property
    def awaits_ack(self) -> bool:
        return self.request.guaranteed and self.acked_ns == NEVER_NS

    @property
    def exhausted(self) -> bool:
        """Whether it has been sent as often as `max_sendings` allows."""
        most = self._setup.profile.max_sendings
        return most is not None and self.request.guaranteed and self.sendings >= most

    @property
    def ack_noticed_ns(self) -> int:
        """When the ack's turn has come in the device, at the latest."""
        return max(self.acked_ns, min(self.acked_ns + self.ack_turn.wait_ns, self.outcome_ns))

    @property
    def earliest_expiry_ns(self) -> int:
        if self._setup.driven_by == "telemetry":
            # It may have been queued for long, so it is taken to live only until its first resend.
            return min(self._unqueued_expiry_ns, self.first_ns + self.longest_gap_ns + 1)
        return self._unqueued_expiry_ns

    @property
    def _unqueued_expiry_ns(self) -> int:
        began_ns = self.requested_ns
        if self._setup.driven_by in ("operator", "telemetry") and self.packet:
            # Nobody knows when the request was made, so the first sending has to tell.
            began_ns = self.first_ns - self._windows.ack_within_ns
        return began_ns + self.lifetime_ns - self._windows.tolerance_ns(self.lifetime_ns)

    @property
    def latest_expiry_ns(self) -> int:
        began_ns = min(self.first_ns, self.answered_ns + self._windows.grace_ns)
        return began_ns + self.lifetime_ns + self._windows.tolerance_ns(self.lifetime_ns)

    @property
    def shortest_gap_ns(self) -> int:
        period_ns = min(self.resend_periods_ns)
        return period_ns - self._windows.tolerance_ns(period_ns)

    @property
    def longest_gap_ns(self) -> int:
        period_ns = max(self.resend_periods_ns)
        return period_ns + self._windows.tolerance_ns(period_ns)

    @property
    def may_be_last_sending(self) -> bool:
        return not self.resend_expected or self.resend_due_ns >= self.earliest_expiry_ns

    @property
    def resend_expected(self) -> bool:
        """Whether another resend must come, unless the packet was queued unseen before its first sending."""
        ended = self.flushed or self.exhausted or self.acked_ns != NEVER_NS
        return not ended and self.resend_due_ns < self._unqueued_expiry_ns

    @property
    def resend_due_ns(self) -> int:
        return self.last_ns + self.longest_gap_ns

    def is_resend_time(self, t: int) -> bool:
        return self.resend_expected and self.last_ns + self.shortest_gap_ns <= t <= self.resend_due_ns

    def too_late_to_ack(self, t: int) -> bool:
        acted_ns = t + self.ack_turn.wait_ns + self._windows.ack_within_ns
        return self.flushed or acted_ns >= self.earliest_expiry_ns

    def surely_buffered(self, t: int) -> bool:
        kept = (self.request.guaranteed and self.acked_ns > t) or self.held_throughout
        return kept and not (self.refused or self.flushed or self.outcome) and t < self.earliest_expiry_ns

    def maybe_buffered(self, t: int) -> bool:
        """Whether a request written at `t` may find this packet still in its buffer."""
        if self.refused or t >= self.outcome_ns:
            return False
        # A buffer's worth of acks may be waiting in the device, each for its turn.
        acted_within_ns = max(self._windows.drain_ns, self.ack_turn.wait_ns + self._windows.ack_within_ns)
        left_ns = (self.acked_ns if self.request.guaranteed else self.first_ns) + acted_within_ns
        gone_ns = min(left_ns, self.latest_expiry_ns)
        if self.flush_answered_ns != NEVER_NS:
            gone_ns = min(gone_ns, self.flush_written_ns)
        return t < gone_ns

    def closes_ns(self) -> int:
        """The last instant at which something that it causes may still show."""
        if self.refused:
            return self.answered_ns + self._windows.quiet_ns
        if self.flushed:
            done_ns = min(self.flush_answered_ns, self.flush_written_ns + self._windows.console_within_ns)
            return done_ns + self._windows.quiet_ns
        if self.packet is None:
            if self.outcome is Outcome.EXPIRED:
                return max(self.outcome_ns, self._transmitter.released_ns) + self._windows.quiet_ns
            began_ns = max(self.requested_ns, self._transmitter.released_ns)
            if self._setup.driven_by == "operator":
                # An unanswered prompt causes nothing, so it is closed as soon as operator_within is over.
                return began_ns + self._setup.bench.timing.operator_within - 1
            return began_ns + self._windows.console_within_ns + self._windows.quiet_ns
        done_ns = self.first_ns
        if self.request.guaranteed:
            taken_ns = self.taken_ns if self.acked_ns == NEVER_NS else self.ack_noticed_ns
            done_ns = min(taken_ns, self.latest_expiry_ns)
        status_due = self._setup.driven_by == "console" and self.outcome is None
        return done_ns + max(self._windows.quiet_ns, self._windows.console_within_ns if status_due else 0)
