"""What one sending of a requested packet shows, in its header, its id and its time."""

from stptester.records import Measured
from stptester.stpiss.node.semantics import id_bits
from stptester.stpiss.observer.difference import differing_byte, differing_fields
from stptester.stpiss.observer.open_requests import OpenRequests
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.observer.telemetry import Telemetry
from stptester.stpiss.observer.transmitter import Transmitter
from stptester.stpiss.observer.windows import Windows
from stptester.stpiss.wire.packet import Decoded, Packet, Status
from stptester.text import format_ms

#: Atoms, each with what a reader should know about it.
Facts = dict[str, str]


class Sendings:
    def __init__(
        self, setup: Setup, windows: Windows, transmitter: Transmitter, requests: OpenRequests
    ) -> None:
        self._setup = setup
        self._windows = windows
        self._transmitter = transmitter
        self._open = requests

    def of_header(self, decoded: Decoded, packet: Packet, pending: PendingRequest) -> Facts:
        request = pending.request
        chosen: list[tuple[str, object, object]] = [
            ("kind", packet.kind, request.kind),
            ("ack request", packet.guaranteed, request.guaranteed),
        ]
        if self._setup.driven_by != "operator":
            chosen.append(("application", packet.application, request.application))
        addressed = [
            ("destination", packet.destination, request.destination),
            ("source", packet.source, self._setup.bench.device.address),
        ]
        wrong = {
            name: f"{name} {got} in place of {expected}"
            for name, got, expected in (*chosen, *addressed)
            if got is not None and got != expected
        }
        if decoded.status is Status.CORRECT and not wrong:
            return {"intact": ""}
        # Without a console, the application or the operator may have chosen differently.
        by_choice = self._setup.driven_by != "console" and any(name in wrong for name, _, _ in chosen)
        return {"ambiguous" if by_choice else "malformed": "; ".join(wrong.values())}

    def of_id(self, t: int, packet: Packet, pending: PendingRequest) -> Facts:
        if pending.request.guaranteed and packet.packet_id is not None:
            # An ack may carry only the low bits of the id.
            id_count = 1 << id_bits(self._setup.codec)
            for other in self._open.sent_like(packet):
                other_id = other.packet.packet_id if other.packet and other is not pending else None
                clashes = other_id is not None and (other_id - packet.packet_id) % id_count == 0
                if clashes and other.request.guaranteed and other.surely_buffered(t):
                    return {"id_clash": f"packet {other.number} has the same id, and still waits for its ack"}
        return {}

    @staticmethod
    def beside_other_telemetry(telemetry: Telemetry, packet: Packet, pending: PendingRequest) -> Facts:
        """A resend shows in hindsight that the packet still waited when the others came."""
        others = telemetry.beside(pending) if pending.awaits_ack and pending.sendings > 1 else []
        if any(telemetry.have_one_id(packet, other) and other.payload != packet.payload for other in others):
            return {"id_clash": "another packet got the same id while this one waited for its ack"}
        return {} if others else {"alone": ""}

    def of_resend(self, t: int, data: bytes, pending: PendingRequest) -> tuple[Facts, Measured | None]:
        findings = {
            "resent": f"max_sendings is {self._setup.profile.max_sendings}" if pending.exhausted else ""
        }
        if data != pending.data:
            now, first = (dict(self._setup.codec.fields(each)) for each in (data, pending.data))
            fields = differing_fields((name, now[name], first.get(name)) for name in now if name != "crc")
            findings["altered"] = f"beside its first sending, {fields or differing_byte(data, pending.data)}"
        if not pending.request.guaranteed:
            return findings, None
        gap_ns, low_ns, high_ns = t - pending.last_ns, pending.shortest_gap_ns, pending.longest_gap_ns
        paused = pending.last_ns <= self._transmitter.paused_until_ns
        if gap_ns < low_ns or (gap_ns > high_ns and not paused):
            limits = f"{format_ms(max(low_ns, 0))} to {format_ms(high_ns)}"
            findings["early" if gap_ns < low_ns else "late"] = (
                f"{format_ms(gap_ns)} after the last sending, where {limits} is allowed"
            )
        usual = pending.resend_periods_ns == {self._setup.bench.timing.resend}
        period = Measured("resend period", gap_ns, max(low_ns, 0), high_ns)
        return findings, period if usual and not paused else None

    def of_lateness(self, t: int, pending: PendingRequest) -> Facts:
        findings, grace_ns = {}, self._windows.grace_ns
        if t > pending.ack_noticed_ns + grace_ns:
            findings["after_ack"] = f"{format_ms(t - pending.acked_ns)} after its ack"
        if t > pending.latest_expiry_ns:
            findings["overdue"] = f"its lifetime had ended by {format_ms(pending.latest_expiry_ns)}"
        if pending.flushed and (pending.held_throughout or t > pending.flush_answered_ns + grace_ns):
            findings["after_flush"] = f"it was to be dropped at {format_ms(pending.flush_written_ns)}"
        if pending.refused:
            findings["unexpected"] = "the device had refused the request"
        return findings
