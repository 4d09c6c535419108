"""The packets that the tester sends, and their acks and deliveries, as states."""

from msgspec.structs import replace

from stptester.records import Record
from stptester.stpiss.node.primitives import Indication
from stptester.stpiss.node.semantics import packet_atoms
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import PacketHistory, differing_byte, differing_fields
from stptester.stpiss.observer.packets import has_wrong_size, sending_atoms
from stptester.stpiss.observer.run.buffers import Ordering
from stptester.stpiss.observer.run.stimuli import Stimulus, StimulusIndex
from stptester.stpiss.observer.windows import Turn
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status

# By the record's role: the atoms of every state of the packet, and those of its sending alone.
_HISTORY_ATOMS = {"opening": ("probe", "opening"), "closing": ("probe", "closing"), "burst": ("burst",)}
_SENDING_ATOMS = {"fixed-id": ("fixed_id",), "reused-id": ("reused_id",)}


class ToDevice:
    def __init__(self, context: Context, ordering: Ordering) -> None:
        self._context, self._labeller = context, context.labeller
        self._ordering = ordering
        self._usual_sizes = {kind: context.bench.usual_size(kind) for kind in Kind}
        waivers = context.bench.device.waivers
        self._waived_faults = {
            fault for each in waivers if each.rule in ("", "deliver-faulty") for fault in each.faults
        }
        self.stimuli = StimulusIndex(context)
        # Set by a faulty or foreign packet, a burst or a link drop, until the next correct packet.
        self._recovering = False

    def sent(self, record: Record, data: bytes, decoded: Decoded) -> None:
        """Anything from the tester but an ack of the device's packet."""
        packet, correct = decoded.packet, decoded.status is Status.CORRECT
        turn = self._context.backlog.sent(record.t)
        atoms = sending_atoms(decoded, turn)
        atoms += _SENDING_ATOMS.get(record.role or "", ())
        if correct and self._recovering:
            atoms.append("recovering")
        if self._context.transmitter.held:
            atoms.append("held")
        self._recovering = not correct or record.role == "burst"
        history = (
            self._remember(record, data, decoded, packet, atoms, turn)
            if packet
            else self._labeller.new_history()
        )
        self.stimuli.note_sent(data, history)
        self._labeller.label(record, history, *atoms)

    def link_dropped(self) -> None:
        self._recovering = True

    def drop_held_acks(self, t: int) -> None:
        """They may or may not survive a flush, a reset or a link restart."""
        for stimulus in self.stimuli:
            if stimulus.held and stimulus.awaits_ack:
                stimulus.ack_excused = True
                self._labeller.derive(t, stimulus, "tester", "excused")

    def acked(self, record: Record, decoded: Decoded, ack: Packet) -> None:
        matched = self.stimuli.answered_by(ack, record.t)
        stimulus = matched or (None if record.role == "stale" else self.stimuli.awaiting_ack(record.t))
        if stimulus is None:
            self._labeller.unmatched(
                record, "tester", "rcv", "bad_ack", note="this ack matches no packet that the tester sent"
            )
            return
        context, measured = self._context, None
        if stimulus.awaits_ack and not (stimulus.held or "burst" in stimulus.atoms):
            measured = stimulus.latency(record.t, context.windows.ack_within_ns)
        sender = context.bench.tester.address if stimulus.packet.source is None else stimulus.packet.source
        correct = decoded.status is Status.CORRECT and ack.destination in (None, sender)
        facts = stimulus.take_ack(context, ack, matching=matched is not None, correct=correct)
        stimulus.answered = True
        context.backlog.served(record.t, stimulus.turn)
        atoms = self._ordering.sent(stimulus) + self._sign_of_life(stimulus)
        self._labeller.label(record, stimulus, "tester", "rcv", *atoms, facts=facts, measured=measured)

    def unreadable(self, record: Record, decoded: Decoded) -> None:
        """Bytes with no readable header may still answer a probe: the bench's ack layout may be wrong."""
        waiting = self.stimuli.awaiting_ack(record.t)
        if waiting and "probe" in waiting.atoms and Fault.PROTOCOL not in decoded.faults:
            waiting.answered = True
            self._labeller.derive(record.t, waiting, *self._sign_of_life(waiting))
        self._labeller.unmatched(
            record, "tester", "rcv", "foreign", note=("this packet does not fit the layout")
        )

    def delivered(self, record: Record, indication: Indication) -> None:
        atoms = ["iut", "msg_ind", "delivered"]
        if indication.faulty:
            atoms.append("marked")
        stimulus = self.stimuli.delivered_as(indication, record.t)
        if stimulus is None:
            note = "this delivery matches no packet that the tester sent"
            if self.stimuli and (due := self.stimuli.newest).awaits_delivery:
                note += (
                    f"; compared with packet {due.number},"
                    f" {differing_byte(indication.payload, due.packet.payload)}"
                )
            self._labeller.unmatched(record, *atoms, note=note)
            return
        packet = stimulus.packet
        same = (packet.kind, packet.payload) == (indication.kind, indication.payload)
        if same and packet.application in (None, indication.application):
            atoms.append("intact")
        if stimulus.delivered:
            atoms.append("surplus")
        elif self.stimuli.is_ambiguous(stimulus, record.t):
            atoms.append("ambiguous")
        if stimulus.status is Status.CORRECT:
            stimulus.misdelivered |= indication.faulty or "intact" not in atoms
        self.stimuli.note_delivery(stimulus, record.t)
        if stimulus.served:
            self._context.backlog.served(record.t, stimulus.turn)
        compared = (
            ("kind", indication.kind, packet.kind),
            ("application", indication.application, packet.application),
        )
        note = "" if indication.faulty else differing_fields(compared)
        self._labeller.label(record, stimulus, *atoms, *self._sign_of_life(stimulus), note=note)

    def echoed(self, t: int, payload: bytes) -> bool:
        """Whether an echoing application may have sent this back of its own accord."""
        for stimulus in (same := self.stimuli.with_payload(payload)):
            if "probe" in stimulus.atoms:
                self._labeller.derive(t, stimulus, *self._sign_of_life(stimulus))
            stimulus.echoed = True
        return bool(same) or any(each.is_faulty_message for each in self.stimuli)

    def _remember(
        self, record: Record, data: bytes, decoded: Decoded, packet: Packet, atoms: list[str], turn: Turn
    ) -> PacketHistory:
        correct, bad_header = decoded.status is Status.CORRECT, Fault.HEADER_CRC in decoded.faults
        repeated = correct and bool(packet.guaranteed) and self.stimuli.history_of(data) is not None
        if bad_header:
            atoms.append("bad_header")
        if repeated:
            atoms.append("repeated")
        if correct and len(packet.payload) != self._usual_sizes[packet.kind]:
            atoms.append("unusual_size")
        inherited = _HISTORY_ATOMS.get(record.role or "", ())
        if packet.kind is not Kind.ACK:
            inherited += packet_atoms(packet.kind, packet.guaranteed)
        if decoded.status is Status.FOREIGN:
            packet = replace(packet, destination=self._context.bench.device.address)
        droppable = repeated or bad_header or has_wrong_size(decoded) or record.role in ("burst", "reused-id")
        # A delivery of unknown content is credited to a packet that owes one, not to one that is waived.
        droppable |= record.fault in self._waived_faults
        stimulus = Stimulus(
            self._labeller.next_number(),
            inherited,
            record.t,
            packet,
            turn,
            data,
            decoded.status,
            self._context.transmitter.held,
            droppable,
        )
        self.stimuli.add(stimulus)
        if self._context.has_console and stimulus.awaits_delivery:
            self._context.delays.printed(record.t, len(packet.payload))
        return stimulus

    def _sign_of_life(self, stimulus: Stimulus) -> list[str]:
        if "probe" not in stimulus.atoms:
            return []
        self._labeller.probe_answered()
        return ["alive"]
