"""A packet that the device was asked for, and what can be known of it at each moment."""

from stptester.records import Measured
from stptester.stpiss.node.primitives import Outcome, Request
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import Facts, differing_byte, differing_fields
from stptester.stpiss.observer.packets import PacketFromDevice
from stptester.stpiss.observer.windows import NEVER_NS
from stptester.stpiss.wire.packet import Decoded, Packet, Status
from stptester.text import format_ms


class PendingRequest(PacketFromDevice):
    def __init__(self, context: Context, t: int, request: Request) -> None:
        super().__init__(context, context.labeller.next_number(), request.kind, request.guaranteed)
        self.request, self.requested_ns = request, t
        #: Whether the transmitter has been held ever since the request.
        self.held_throughout = context.transmitter.held
        #: When the console answered the request.
        self.answered_ns = NEVER_NS
        self.refused = False
        #: Its first sending, and the bytes of that as `Setup.steady` gives them.
        self.packet: Packet | None = None
        self.data = b""
        #: The first sending that the tester did not treat as lost.
        self.taken_ns = NEVER_NS
        self.outcome: Outcome | None = None
        self.outcome_ns = self.flush_written_ns = self.flush_answered_ns = NEVER_NS

    def of_header(self, decoded: Decoded, packet: Packet) -> Facts:
        """Whether a sending is what was asked for."""
        chosen = differing_fields(self._chosen_fields(packet))
        addresses = (
            ("destination", packet.destination, self.request.destination),
            ("source", packet.source, self._context.bench.device.address),
        )
        wrong = "; ".join(filter(None, (chosen, differing_fields(addresses))))
        if decoded.status is Status.CORRECT and not wrong:
            return {"intact": ""}
        # Without a console, the application or the operator may have chosen differently.
        return {"ambiguous" if chosen and self._context.driven_by != "console" else "malformed": wrong}

    def take_packet(
        self, t: int, data: bytes, packet: Packet, *, lost: bool
    ) -> tuple[Facts, Measured | None]:
        """As `take_sending`, with what the request adds. `data` is as `Setup.steady` gives it."""
        if self.packet is None:
            self.packet, self.data = packet, data
        if not lost:
            self.taken_ns = min(self.taken_ns, t)
        facts, measured = self.take_sending(t)
        if data != self.data:
            now, first = (dict(self._context.codec.fields(each)) for each in (data, self.data))
            fields = differing_fields((name, now[name], first.get(name)) for name in now if name != "crc")
            facts = {
                "altered": (
                    "the resend differs from the first transmission:"
                    f" {fields or differing_byte(data, self.data)}"
                )
            } | facts
        if self.flushed and (self.held_throughout or t > self.flush_answered_ns + self._windows.grace_ns):
            facts["after_flush"] = (
                f"the flush or reset at {format_ms(self.flush_written_ns)} should have dropped the packet"
            )
        if self.refused:
            facts["unexpected"] = "the device had refused the request"
        return facts, measured

    def note_status(self, t: int, outcome: Outcome) -> None:
        """Only the first status counts: a second one is the device's mistake."""
        self.outcome, self.outcome_ns = self.outcome or outcome, min(self.outcome_ns, t)

    @property
    def finished(self) -> bool:
        """Whether the tester has accepted a sending, or the device has refused or reported the packet."""
        return self.taken_ns != NEVER_NS or self.refused or self.outcome is not None

    @property
    def flushed(self) -> bool:
        return self.flush_written_ns != NEVER_NS

    @property
    def ack_noticed_ns(self) -> int:
        return max(self.acked_ns, min(super().ack_noticed_ns, self.outcome_ns))

    @property
    def may_be_last_sending(self) -> bool:
        return not self.resend_expected or self.resend_due_ns >= self.earliest_expiry_ns

    @property
    def resend_expected(self) -> bool:
        """Whether another resend must come, unless the packet was queued unseen before its first sending."""
        ended = self.flushed or self.exhausted or self.acked_ns != NEVER_NS
        return not ended and self.resend_due_ns < super().earliest_expiry_ns

    def is_resend_time(self, t: int) -> bool:
        return self.resend_expected and self.last_ns + self.shortest_gap_ns <= t <= self.resend_due_ns

    def too_late_to_ack(self, t: int) -> bool:
        acted_ns = t + self.ack_turn.wait_ns + self._windows.ack_within_ns
        return self.flushed or acted_ns >= self.earliest_expiry_ns

    def surely_buffered(self, t: int) -> bool:
        kept = (self.guaranteed and self.acked_ns > t) or self.held_throughout
        return kept and not (self.refused or self.flushed or self.outcome) and t < self.earliest_expiry_ns

    def maybe_buffered(self, t: int) -> bool:
        """Whether a request written at `t` may find this packet still in its buffer."""
        if self.refused or t >= self.outcome_ns:
            return False
        # A buffer's worth of acks may be waiting in the device, each for its turn.
        acted_within_ns = max(self._windows.drain_ns, self.ack_turn.wait_ns + self._windows.ack_within_ns)
        left_ns = (self.acked_ns if self.guaranteed else self.first_ns) + acted_within_ns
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
            released_ns = self._context.transmitter.released_ns
            if self.outcome is Outcome.EXPIRED:
                return max(self.outcome_ns, released_ns) + self._windows.quiet_ns
            return max(self.requested_ns, released_ns) + self._awaited_ns
        done_ns = self.first_ns
        if self.guaranteed:
            taken_ns = self.taken_ns if self.acked_ns == NEVER_NS else self.ack_noticed_ns
            done_ns = min(taken_ns, self.latest_expiry_ns)
        status_due = self._context.driven_by == "console" and self.outcome is None
        return done_ns + max(self._windows.quiet_ns, self._windows.console_within_ns if status_due else 0)

    @property
    def _awaited_ns(self) -> int:
        """How long the first sending may still come."""
        return self._windows.console_within_ns + self._windows.quiet_ns

    @property
    def _earliest_birth_ns(self) -> int:
        return self.requested_ns

    @property
    def _latest_birth_ns(self) -> int:
        return min(self.first_ns, self.answered_ns + self._windows.grace_ns)

    def _chosen_fields(self, packet: Packet) -> list[tuple[str, object, object]]:
        return [
            ("kind", packet.kind, self.request.kind),
            ("ack request", packet.guaranteed, self.guaranteed),
            ("application", packet.application, self.request.application),
        ]


class UnseenRequest(PendingRequest):
    """Nobody knows when the device got the request, so its first sending has to tell."""

    @property
    def _earliest_birth_ns(self) -> int:
        return self.first_ns - self._windows.ack_within_ns if self.packet else self.requested_ns


class OperatorRequest(UnseenRequest):
    @property
    def _awaited_ns(self) -> int:
        """An unanswered prompt causes nothing, so it is closed as soon as operator_within is over."""
        return self._context.bench.timing.operator_within - 1

    def _chosen_fields(self, packet: Packet) -> list[tuple[str, object, object]]:
        """The prompt names no application."""
        return [field for field in super()._chosen_fields(packet) if field[0] != "application"]


class TelemetryRequest(UnseenRequest):
    @property
    def earliest_expiry_ns(self) -> int:
        """It may have been queued for long, so it is taken to live only until its first resend."""
        return min(super().earliest_expiry_ns, self.first_ns + self.longest_gap_ns + 1)
