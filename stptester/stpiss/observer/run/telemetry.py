"""A device that cannot be asked. The tester chooses among its own packets, which then become requests."""

from collections import deque

from msgspec.structs import replace

from stptester.records import Record
from stptester.stpiss.node.primitives import Request
from stptester.stpiss.node.semantics import DATA_KINDS
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import Facts
from stptester.stpiss.observer.packets import PacketFromDevice
from stptester.stpiss.observer.run.buffers import Ordering
from stptester.stpiss.observer.run.from_device import FromDevice
from stptester.stpiss.observer.run.request import PendingRequest, TelemetryRequest
from stptester.stpiss.observer.run.to_device import ToDevice
from stptester.stpiss.observer.windows import NEVER_NS, Turn
from stptester.stpiss.wire.packet import Decoded, Kind, Packet
from stptester.text import format_ms

#: So many packets of one kind must all stop early before queueing is no longer taken to explain it.
SEVERAL = 3


class _Sighting(PacketFromDevice):
    """Each packet of the device, chosen or not. It makes no states, so it has no number."""

    def __init__(self, context: Context, t: int, packet: Packet) -> None:
        super().__init__(context, 0, packet.kind, packet.guaranteed)
        self.packet, self.first_ns = packet, t


class ByTelemetry(FromDevice):
    _request_type = TelemetryRequest

    def __init__(self, context: Context, ordering: Ordering, to_device: ToDevice) -> None:
        super().__init__(context, ordering, to_device)
        self._by_bytes: dict[bytes, _Sighting] = {}
        #: In order, each with its key above, until it is too old to be sent again.
        self._recent: deque[tuple[bytes, _Sighting]] = deque()
        self._longest_life_ns = max(map(context.transmitter.lifetime_ns, DATA_KINDS))
        #: The last guaranteed packet for each id.
        self._by_id: dict[int, _Sighting] = {}
        self._reuses_ids = self._closed = False

    def is_new(self, t: int, data: bytes) -> bool:
        """Whether these bytes cannot be a resend. A constant heartbeat is new once the last was freed."""
        seen = self._by_bytes.get(self._context.steady(data))
        return seen is None or not (self._context.bench.device.distinct_payloads or seen.may_be_resent(t))

    def may_free_another(self, false_ack: Packet, packet: Packet) -> bool:
        """Whether this ack, sent for `packet`, could fit another that waits, or that is still on its way."""
        id_count = self._context.id_count
        ahead = (self._id_of(false_ack) - self._id_of(packet)) % id_count
        if not ahead:
            return False
        if seen := self._by_id.get(self._id_of(false_ack)):
            return seen.awaits_ack or self._reuses_ids
        # A counter, whichever way it runs, is never further on than the buffers hold.
        return min(ahead, id_count - ahead) <= self._context.profile.room.total

    def may_give_up(self, kind: Kind) -> bool:
        """Whether more packets could show that the device gives up. Ask once their lifetimes are over."""
        unacknowledged = self._unacknowledged(kind)
        return 0 < len(unacknowledged) < SEVERAL and all(map(_stopped_well_before, unacknowledged))

    def find(self, t: int, packet: Packet, data: bytes) -> PendingRequest | None:
        if self._context.bench.device.distinct_payloads:
            return super().find(t, packet, data)
        # Once the packet may be gone, the same bytes may be the next heartbeat, unless they keep time.
        again = self._sent_before(packet, data)
        return next((each for each in again if not each.may_be_last_sending or each.is_resend_time(t)), None)

    def arrived(self, record: Record, data: bytes, decoded: Decoded, packet: Packet) -> None:
        if self.is_new(record.t, data):
            self._sighted(record.t, data, packet)
        pending = self.find(record.t, packet, data)
        if pending is None and record.role in ("chosen", "lost"):
            # It is judged as if it had been asked for just now.
            addresses = self._context.bench.tester.address, packet.application or 0
            request = Request(0, packet.kind, bool(packet.guaranteed), *addresses, packet.payload)
            pending = self.requested(record.t, request)
            self._labeller.derive_before(record.t, pending, "tester", "wait")
        if pending:
            self._label_requested(record, data, decoded, packet, pending)
        else:
            self._label_unrequested(record, packet, legitimate=True)

    def stimulus_sent(self, record: Record, packet: Packet | None) -> None:
        """Early stops are judged in hindsight, once the steps and the lifetimes are over."""
        if record.role == "closing" and not self._closed:
            self._closed = True
            for kind in DATA_KINDS:
                self._label_early_stops(record.t, kind)

    def stimulus_acked(self, t: int) -> None:
        """Telemetry has no status, so only the answer to a later packet shows that an ack had its turn."""
        for pending in self.open:
            if pending.acked_ns != NEVER_NS and self._context.backlog.has_served(pending.ack_turn):
                pending.note_ack_served(t)

    def _sighted(self, t: int, data: bytes, packet: Packet) -> None:
        key, seen = self._context.steady(data), _Sighting(self._context, t, packet)
        self._by_bytes[key] = seen
        self._recent.append((key, seen))
        self._forget_before(t - 2 * self._longest_life_ns - self._context.windows.quiet_ns)
        if packet.guaranteed:
            self._reuses_ids |= self._id_of(packet) in self._by_id
            self._by_id[self._id_of(packet)] = seen

    def _forget_before(self, t: int) -> None:
        while self._recent[0][1].first_ns < t:
            key, seen = self._recent.popleft()
            seen.packet = replace(seen.packet, payload=b"")  # Its id may still be looked up.
            if self._by_bytes.get(key) is seen:
                del self._by_bytes[key]

    def _note_ack(self, t: int, ack: Packet, turn: Turn) -> None:
        seen = self._by_id.get(self._id_of(ack))
        if seen and self._context.matcher.answers(ack, seen.packet):
            seen.note_ack(t, turn)
            seen.note_ack_served(t + turn.wait_ns)

    def _of_id(self, t: int, packet: Packet, pending: PendingRequest) -> Facts:
        """A resend shows in hindsight that the packet still waited when the others came."""
        others = self._came_since(pending) if pending.awaits_ack and pending.sendings > 1 else []
        same_id = (other for other in others if self._id_of(other) == self._id_of(packet))
        if self._context.id_count > 1 and any(other.payload != packet.payload for other in same_id):
            return {"id_clash": "another packet got the same id while this one waited for its ack"}
        return {} if others else {"alone": ""}

    def _came_since(self, pending: PendingRequest) -> list[Packet]:
        """The other guaranteed packets that have come since this one first did."""
        others = []
        for _, seen in reversed(self._recent):
            if seen.packet == pending.packet:
                break
            if seen.guaranteed:
                others.append(seen.packet)
        return others

    def _id_of(self, packet: Packet) -> int:
        return (packet.packet_id or 0) % self._context.id_count

    def _label_early_stops(self, t: int, kind: Kind) -> None:
        """The request is not seen, so any one packet may have spent most of its lifetime in a queue."""
        unacknowledged = self._unacknowledged(kind)
        gave_up = len(unacknowledged) >= SEVERAL and all(map(_stopped_well_before, unacknowledged))
        for pending in unacknowledged:
            if not (pending.resend_expected and t > pending.resend_due_ns):
                continue
            lasted_ns = pending.last_ns - pending.first_ns
            note = (
                f"the last resend came {format_ms(lasted_ns)} after the first transmission, although the"
                f" packet's lifetime is {format_ms(pending.lifetime_ns)}"
            )
            if gave_up:
                note += f"; the {len(unacknowledged) - 1} other {kind} packets with no ack also stopped early"
                self._labeller.derive(t, pending, "stopped_early", "gave_up", note=note)
            else:
                self._labeller.derive(t, pending, "stopped_early", note=note)

    def _unacknowledged(self, kind: Kind) -> list[PendingRequest]:
        """A packet that was never resent is left out: the usual check of resends judges that."""
        return [
            each
            for each in self.asked
            if each.request.kind is kind and each.awaits_ack and each.sendings > 1 and not each.flushed
        ]


def _stopped_well_before(pending: PendingRequest) -> bool:
    return pending.resend_expected and pending.last_ns - pending.first_ns < pending.lifetime_ns // 2
