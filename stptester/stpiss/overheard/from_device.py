"""The device's own overheard packets: their resends, their acks and their ids."""

from collections import OrderedDict
from dataclasses import dataclass

from msgspec.structs import replace

from stptester.records import Measured, Record
from stptester.stpiss.node.semantics import fault_atoms, packet_atoms
from stptester.stpiss.overheard.context import REMEMBERED, Context, History
from stptester.stpiss.timing import LIFETIME_OF
from stptester.stpiss.wire.packet import Decoded, Packet, Status
from stptester.text import format_ms

#: Atoms, each with what a reader should know about it.
_Findings = dict[str, str]


@dataclass(eq=False, slots=True)
class _Life:
    history: History
    #: Without its payload.
    packet: Packet
    fingerprint: int
    #: The earliest sending that may have been this packet's, and its latest.
    first_ns: int
    last_ns: int
    acked_ns: int | None = None
    sendings: int = 1


class FromDevice:
    def __init__(self, context: Context) -> None:
        self._context = context
        timing = context.bench.timing
        self._lifetimes_ns = {kind: timing.timers()[name] for kind, name in LIFETIME_OF.items()}
        tolerance_ns = context.tolerance_ns(timing.resend)
        self._shortest_gap_ns, self._longest_gap_ns = (
            timing.resend - tolerance_ns,
            timing.resend + tolerance_ns,
        )
        #: How long after its ack a resend may still be on its way.
        self._grace_ns = max(tolerance_ns, min(timing.ack_within, timing.resend // 2) + context.slack_ns)
        self._untimed = context.slack_ns > timing.tolerance_of(timing.resend)
        self._distinct = context.bench.device.distinct_payloads
        self._has_ids = context.shared_mask("packet_id", "packet_id") > 0
        self._peer_mask = context.shared_mask("source", "destination")
        self._by_id: OrderedDict[tuple[int, int], _Life] = OrderedDict()
        self._by_payload: OrderedDict[int, _Life] = OrderedDict()
        # Until something has gone to the device, the capture may lack that direction, and so the acks.
        self._peer_heard = False

    def note_peer(self) -> None:
        self._peer_heard = True

    def arrived(self, record: Record, data: bytes, decoded: Decoded) -> None:
        context, packet, t = self._context, decoded.packet, record.t
        if packet is None or decoded.status is not Status.CORRECT or self._has_wrong_source(packet):
            self._malformed(record, decoded)
            return
        steady = context.codec.blanked(data, context.bench.device.resend_may_change)
        life, findings = self._life_of(t, packet, hash(steady))
        measured = self._resending(t, life, findings) if "resent" in findings and packet.guaranteed else None
        life.last_ns = t
        self._remember(life, packet)
        note = "; ".join(filter(None, findings.values()))
        context.label(record, life.history, "rcv", "own", "intact", *findings, note=note, measured=measured)

    def acked(self, record: Record, ack: Packet) -> None:
        context = self._context
        life = self._by_id.get(self._key(ack, ack.source)) if self._has_ids else None
        if life is None or not context.matcher.answers(ack, life.packet):
            context.label(record, context.history(), "stray", "snd_ack", "ack")
            return
        if life.acked_ns is None:
            life.acked_ns = record.t
        context.label(record, life.history, "snd_ack", "ack")

    def _has_wrong_source(self, packet: Packet) -> bool:
        return packet.source not in (None, self._context.bench.device.address)

    def _malformed(self, record: Record, decoded: Decoded) -> None:
        packet, foreign = decoded.packet, decoded.status is Status.FOREIGN
        atoms = packet_atoms(packet.kind, packet.guaranteed) if packet and not foreign else ()
        # The capture may have begun in the middle of its first packet.
        history = self._context.history(*atoms, *["stale"] * (foreign and record.t == 0))
        faults = (decoded.status.value, *fault_atoms(decoded)) if decoded.faults else ()
        note = "" if decoded.faults else "its source is not the device's address"
        self._context.label(record, history, "rcv", "own", "malformed", *faults, note=note)

    def _life_of(self, t: int, packet: Packet, fingerprint: int) -> tuple[_Life, _Findings]:
        twin = self._by_payload.get(hash(packet.payload))
        if twin and twin.fingerprint == fingerprint:
            return twin, {"resent": ""}
        holder = self._by_id.get(self._key(packet, packet.destination)) if packet.guaranteed else None
        altered = {"resent": "", "altered": "it differs from its first sending"}
        if twin and packet.guaranteed and self._surely_waits(twin, t):
            return twin, altered
        atoms = (*packet_atoms(packet.kind, packet.guaranteed), *["traceable"] * self._distinct)
        findings = {}
        if holder and holder.fingerprint == fingerprint:
            # A resend or a new packet: a constant heartbeat on a reused id looks just the same.
            if holder.acked_ns is None or t <= holder.acked_ns + self._grace_ns:
                return holder, {}
        elif holder and holder.packet.packet_id == packet.packet_id and self._surely_waits(holder, t):
            if holder.packet == replace(packet, payload=b"") and t - holder.last_ns >= self._shortest_gap_ns:
                return holder, altered
            findings["id_clash"] = f"packet {holder.history.number} has the same id, and waits for its ack"
        return _Life(self._context.history(*atoms), replace(packet, payload=b""), fingerprint, t, t), findings

    def _surely_waits(self, life: _Life, t: int) -> bool:
        """Not if it was under way when the capture began, for then its lifetime may end at any moment."""
        if not (self._peer_heard and self._has_ids and life.packet.guaranteed) or life.acked_ns is not None:
            return False
        lifetime_ns = self._lifetimes_ns[life.packet.kind]
        requested_ns = life.first_ns - self._context.ack_within_ns
        alive = t < requested_ns + lifetime_ns - self._context.tolerance_ns(lifetime_ns)
        return alive and life.first_ns > self._longest_gap_ns and t - life.last_ns <= self._longest_gap_ns

    def _resending(self, t: int, life: _Life, findings: _Findings) -> Measured | None:
        gap_ns, low_ns, high_ns = t - life.last_ns, max(self._shortest_gap_ns, 0), self._longest_gap_ns
        if not low_ns <= gap_ns <= high_ns:
            allowed = f"{format_ms(low_ns)} to {format_ms(high_ns)} is allowed"
            findings["early" if gap_ns < low_ns else "late"] = (
                f"{format_ms(gap_ns)} after the last, where {allowed}"
            )
        if life.acked_ns is not None and t > life.acked_ns + self._grace_ns:
            findings["after_ack"] = f"{format_ms(t - life.acked_ns)} after its ack"
        life.sendings += 1
        if life.sendings > (most := self._context.bench.device.max_sendings or life.sendings):
            findings["surplus"] = f"max_sendings is {most}"
        lifetime_ns = self._lifetimes_ns[life.packet.kind]
        if t > (expiry_ns := life.first_ns + lifetime_ns + self._context.tolerance_ns(lifetime_ns)):
            findings["overdue"] = f"its lifetime had ended by {format_ms(expiry_ns)}"
        if self._untimed:
            findings["untimed"] = ""
            return None
        return Measured("resend period", gap_ns, low_ns, high_ns)

    def _key(self, packet: Packet, peer: int | None) -> tuple[int, int]:
        return self._context.matcher.key(packet), (peer or 0) & self._peer_mask

    def _remember(self, life: _Life, packet: Packet) -> None:
        if self._distinct:
            self._by_payload[hash(packet.payload)] = life
            self._by_payload.move_to_end(hash(packet.payload))
            if len(self._by_payload) > REMEMBERED:
                self._by_payload.popitem(last=False)
        if packet.guaranteed:
            key = self._key(packet, packet.destination)
            self._by_id[key] = life
            self._by_id.move_to_end(key)
            forgotten_ns = life.last_ns - max(self._lifetimes_ns.values()) - self._longest_gap_ns
            while len(self._by_id) > REMEMBERED or next(iter(self._by_id.values())).last_ns < forgotten_ns:
                self._by_id.popitem(last=False)
