"""The packets that the device sends, matched with their requests and with the tester's acks.

There is one class for each `driven_by`. The one for telemetry has its own module.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from stptester.records import Record
from stptester.stpiss.node.primitives import Outcome, Request
from stptester.stpiss.node.semantics import fault_atoms, packet_atoms
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import Facts, PacketHistory, differing_byte
from stptester.stpiss.observer.run.buffers import BufferFullCheck, OpenRequests, Ordering
from stptester.stpiss.observer.run.mistakable_acks import MistakableAcks
from stptester.stpiss.observer.run.request import OperatorRequest, PendingRequest
from stptester.stpiss.observer.run.stimuli import DISTINCT_PAYLOAD_BYTES
from stptester.stpiss.observer.run.to_device import ToDevice
from stptester.stpiss.observer.windows import NEVER_NS, Turn
from stptester.stpiss.wire.packet import Decoded, Kind, Packet, Status


class FromDevice:
    """For a device that is asked on its console, or not at all."""

    _request_type = PendingRequest

    def __init__(self, context: Context, ordering: Ordering, to_device: ToDevice) -> None:
        self._context, self._labeller = context, context.labeller
        self._ordering = ordering
        self._to_device = to_device
        self.full_check = BufferFullCheck(context)
        self.asked: list[PendingRequest] = []
        self.open = OpenRequests(context)
        self._mistakes = MistakableAcks.if_waived(context, self.open)
        self._by_payload: dict[bytes, list[PendingRequest]] = defaultdict(list)
        #: The last packet from the device, asked for or not.
        self._newest: tuple[PacketHistory, Packet] | None = None

    def requested(self, t: int, request: Request) -> PendingRequest:
        pending = self._request_type(self._context, t, request)
        self.open.add(pending)
        self.asked.append(pending)
        self._by_payload[request.payload].append(pending)
        self._context.delays.expect(len(request.payload))
        return pending

    def stimulus_sent(self, record: Record, packet: Packet | None) -> None:
        """What a packet to the device means for the packets from it."""

    def stimulus_acked(self, t: int) -> None:
        """What the device's ack means for its own packets."""

    def find(self, t: int, packet: Packet, data: bytes) -> PendingRequest | None:
        """The request that this packet answers."""
        same, again = self._by_payload.get(packet.payload, []), self._sent_before(packet, data)
        unsent = [
            each
            for each in self._answerable(same)
            if each.packet is None and not (each.refused or each.flushed)
        ]
        # Payloads may collide, so the header decides among those that fit.
        alike = [
            each
            for each in unsent
            if (each.request.kind, each.guaranteed) == (packet.kind, packet.guaranteed)
        ]
        waiting = [each for each in again if each.acked_ns == NEVER_NS and not (each.flushed or each.outcome)]
        due = [each for each in alike if each.outcome is not Outcome.EXPIRED]
        for candidates in (
            # With no console, only the time shows that an earlier request of the same payload is over.
            [each for each in waiting if t <= each.latest_expiry_ns],
            [each for each in due if t <= each.closes_ns()],
            # A flush may come too late for a packet that is about to leave.
            [each for each in same if each.flushed and each.packet is None and t <= each.closes_ns()],
            waiting,
            due,
            again[-1:],
            unsent,
            same[-1:],
        ):
            if candidates:
                return candidates[0]
        return None

    def is_in_use(self, payload: bytes, t: int) -> bool:
        """Whether a packet with this payload may still come, so that another could be mistaken for it."""
        return any(
            each.held_throughout or ((each.packet is None or each.awaits_ack) and t <= each.closes_ns())
            for each in self._by_payload.get(payload, ())
            if not each.refused
        )

    def arrived(self, record: Record, data: bytes, decoded: Decoded, packet: Packet) -> None:
        """Any packet of the device but an ack."""
        bench = self._context.bench
        if packet.application in bench.device.background_applications:
            self._label_unrequested(record, packet, legitimate=True)
        elif pending := self.find(record.t, packet, data):
            self._label_requested(record, data, decoded, packet, pending)
        else:
            # A loopback cable also sends everything back, but leaves the addresses as they were.
            turned_round = packet.destination in (None, bench.tester.address)
            legitimate = turned_round and self._needs_no_request(record.t, decoded, packet)
            self._label_unrequested(record, packet, legitimate=legitimate)

    def acked(self, record: Record, decoded: Decoded) -> PacketHistory | None:
        """Labels the tester's ack, right or wrong. Gives the packet that it answers, if there is one."""
        ack = decoded.packet
        history: PacketHistory | None
        if ack and decoded.status is Status.CORRECT and (history := self._answered_by(ack)):
            turn = self._context.backlog.sent(record.t)
            atoms = ["tester", "snd_ack", "ack"]
            self._note_ack(record.t, ack, turn)
            if isinstance(history, PendingRequest):
                again = history.acked_ns != NEVER_NS
                history.note_ack(record.t, turn)
                if again or history.too_late_to_ack(record.t):
                    atoms.append("last_chance")
                if turn.wait_ns:
                    atoms.append("behind")
        elif record.role == "lost" and self._newest:
            self._context.backlog.sent(record.t)
            history = self._newest[0]
            atoms = ["tester", "wrong_ack"]
            if decoded.status is not Status.CORRECT:
                atoms.append("err_snd")
            if isinstance(history, PendingRequest) and history.may_be_last_sending:
                atoms.append("last_chance")
        else:
            return None
        self._labeller.label(record, history, *atoms)
        if ack and self._mistakes:
            self._mistakes.acked(record.t, ack, history)
        return history

    def drop_buffers(self, t: int, *atoms: str) -> list[PendingRequest]:
        """Excuses the packets that a flush, a reset or a link restart may have dropped, and gives them."""
        dropped = [each for each in self.open if each.maybe_buffered(t) and not each.flushed]
        for pending in dropped:
            pending.flush_written_ns = t
            self._labeller.derive(t, pending, "tester", "flushed", "excused", *atoms)
        self.full_check.may_have_vanished(t)
        return dropped

    def released(self, t: int) -> None:
        """Marks the packets that the hold may have kept back for the rest of their lifetime."""
        for pending in self.asked:
            waiting = (pending.packet is None or pending.awaits_ack) and not (
                pending.refused or pending.flushed
            )
            if waiting and t + self._context.windows.ack_within_ns >= pending.earliest_expiry_ns:
                self._labeller.derive(t, pending, "tester", "outlived")
                self.full_check.may_have_vanished(t)
        for pending in self.open:
            # A packet that was flushed during the hold never had a chance to leave.
            pending.held_throughout &= pending.flushed

    def deadline_ns(self) -> int:
        return max((pending.closes_ns() for pending in self.asked), default=0)

    def _label_requested(
        self, record: Record, data: bytes, decoded: Decoded, packet: Packet, pending: PendingRequest
    ) -> None:
        atoms = ["tester", "rcv", "requested", *self._ordering.sent(pending)]
        if decoded.status is not Status.CORRECT:
            atoms += [decoded.status.value, *fault_atoms(decoded)]
        lost = record.role == "lost"
        facts, measured = pending.take_packet(record.t, self._context.steady(data), packet, lost=lost)
        if pending.sendings == 1:
            self.open.first_sent(pending)
            if packet.payload != pending.request.payload:
                self._by_payload[packet.payload].append(pending)
        facts = pending.of_header(decoded, packet) | facts | self._of_id(record.t, packet, pending)
        if lost:
            atoms.append("err_rcv")
        if pending.exhausted:
            atoms.append("exhausted")
        if pending.guaranteed and pending.may_be_last_sending:
            atoms.append("last_chance")
        self._newest = pending, packet
        self._labeller.label(record, pending, *atoms, facts=facts, measured=measured)
        if self._mistakes and pending.sendings == 1 and pending.guaranteed:
            self._mistakes.first_sent(record.t, packet, pending)

    def _label_unrequested(self, record: Record, packet: Packet, *, legitimate: bool) -> None:
        """`legitimate` is for what needs no request: telemetry, or an echo."""
        atoms = packet_atoms(packet.kind, packet.guaranteed)
        if legitimate:
            history = self._labeller.new_history(*atoms, "background")
            self._labeller.label(record, history, "tester", "rcv")
            self.full_check.background_arrived(record.t, packet)
        else:
            note = (
                f"the tester did not ask for this packet; if application {packet.application} sends"
                " telemetry, list it"
            )
            due = next((each for each in self.open if each.packet is None and not each.refused), None)
            if due and (difference := differing_byte(packet.payload, due.request.payload)):
                note = (
                    f"the payload differs from the one requested as packet {due.number} ({difference}), so"
                    f" {note}"
                )
            history = self._labeller.unmatched(
                record, "tester", "rcv", *atoms, note=f"{note} in background_applications"
            )
        self._newest = history, packet

    def _answered_by(self, ack: Packet) -> PacketHistory | None:
        matcher = self._context.matcher
        history, newest = self._newest or (None, None)
        wants_ack = newest is not None and newest.guaranteed is not False
        # The tester's ack is built from the packet, so even a misaddressed packet is answered.
        if newest and wants_ack and matcher.answers(replace(ack, source=newest.destination), newest):
            own = history.request.destination if isinstance(history, PendingRequest) else None
            return history if ack.source in (None, own or self._context.bench.tester.address) else None
        return next(
            (
                each
                for each in reversed(self.open.sent_like(ack))
                if each.packet and each.awaits_ack and matcher.answers(ack, each.packet)
            ),
            None,
        )

    def _sent_before(self, packet: Packet, data: bytes) -> list[PendingRequest]:
        """The guaranteed packets that were sent with these very bytes."""
        same = self._by_payload.get(packet.payload, [])
        data = self._context.steady(data) if same else data
        return [each for each in same if each.data == data and each.guaranteed]

    def _answerable(self, same_payload: list[PendingRequest]) -> Iterable[PendingRequest]:
        """The requests that a new packet may answer."""
        return same_payload

    def _needs_no_request(self, t: int, decoded: Decoded, packet: Packet) -> bool:
        return self._context.scripted and not decoded.faults

    def _note_ack(self, t: int, ack: Packet, turn: Turn) -> None:
        """For a right ack of any packet, asked for or not."""

    def _of_id(self, t: int, packet: Packet, pending: PendingRequest) -> Facts:
        if pending.sendings == 1 and pending.guaranteed and packet.packet_id is not None:
            for other in self.open.sent_like(packet):
                other_id = other.packet.packet_id if other.packet and other is not pending else None
                # An ack may carry only the low bits of the id.
                clashes = other_id is not None and (other_id - packet.packet_id) % self._context.id_count == 0
                if clashes and other.guaranteed and other.surely_buffered(t):
                    return other.id_clash()
        return {}


class ByOperator(FromDevice):
    _request_type = OperatorRequest

    def _answerable(self, same_payload: list[PendingRequest]) -> Iterable[PendingRequest]:
        """The operator chooses the payload."""
        return self.open


class ByEcho(FromDevice):
    def stimulus_sent(self, record: Record, packet: Packet | None) -> None:
        if packet is None:
            return
        self._context.delays.expect(len(packet.payload))
        if record.role == "request" and packet.kind is not Kind.ACK:
            addresses = self._context.bench.tester.address, self._context.bench.device.application
            self._echo_requested(
                record.t, Request(0, packet.kind, bool(packet.guaranteed), *addresses, packet.payload)
            )

    def find(self, t: int, packet: Packet, data: bytes) -> PendingRequest | None:
        """A plain message may have an earlier request's payload. With another header, this is its echo."""
        pending = super().find(t, packet, data)
        if pending and pending.packet and pending.data != self._context.steady(data):
            sent = self._to_device.stimuli.with_payload(packet.payload)
            # The echo of a faulty message may have any short payload.
            is_short = len(packet.payload) < DISTINCT_PAYLOAD_BYTES
            if is_short or len(sent) > len(self._by_payload[packet.payload]):
                return None
        return pending

    def _echo_requested(self, t: int, request: Request) -> None:
        """An echo that finds its buffer full is dropped, and nothing says so."""
        room = self._context.profile.room.of(request.kind)
        if self._context.bench.device.background_applications:
            room -= self.full_check.most_buffered(t, request.kind)
        # The echo of any other guaranteed message keeps its place until the device has dealt with its ack.
        since_ns = t - 2 * self._context.windows.ack_within_ns
        room -= sum(
            each.packet.kind is request.kind and bool(each.packet.guaranteed) and "probe" not in each.atoms
            for each in self._to_device.stimuli.sent_since(since_ns)
            if each.packet.payload != request.payload and each.packet.payload not in self._by_payload
        )
        has_room = self.open.surely_fewer(room, request.kind, t)
        pending = self.requested(t, request)
        if has_room:
            self._labeller.derive(t, pending, "tester", "wait")
        else:
            note = "whether an echo came, because the device's buffer may have been full"
            self._labeller.derive(t, pending, "tester", "wait", "excused", "unjudged", note=note)

    def _needs_no_request(self, t: int, decoded: Decoded, packet: Packet) -> bool:
        return self._to_device.echoed(t, packet.payload) or super()._needs_no_request(t, decoded, packet)
