"""The packets that the tester sends, and their acks and deliveries, as states."""

from msgspec.structs import replace

from stptester.records import Measured, Record
from stptester.stpiss.node.primitives import Indication
from stptester.stpiss.node.semantics import fault_atoms, packet_atoms
from stptester.stpiss.observer.backlog import Backlog, Turn
from stptester.stpiss.observer.delays import Delays
from stptester.stpiss.observer.difference import differing_byte, differing_fields
from stptester.stpiss.observer.history import PacketHistory
from stptester.stpiss.observer.labeller import Labeller
from stptester.stpiss.observer.ordering import Ordering
from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.observer.stimulus import Stimulus
from stptester.stpiss.observer.stimulus_index import StimulusIndex
from stptester.stpiss.observer.transmitter import Transmitter
from stptester.stpiss.observer.windows import Windows
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status

# By the record's role: the atoms of every state of the packet, and those of its sending alone.
_HISTORY_ATOMS = {"opening": ("probe", "opening"), "closing": ("probe", "closing"), "burst": ("burst",)}
_SENDING_ATOMS = {"fixed-id": ("fixed_id",), "reused-id": ("reused_id",)}


class ToDevice:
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
        self._usual_sizes = {kind: setup.bench.usual_size(kind) for kind in Kind}
        waivers = setup.bench.device.waivers
        self._waived_faults = {
            fault for each in waivers if each.rule in ("", "deliver-faulty") for fault in each.faults
        }
        self.stimuli = StimulusIndex(setup, windows, delays, transmitter)
        # Set by a faulty or foreign packet, a burst or a link drop, until the next correct packet.
        self._recovering = False

    def sent(self, record: Record, data: bytes, decoded: Decoded) -> None:
        """Anything from the tester but an ack of the device's packet."""
        packet = decoded.packet
        correct = decoded.status is Status.CORRECT
        atoms = ["tester", *_SENDING_ATOMS.get(record.role or "", ())]
        if packet is not None and packet.kind is Kind.ACK:
            atoms += ["stray", "ack", *(["snd_ack"] if correct else [])]
        else:
            atoms.append("snd")
        if not correct:
            atoms += ["err_snd", decoded.status.name.lower()]
        if decoded.status is Status.FAULTY:
            atoms += fault_atoms(decoded)
        if correct and self._recovering:
            atoms.append("recovering")
        if self._transmitter.held:
            atoms.append("held")
        turn = self._backlog.sent(record.t)
        if turn.wait_ns:
            atoms.append("behind")
        self._recovering = not correct or record.role == "burst"
        history = (
            self._remember(record, data, decoded, packet, atoms, turn)
            if packet
            else PacketHistory(self._labeller.next_number(), ())
        )
        self.stimuli.note_sent(data, history)
        self._labeller.label(record, history, *atoms)

    def link_dropped(self) -> None:
        self._recovering = True

    def drop_held_acks(self, t: int) -> None:
        """They may or may not survive a flush or a reset."""
        for stimulus in self.stimuli:
            if stimulus.held and stimulus.awaits_ack:
                self._labeller.derive(t, stimulus, "tester", "excused")

    def acked(self, record: Record, decoded: Decoded, ack: Packet) -> None:
        matched = self.stimuli.answered_by(ack, record.t)
        stimulus = matched or (None if record.role == "stale" else self.stimuli.awaiting_ack(record.t))
        if stimulus is None:
            self._labeller.unmatched(
                record, "tester", "rcv", "bad_ack", note="an ack of nothing that the tester sent"
            )
            return
        sender = (
            self._setup.bench.tester.address if stimulus.packet.source is None else stimulus.packet.source
        )
        well_formed = matched and decoded.status is Status.CORRECT and ack.destination in (None, sender)
        atoms = ["tester", "rcv", *(("ack", "intact") if well_formed else ("bad_ack",))]
        measured, behind = None, stimulus.turn.wait_ns
        if stimulus.acked and matched:
            atoms.append("surplus")
        elif stimulus.awaits_ack and not (stimulus.held or behind or "burst" in stimulus.atoms):
            measured = Measured("ack latency", record.t - stimulus.sent_ns, 0, self._windows.ack_within_ns)
        stimulus.note_answer(matching=matched is not None)
        self._backlog.served(record.t, stimulus.turn)
        atoms += self._ordering.sent(stimulus) + self._sign_of_life(stimulus)
        note = "" if well_formed else _what_is_wrong(ack, stimulus.packet, sender)
        self._labeller.label(record, stimulus, *atoms, note=note, measured=measured)

    def unreadable(self, record: Record, decoded: Decoded) -> None:
        """Bytes with no readable header may still answer a probe: the bench's ack layout may be wrong."""
        waiting = self.stimuli.awaiting_ack(record.t)
        if waiting and "probe" in waiting.atoms and Fault.PROTOCOL not in decoded.faults:
            waiting.note_answer(matching=False)
            self._labeller.derive(record.t, waiting, *self._sign_of_life(waiting))
        self._labeller.unmatched(record, "tester", "rcv", "foreign", note="no packet of this layout")

    def delivered(self, record: Record, indication: Indication) -> None:
        atoms = ["iut", "msg_ind", "delivered", *["marked"] * indication.faulty]
        stimulus = self.stimuli.delivered_as(indication, record.t)
        if stimulus is None:
            note = "a delivery of nothing that the tester sent"
            if self.stimuli and (due := self.stimuli.newest).awaits_delivery:
                note += (
                    f"; beside packet {due.number}, {differing_byte(indication.payload, due.packet.payload)}"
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
        stimulus.note_delivery()
        if stimulus.served:
            self._backlog.served(record.t, stimulus.turn)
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
            stimulus.note_echo()
        return bool(same) or any(each.is_faulty_message for each in self.stimuli)

    def _remember(
        self, record: Record, data: bytes, decoded: Decoded, packet: Packet, atoms: list[str], turn: Turn
    ) -> PacketHistory:
        wrong_size = Fault.LENGTH in decoded.faults or Fault.SIZE in decoded.faults
        repeated = (
            decoded.status is Status.CORRECT
            and bool(packet.guaranteed)
            and self.stimuli.history_of(data) is not None
        )
        bad_header = Fault.HEADER_CRC in decoded.faults
        atoms += ["wrong_size"] * wrong_size + ["bad_header"] * bad_header + ["repeated"] * repeated
        if decoded.status is Status.CORRECT and len(packet.payload) != self._usual_sizes[packet.kind]:
            atoms.append("unusual_size")
        inherited = _HISTORY_ATOMS.get(record.role or "", ())
        if packet.kind is not Kind.ACK:
            inherited += packet_atoms(packet.kind, packet.guaranteed)
        if decoded.status is Status.FOREIGN:
            # An ack that should not come would name the device as its source.
            packet = replace(packet, destination=self._setup.bench.device.address)
        droppable = wrong_size or bad_header or repeated or record.role in ("burst", "reused-id")
        # A delivery of unknown content is credited to a packet that owes one, not to one that is waived.
        droppable |= record.fault in self._waived_faults
        stimulus = Stimulus(
            self._labeller.next_number(),
            inherited,
            record.t,
            data,
            decoded.status,
            packet,
            wrong_size,
            self._transmitter.held,
            droppable,
            turn,
        )
        self.stimuli.add(stimulus)
        if self._setup.has_console and stimulus.awaits_delivery:
            self._delays.printed(record.t, len(packet.payload))
        return stimulus

    def _sign_of_life(self, stimulus: Stimulus) -> list[str]:
        if "probe" not in stimulus.atoms:
            return []
        self._labeller.probe_answered()
        return ["alive"]


def _what_is_wrong(ack: Packet, packet: Packet, sender: int) -> str:
    compared = (
        ("packet id", ack.packet_id, packet.packet_id),
        ("application", ack.application, packet.application),
        ("source", ack.source, packet.destination),
        ("destination", ack.destination, sender),
    )
    return differing_fields(compared) or "the ack is not well formed"
