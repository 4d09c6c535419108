"""A packet that the device was asked for, and what can be known of it at each moment."""

from dataclasses import dataclass

from stptester.stpiss.node.primitives import Outcome, Request
from stptester.stpiss.observer.scene import NEVER_NS, PacketHistory, Scene
from stptester.stpiss.wire.packet import Packet


@dataclass(eq=False)
class PendingRequest(PacketHistory):
    """A time is NEVER_NS until the thing has happened."""

    scene: Scene
    request: Request
    asked_ns: int
    lifetime_ns: int
    #: The settings of the resend timer during this life: usually one.
    resend_periods_ns: set[int]
    #: Whether the transmitter has been held ever since the request.
    never_let_out: bool
    answered_ns: int = NEVER_NS
    refused: bool = False
    packet: Packet | None = None
    data: bytes = b""
    first_ns: int = NEVER_NS
    last_ns: int = NEVER_NS
    #: The first sending that the tester did not treat as lost.
    taken_ns: int = NEVER_NS
    acked_ns: int = NEVER_NS
    outcome: Outcome | None = None
    outcome_ns: int = NEVER_NS
    flush_asked_ns: int = NEVER_NS
    flush_answered_ns: int = NEVER_NS

    @property
    def flushed(self) -> bool:
        return self.flush_asked_ns != NEVER_NS

    @property
    def awaits_ack(self) -> bool:
        return self.request.guaranteed and self.acked_ns == NEVER_NS

    @property
    def earliest_expiry_ns(self) -> int:
        began_ns = self.asked_ns
        if self.scene.driven_by == "operator" and self.packet:
            # Nobody knows when the operator acted, so the first sending has to tell.
            began_ns = self.first_ns - self.scene.ack_within_ns
        return began_ns + self.lifetime_ns - self.scene.tolerance_ns(self.lifetime_ns)

    @property
    def latest_expiry_ns(self) -> int:
        began_ns = min(self.first_ns, self.answered_ns + self.scene.grace_ns)
        return began_ns + self.lifetime_ns + self.scene.tolerance_ns(self.lifetime_ns)

    @property
    def shortest_gap_ns(self) -> int:
        period_ns = min(self.resend_periods_ns)
        return period_ns - self.scene.tolerance_ns(period_ns)

    @property
    def longest_gap_ns(self) -> int:
        period_ns = max(self.resend_periods_ns)
        return period_ns + self.scene.tolerance_ns(period_ns)

    def too_late_to_ack(self, t: int) -> bool:
        return self.flushed or t + self.scene.ack_within_ns >= self.earliest_expiry_ns

    def surely_buffered(self, t: int) -> bool:
        kept = (self.request.guaranteed and self.acked_ns > t) or self.never_let_out
        return kept and not (self.refused or self.flushed or self.outcome) and t < self.earliest_expiry_ns

    def maybe_buffered(self, t: int) -> bool:
        """Whether a request written at `t` may find this packet still in its buffer."""
        # A buffer's worth of acks may be waiting in the device, each for its turn.
        acted_within_ns = self.scene.ack_within_ns * self.scene.bench.device.buffer_packets
        left_ns = (self.acked_ns if self.request.guaranteed else self.first_ns) + acted_within_ns
        gone_ns = min(left_ns, self.outcome_ns, self.latest_expiry_ns)
        if self.flush_answered_ns != NEVER_NS:
            gone_ns = min(gone_ns, self.flush_asked_ns)
        return not self.refused and t < gone_ns

    def closes_ns(self) -> int:
        """When all that it may still cause has had time to show."""
        scene = self.scene
        if self.refused:
            return self.answered_ns + scene.quiet_ns
        if self.flushed:
            done_ns = min(self.flush_answered_ns, self.flush_asked_ns + scene.console_within_ns)
            return done_ns + scene.quiet_ns
        if self.packet is None:
            if self.outcome is Outcome.EXPIRED:
                return max(self.outcome_ns, scene.transmitter.released_ns) + scene.quiet_ns
            by_hand = scene.driven_by == "operator"
            wait_ns = scene.bench.timing.operator_within if by_hand else scene.console_within_ns
            return max(self.asked_ns, scene.transmitter.released_ns) + wait_ns + scene.quiet_ns
        done_ns = self.first_ns
        if self.request.guaranteed:
            done_ns = min(self.taken_ns, self.acked_ns, self.latest_expiry_ns)
        status_due = scene.driven_by == "console" and self.outcome is None
        return done_ns + max(scene.quiet_ns, scene.console_within_ns if status_due else 0)
