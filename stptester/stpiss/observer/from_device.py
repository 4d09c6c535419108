"""The packets that the device sends, matched with their requests, their resends and the tester's acks."""

from collections import defaultdict

from msgspec.structs import replace

from stptester.records import Record
from stptester.stpiss.node.primitives import Outcome, Request
from stptester.stpiss.node.semantics import fault_atoms, packet_atoms
from stptester.stpiss.observer.backlog import Backlog
from stptester.stpiss.observer.crowding import Crowding
from stptester.stpiss.observer.delays import Delays
from stptester.stpiss.observer.difference import differing_byte
from stptester.stpiss.observer.early_stops import EarlyStops
from stptester.stpiss.observer.history import NEVER_NS, PacketHistory
from stptester.stpiss.observer.labeller import Labeller
from stptester.stpiss.observer.mistakable_acks import MistakableAcks
from stptester.stpiss.observer.open_requests import OpenRequests
from stptester.stpiss.observer.ordering import Ordering
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.sendings import Sendings
from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.observer.telemetry import Telemetry
from stptester.stpiss.observer.transmitter import Transmitter
from stptester.stpiss.observer.windows import Windows
from stptester.stpiss.wire.packet import Decoded, Packet, Status


class FromDevice:
    def __init__(
        self,
        setup: Setup,
        windows: Windows,
        delays: Delays,
        transmitter: Transmitter,
        labeller: Labeller,
        ordering: Ordering,
        backlog: Backlog,
    ) -> None:
        self._setup = setup
        self._windows = windows
        self._delays = delays
        self._transmitter = transmitter
        self._labeller = labeller
        self._ordering = ordering
        self._backlog = backlog
        self.crowding = Crowding(windows, transmitter, labeller)
        self.telemetry = Telemetry(setup, windows) if setup.driven_by == "telemetry" else None
        self.requests: list[PendingRequest] = []
        self.early_stops = EarlyStops(self.requests, labeller) if self.telemetry else None
        self.open = OpenRequests(setup.matcher, windows)
        self._mistakes = MistakableAcks.if_waived(setup, labeller, self.open)
        self._sendings = Sendings(setup, windows, transmitter, self.open)
        self._by_payload: dict[bytes, list[PendingRequest]] = defaultdict(list)
        #: The last packet from the device, asked for or not.
        self._newest: tuple[PacketHistory, Packet] | None = None

    def requested(self, t: int, request: Request) -> PendingRequest:
        pending = PendingRequest(
            self._labeller.next_number(),
            packet_atoms(request.kind, request.guaranteed),
            self._setup,
            self._windows,
            self._transmitter,
            request,
            requested_ns=t,
            lifetime_ns=self._transmitter.lifetime_ns(request.kind),
            resend_periods_ns={self._transmitter.resend_ns},
            held_throughout=self._transmitter.held,
        )
        self.open.add(pending)
        self.requests.append(pending)
        self._by_payload[request.payload].append(pending)
        self._delays.expect(len(request.payload))
        return pending

    def echo_requested(self, t: int, request: Request) -> None:
        """An echo that finds its buffer full is dropped, and nothing says so."""
        device = self._setup.bench.device
        room = device.room.of(request.kind)
        if device.background_applications:
            room -= self.crowding.most_buffered(t, request.kind)
        has_room = self.open.surely_fewer(room, request.kind, t)
        pending = self.requested(t, request)
        if has_room:
            self._labeller.derive(t, pending, "tester", "wait")
        else:
            note = "whether an echo came, since its buffer may have been full"
            self._labeller.derive(t, pending, "tester", "wait", "excused", "unjudged", note=note)

    def chosen(self, t: int, packet: Packet) -> PendingRequest:
        """A telemetry packet that the tester picks is judged as if it had been asked for just now."""
        addresses = self._setup.bench.tester.address, packet.application or 0
        pending = self.requested(
            t, Request(0, packet.kind, bool(packet.guaranteed), *addresses, packet.payload)
        )
        self._labeller.derive_before(t, pending, "tester", "wait")
        return pending

    def find(self, t: int, packet: Packet, data: bytes) -> PendingRequest | None:
        same = self._by_payload.get(packet.payload, [])
        data = self._setup.steady(data) if same else data
        again = [each for each in same if each.data == data and each.request.guaranteed]
        if self.telemetry and not self._setup.bench.device.distinct_payloads:
            # Once the packet may be gone, the same bytes may be the next heartbeat, unless they keep time.
            resent = (each for each in again if not each.may_be_last_sending or each.is_resend_time(t))
            return next(resent, None)
        unsent = [
            each
            for each in (self.open if self._setup.driven_by == "operator" else same)
            if each.packet is None and not (each.refused or each.flushed)
        ]
        # Payloads may collide, so the header decides among those that fit.
        alike = [
            each
            for each in unsent
            if (each.request.kind, each.request.guaranteed) == (packet.kind, packet.guaranteed)
        ]
        for candidates in (
            [each for each in again if each.acked_ns == NEVER_NS and not (each.flushed or each.outcome)],
            [each for each in alike if each.outcome is not Outcome.EXPIRED],
            again[-1:],
            unsent,
            same[-1:],
        ):
            if candidates:
                return candidates[0]
        return None

    def arrived(
        self, record: Record, data: bytes, decoded: Decoded, packet: Packet, pending: PendingRequest
    ) -> None:
        atoms = ["tester", "rcv", "requested", *self._ordering.sent(pending)]
        if decoded.status is not Status.CORRECT:
            atoms += [decoded.status.name.lower(), *fault_atoms(decoded)]
        findings = self._sendings.of_header(decoded, packet, pending)
        measured, lost, data = None, record.role == "lost", self._setup.steady(data)
        if pending.packet is None:
            pending.note_sending(record.t, data, packet, lost=lost)
            self.open.first_sent(pending)
            if not self.telemetry:
                findings |= self._sendings.of_id(record.t, packet, pending)
                if packet.payload != pending.request.payload:
                    self._by_payload[packet.payload].append(pending)
        else:
            of_resend, measured = self._sendings.of_resend(record.t, data, pending)
            findings |= of_resend
            pending.note_sending(record.t, data, packet, lost=lost)
        findings |= self._sendings.of_lateness(record.t, pending)
        if self.telemetry:
            findings |= self._sendings.beside_other_telemetry(self.telemetry, packet, pending)
        atoms += ["err_rcv"] * lost + ["exhausted"] * pending.exhausted
        if pending.request.guaranteed and pending.may_be_last_sending:
            atoms.append("last_chance")
        self._newest = pending, packet
        note = "; ".join(filter(None, findings.values()))
        self._labeller.label(record, pending, *atoms, *findings, note=note, measured=measured)
        if self._mistakes and pending.sendings == 1 and pending.request.guaranteed:
            self._mistakes.first_sent(record.t, packet, pending)

    def arrived_unrequested(self, record: Record, packet: Packet, *, legitimate: bool) -> None:
        """`legitimate` is for what needs no request: telemetry, or an echo."""
        atoms = packet_atoms(packet.kind, packet.guaranteed)
        if legitimate:
            history = PacketHistory(self._labeller.next_number(), (*atoms, "background"))
            self._labeller.label(record, history, "tester", "rcv")
            self.crowding.background_arrived(record.t, packet)
        else:
            note = f"nobody asked for it; if application {packet.application} sends telemetry, list it"
            due = next((each for each in self.open if each.packet is None and not each.refused), None)
            if due and (difference := differing_byte(packet.payload, due.request.payload)):
                note = f"beside the payload of packet {due.number}, {difference}, so {note}"
            history = self._labeller.unmatched(
                record, "tester", "rcv", *atoms, note=f"{note} in background_applications"
            )
        self._newest = history, packet

    def acked(self, record: Record, decoded: Decoded) -> PacketHistory | None:
        """Labels the tester's ack, right or wrong. Gives the packet that it answers, if there is one."""
        ack = decoded.packet
        history = self._answered_by(ack) if ack and decoded.status is Status.CORRECT else None
        if history is not None:
            turn = self._backlog.sent(record.t)
            atoms = ["tester", "snd_ack", "ack"]
            if self.telemetry and ack:
                self.telemetry.acked(record.t + turn.wait_ns, ack)
            if isinstance(history, PendingRequest):
                again = history.acked_ns != NEVER_NS
                history.note_ack(record.t, turn)
                atoms += ["last_chance"] * (again or history.too_late_to_ack(record.t))
                atoms += ["behind"] * bool(turn.wait_ns)
        elif record.role == "lost" and self._newest:
            self._backlog.sent(record.t)
            history = self._newest[0]
            atoms = ["tester", "wrong_ack"] + ["err_snd"] * (decoded.status is not Status.CORRECT)
            if isinstance(history, PendingRequest) and history.may_be_last_sending:
                atoms.append("last_chance")
        else:
            return None
        self._labeller.label(record, history, *atoms)
        if ack and self._mistakes:
            self._mistakes.acked(record.t, ack, history)
        return history

    def caught_up(self, t: int) -> None:
        """Telemetry has no status, so only the answer to a later packet shows that an ack had its turn."""
        for pending in self.open if self.telemetry else ():
            if pending.acked_ns != NEVER_NS and self._backlog.has_served(pending.ack_turn):
                pending.note_ack_served(t)

    def drop_buffers(self, t: int) -> list[PendingRequest]:
        """Excuses the packets that a flush, a reset or a link restart may have dropped, and gives them."""
        dropped = [each for each in self.open if each.maybe_buffered(t) and not each.flushed]
        for pending in dropped:
            pending.note_flush_written(t)
            self._labeller.derive(t, pending, "tester", "flushed", "excused")
        self.crowding.may_have_vanished(t)
        return dropped

    def released(self, t: int) -> None:
        """Marks the packets that the hold may have kept back for the rest of their lifetime."""
        for pending in self.requests:
            waiting = (pending.packet is None or pending.awaits_ack) and not (
                pending.refused or pending.flushed
            )
            if waiting and t + self._windows.ack_within_ns >= pending.earliest_expiry_ns:
                self._labeller.derive(t, pending, "tester", "outlived")
                self.crowding.may_have_vanished(t)
        for pending in self.open:
            pending.note_release()

    def reported(self, t: int, pending: PendingRequest, outcome: Outcome) -> None:
        pending.note_status(t, outcome)
        if outcome is Outcome.ACKED and pending.acked_ns != NEVER_NS:
            self._backlog.served(t, pending.ack_turn)

    def deadline_ns(self) -> int:
        return max((pending.closes_ns() for pending in self.requests), default=0)

    def _answered_by(self, ack: Packet) -> PacketHistory | None:
        matcher = self._setup.matcher
        # The tester's ack is built from the packet, so even a misaddressed packet is answered.
        if self._newest and matcher.answers(
            replace(ack, source=self._newest[1].destination), self._newest[1]
        ):
            history = self._newest[0]
            own = history.request.destination if isinstance(history, PendingRequest) else None
            return history if ack.source in (None, own or self._setup.bench.tester.address) else None
        return next(
            (
                each
                for each in reversed(self.open.sent_like(ack))
                if each.packet and each.awaits_ack and matcher.answers(ack, each.packet)
            ),
            None,
        )
