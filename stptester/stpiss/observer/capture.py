"""Whose each packet of a capture is, in constant memory and in constant time for each packet.

Nobody was asked for anything, and the beginning may be missing, so each doubt goes in the device's favour.
"""

from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from stptester.records import Measured, Record, Start
from stptester.stpiss.identity import identify
from stptester.stpiss.node.semantics import DATA_KINDS, fault_atoms, packet_atoms
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import Facts, PacketHistory
from stptester.stpiss.observer.observer import Observer
from stptester.stpiss.observer.packets import PacketFromDevice, PacketToDevice, sending_atoms
from stptester.stpiss.observer.windows import Turn
from stptester.stpiss.wire.diagnosis import MAX_PATH_BYTES
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status
from stptester.text import format_ms

#: With so many packets before it, a packet has no deadline. The capture's checks name the same number.
LONGEST_QUEUE = 8
#: How many ids or payloads are kept in mind.
_REMEMBERED = 16_384
_MOST_WAITING_ON_ONE_ID = 4096
#: So many packets that were not resent cannot all have expired in the device's queue by chance.
_TOO_MANY_NOT_RESENT = 3
#: By a control code's top two bits.
_CODE_ATOMS = {0b00: ("time_code",), 0b10: ("interrupt",)}

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class CaptureObserver(Observer):
    """`tester` stands for whichever node talked to the device.

    What says nothing about the device stays a `log` record, so that another bench file can claim it.
    """

    def __init__(self, start: Start, slack_ns: int = 0) -> None:
        super().__init__(start, slack_ns)
        self._to_device = _ToDevice(self._context)
        self._from_device = _FromDevice(self._context)
        self._disturbance = Record("disturbance", -1)
        self._last_whole_ns = 0

    def observe(
        self, record: Record, data: bytes | None = None, decoded: Decoded | None = None
    ) -> list[Record]:
        output = super().observe(record, data, decoded)
        if record.event == "disturbance":
            self._disturbed(record)
        return output

    def _packet(self, record: Record, data: bytes, decoded: Decoded | None) -> None:
        context, t = self._context, record.t
        ours = identify(context.codec, context.bench, data, record.dir).judged
        if record.eep and (record.dir == "in" or not ours):
            cause = Record("disturbance", t, note="a packet ends with EEP, as after a link error")
            if ours:
                history = self._labeller.new_history("spoiled")
                self._labeller.label(record, history, "tester", "rcv", note=cause.note)
                self._spoil(t, self._to_device.unanswered_since(self._last_whole_ns), cause.note)
            self._disturbed(cause)
        elif ours:
            self._last_whole_ns = t
            context.delays.overheard(len(data), outbound=record.dir == "out")
            self._to_device.queue.each_ns = context.bench.timing.ack_within + context.delays.link_ns
            super()._packet(record, data, decoded)
            if self._disturbance.t >= 0 and t <= self._disturbance.t + context.slack_ns:
                # The clock cannot tell which came first.
                self._spoil_open(t)
            if record.dir == "in":
                self._from_device.note_missing_resends(t)
        elif record.dir == "out":
            self._sent_elsewhere(t, data)

    def _sent_elsewhere(self, t: int, data: bytes) -> None:
        """Behind another path, a node may have the device's address. Its packets look like the device's."""
        codec, device = self._context.codec, self._context.bench.device.address
        for size in range(1, MAX_PATH_BYTES + 1):
            if data[size : size + 1] and (found := codec.decode(data[size:], False, device)).packet:
                if found.faults:
                    continue
                if found.packet.kind is Kind.ACK:
                    self._from_device.acked_elsewhere(found.packet)
                elif found.packet.guaranteed:
                    self._to_device.sent_elsewhere(t, found.packet)
                return

    def _disturbed(self, disturbance: Record) -> None:
        self._disturbance = disturbance
        self._to_device.disturbed(disturbance)
        self._from_device.blind_ns = disturbance.t
        self._spoil_open(disturbance.t)

    def _spoil_open(self, t: int) -> None:
        self._spoil(t, self._to_device.take_open(t), self._disturbance.note)
        self._spoil(t, self._from_device.take_open(t), self._disturbance.note)

    def _spoil(self, t: int, histories: Iterable[PacketHistory], cause: str) -> None:
        for history in histories:
            if "spoiled" not in history.atoms:
                history.atoms += ("spoiled",)
                self._labeller.derive(t, history, note=cause)

    def _sent(self, record: Record, data: bytes, decoded: Decoded) -> None:
        packet = decoded.packet
        self._from_device.peers_heard.add(packet.source if packet else None)
        elsewhere = Fault.DESTINATION in decoded.faults and not self._context.bench.link.direct
        queue = self._to_device.queue
        turn = Turn(queue.count) if elsewhere else queue.sent(record.t)
        if packet is None or packet.kind is not Kind.ACK or decoded.status is not Status.CORRECT:
            self._to_device.sent(record, data, decoded, turn)
        elif own := self._from_device.answered_by(packet):
            self._from_device.acked(record.t, own, turn)
            self._labeller.label(record, own, "tester", "snd_ack", "ack")
        else:
            self._labeller.label(record, self._labeller.new_history(), *sending_atoms(decoded, Turn()))

    def _received(self, record: Record, data: bytes, decoded: Decoded) -> None:
        packet, correct = decoded.packet, decoded.status is Status.CORRECT
        if packet is not None and packet.kind is Kind.ACK:
            self._to_device.acked(record, packet, correct=correct)
            self._from_device.caught_up(record.t, self._to_device.queue.served_number)
        elif packet is not None and correct and packet.source in (None, self._context.bench.device.address):
            self._from_device.arrived(record, data, packet)
        else:
            self._malformed(record, decoded)

    def _malformed(self, record: Record, decoded: Decoded) -> None:
        packet = decoded.packet
        atoms: tuple[str, ...] = ()
        if packet and decoded.status is not Status.FOREIGN:
            atoms = packet_atoms(packet.kind, packet.guaranteed)
        elif record.t == 0:
            # The capture may have begun in the middle of its first packet.
            atoms = ("stale",)
        faults = (decoded.status.value, *fault_atoms(decoded)) if decoded.faults else ()
        note = "" if decoded.faults else "its source is not the device's address"
        history = self._labeller.new_history(*atoms)
        self._labeller.label(record, history, "tester", "rcv", "own", "malformed", *faults, note=note)

    def _code(self, record: Record, value: int) -> None:
        step, atoms = "snd_code" if record.dir == "out" else "rcv_code", _CODE_ATOMS.get(value >> 6, ())
        self._labeller.label(record, self._labeller.new_history(), "tester", step, *atoms)


class _Queue:
    """As `Backlog`, but each packet that the device may still be busy with counts for a whole turn."""

    def __init__(self, each_ns: int) -> None:
        self.each_ns = each_ns
        #: The number of each such packet, and until when.
        self._busy: deque[tuple[int, int]] = deque(maxlen=LONGEST_QUEUE)
        self.count = self.served_number = 0

    def sent(self, t: int) -> Turn:
        busy = self._busy
        while busy and busy[0][1] <= t:
            busy.popleft()
        self.count += 1
        turn = Turn(self.count, len(busy) * self.each_ns)
        begins_ns = min(busy[-1][1], t + turn.wait_ns) if busy else t
        busy.append((turn.number, begins_ns + self.each_ns))
        return turn

    def served(self, t: int, turn: Turn) -> None:
        """The device is done with this packet and those before it, so the rest move up."""
        self.served_number = max(self.served_number, turn.number)
        rest = [(number, until_ns) for number, until_ns in self._busy if number > turn.number]
        self._busy.clear()
        for place, (number, until_ns) in enumerate(rest, 1):
            self._busy.append((number, min(until_ns, t + place * self.each_ns)))


@dataclass(eq=False)
class _Sending(PacketToDevice):
    """Its packet is without the payload."""

    fingerprint: int
    #: Whether a router may have taken it to another node.
    elsewhere: bool


@dataclass(slots=True)
class _SameId:
    """The sendings that one and the same ack would answer."""

    newest: _Sending
    waiting: list[_Sending] = field(default_factory=list)
    overdue: list[_Sending] = field(default_factory=list)

    def age(self, context: Context, t: int) -> None:
        waiting = self.waiting
        while waiting and (waiting[0].ack_due_ns(context) < t or len(waiting) > _MOST_WAITING_ON_ONE_ID):
            self.overdue = [*self.overdue[-LONGEST_QUEUE:], waiting.pop(0)]

    def take_answered(self) -> _Sending:
        """The reading that is kindest to the device: one missing ack must not make every later one late."""
        return self.waiting.pop(0) if self.waiting else self.overdue.pop() if self.overdue else self.newest


class _ToDevice:
    def __init__(self, context: Context) -> None:
        self._context, self._labeller = context, context.labeller
        self._application_mask = _shared_mask(context, "application", "application")
        self._peer_mask = _shared_mask(context, "destination", "source")
        self._by_id: OrderedDict[tuple[int, int, int], _SameId] = OrderedDict()
        self._newest_owed: _Sending | None = None
        self.queue = _Queue(int(context.bench.timing.ack_within))
        #: The sendings that were owed an ack, since the last disturbance.
        self._owed: deque[tuple[_Sending, _SameId]] = deque(maxlen=_REMEMBERED)
        #: Until when a packet to another node with the device's address awaits its ack.
        self._elsewhere: OrderedDict[tuple[int, int, int], int] = OrderedDict()
        #: The last disturbance, and until when an ack may come for a packet that was lost there.
        self._disturbance, self._blind_until_ns = "", -1

    def disturbed(self, disturbance: Record) -> None:
        # A packet that the capture lacks may have reached the device, and so takes a turn.
        context, wait_ns = self._context, self.queue.sent(disturbance.t).wait_ns
        due_ns = disturbance.t + context.delays.longest_transit_ns + wait_ns + context.windows.ack_within_ns
        self._disturbance, self._blind_until_ns = disturbance.note, max(self._blind_until_ns, due_ns)

    def take_open(self, t: int) -> list[_Sending]:
        """They no longer claim an ack, which may be meant for their repeat."""
        found = []
        for sending, same in self._owed:
            if t <= (due_ns := sending.ack_due_ns(self._context)) and not sending.acked:
                found.append(sending)
                same.waiting.clear()
                self._blind_until_ns = max(self._blind_until_ns, due_ns)
        self._owed.clear()
        return found

    def unanswered_since(self, t: int) -> list[_Sending]:
        """A cut packet that comes next may be its ack, which a blocked link held up however long."""
        newest = self._newest_owed
        return [newest] if newest and not newest.acked and newest.sent_ns >= t else []

    def sent_elsewhere(self, t: int, packet: Packet) -> None:
        due_ns = t + self._context.windows.ack_within_ns
        _remember(self._elsewhere, self._key(packet, packet.source), due_ns)

    def sent(self, record: Record, data: bytes, decoded: Decoded, turn: Turn) -> None:
        """Anything but a correct ack."""
        context, packet, atoms = self._context, decoded.packet, sending_atoms(decoded, turn)
        ahead = turn.wait_ns // self.queue.each_ns
        if ahead and ahead >= min(LONGEST_QUEUE, context.profile.room.of(packet.kind if packet else None)):
            atoms.append("crowded")
        if packet is None or packet.kind is Kind.ACK:
            self._labeller.label(record, self._labeller.new_history(), *atoms)
            return
        device = context.bench.device.address
        sending = _Sending(
            self._labeller.next_number(),
            packet_atoms(packet.kind, packet.guaranteed),
            record.t,
            replace(packet, destination=device, payload=b""),
            turn,
            fingerprint=hash(data),
            elsewhere=packet.destination not in (None, device) and not context.bench.link.direct,
        )
        key = self._key(packet, packet.source)
        same = self._by_id.get(key) or _SameId(sending)
        if decoded.status is Status.CORRECT and packet.guaranteed:
            if same.newest is not sending and same.newest.fingerprint == sending.fingerprint:
                atoms.append("repeated")
            same.age(context, record.t)
            same.waiting.append(sending)
            self._newest_owed = sending
            self._owed.append((sending, same))
        if self._elsewhere.get(key, record.t) < record.t:
            del self._elsewhere[key]
        same.newest = sending
        _remember(self._by_id, key, same)
        self._labeller.label(record, sending, *atoms)

    def acked(self, record: Record, ack: Packet, *, correct: bool) -> None:
        context, labeller, t = self._context, self._labeller, record.t
        key = self._key(ack, ack.destination)
        if same := self._by_id.get(key):
            same.age(context, t)
        awaited = bool(same and same.waiting)
        if not awaited and key in self._elsewhere:
            self._elsewhere[key], record.note = -1, "it answers a packet to another node"
            return
        if not awaited and t <= self._blind_until_ns:
            labeller.label(record, labeller.new_history("spoiled"), "tester", "rcv", note=self._disturbance)
            return
        sending = same.take_answered() if same else None
        if correct and (sending is None or sending.acked) and t <= context.windows.ack_within_ns:
            # It may answer a packet that was sent before the capture began.
            labeller.label(record, labeller.new_history("stale"), "tester", "rcv", "ack")
        elif sending is not None:
            self._answer(record, sending, ack, correct=correct)
        elif (meant := self._newest_owed) and not meant.acked and t <= meant.ack_due_ns(context):
            facts = meant.take_ack(context, ack, matching=False, correct=correct)
            labeller.label(record, meant, "tester", "rcv", facts=facts)
        else:
            note = "this ack matches no packet in the capture"
            labeller.label(
                record, labeller.new_history(), "tester", "rcv", "bad_ack", "unexpected", note=note
            )

    def _answer(self, record: Record, sending: _Sending, ack: Packet, *, correct: bool) -> None:
        context, t, limit_ns = self._context, record.t, self.queue.each_ns
        measured = sending.latency(t, limit_ns) if context.slack_ns < limit_ns else None
        correct = correct and context.matcher.answers(ack, sending.packet)
        facts = sending.take_ack(context, ack, matching=True, correct=correct)
        if "surplus" not in facts and t > sending.ack_due_ns(context):
            facts["late"] = f"the ack came {format_ms(t - sending.sent_ns)} after the packet"
        if ack.source is None and sending.elsewhere:
            facts["ambiguous"] = ""
        self.queue.served(t, sending.turn)
        self._labeller.label(record, sending, "tester", "rcv", facts=facts, measured=measured)

    def _key(self, packet: Packet, peer: int | None) -> tuple[int, int, int]:
        application = (packet.application or 0) & self._application_mask
        return self._context.matcher.key(packet), application, (peer or 0) & self._peer_mask


class _Own(PacketFromDevice):
    def __init__(self, context: Context, packet: Packet, fingerprint: int) -> None:
        super().__init__(context, context.labeller.next_number(), packet.kind, packet.guaranteed)
        if context.bench.device.distinct_payloads:
            self.atoms += ("traceable",)
        self.packet = replace(packet, payload=b"")
        self.fingerprint = fingerprint
        #: Whether the capture shows its whole life, as far as anybody can tell.
        self.seen_whole = True


class _FromDevice:
    def __init__(self, context: Context) -> None:
        self._context = context
        timing = context.bench.timing
        self._untimed = context.slack_ns > timing.tolerance_of(timing.resend)
        self._has_ids = _shared_mask(context, "packet_id", "packet_id") > 0
        self._peer_mask = _shared_mask(context, "source", "destination")
        self._forgotten_after_ns = (
            max(map(context.transmitter.lifetime_ns, DATA_KINDS))
            + timing.resend
            + context.windows.resend_tolerance_ns
        )
        self._by_id: OrderedDict[tuple[int, int], _Own] = OrderedDict()
        self._by_payload: OrderedDict[int, _Own] = OrderedDict()
        #: Those whose acks may still be waiting for their turn in the device.
        self._acks_in_queue: deque[_Own] = deque(maxlen=_REMEMBERED)
        #: Until a node has sent the device something, the capture may lack that direction, and so the acks.
        self.peers_heard: set[int | None] = set()
        #: The capture's beginning or its last disturbance, where a sending may be missing.
        self.blind_ns = 0
        #: The guaranteed packets since the last disturbance, and those whose first resend is not yet due.
        self._guaranteed: deque[_Own] = deque(maxlen=_REMEMBERED)
        self._before_resend: deque[_Own] = deque(maxlen=_REMEMBERED)
        #: By kind, how many packets were not resent since the last one that was.
        self._not_resent: Counter[Kind] = Counter()

    def arrived(self, record: Record, data: bytes, packet: Packet) -> None:
        """A correct packet other than an ack."""
        context, t, measured = self._context, record.t, None
        own, facts = self._identify(t, packet, hash(context.steady(data)))
        if own.guaranteed and own.sendings:
            self._not_resent[packet.kind] = 0
        elif own.guaranteed:
            own.seen_whole = t > self.blind_ns + own.longest_gap_ns
            self._guaranteed.append(own)
            self._before_resend.append(own)
        self._forget_expired(t)
        if "resent" in facts and own.guaranteed:
            measured = self._resend(t, own, facts)
        elif own.sendings:
            own.last_ns = t
        else:
            own.take_sending(t)
        if context.bench.device.distinct_payloads:
            _remember(self._by_payload, hash(packet.payload), own)
        if packet.guaranteed:
            _remember(self._by_id, self._key(packet, packet.destination), own)
            while next(iter(self._by_id.values())).last_ns < t - self._forgotten_after_ns:
                self._by_id.popitem(last=False)
        context.labeller.label(record, own, "tester", "rcv", "own", "intact", facts=facts, measured=measured)

    def _forget_expired(self, t: int) -> None:
        """Until a peer is heard, nothing else takes a packet off `_before_resend`."""
        for waiting in (self._guaranteed,) if self.peers_heard else (self._guaranteed, self._before_resend):
            while waiting and waiting[0].latest_expiry_ns < t:
                waiting.popleft()

    def note_missing_resends(self, t: int) -> None:
        """Call it when the device has sent something, which shows that it could have resent a packet."""
        waiting = self._before_resend
        while waiting and self.peers_heard and waiting[0].first_ns + waiting[0].longest_gap_ns < t:
            own = waiting.popleft()
            peer = own.packet.destination
            if own.last_ns > own.first_ns or own.exhausted or not self.peers_heard & {peer, None}:
                continue
            if self._surely_waits(own, own.resend_due_ns):
                self._not_resent[own.packet.kind] += 1
                atoms = ["not_resent"]
                if self._not_resent.total() >= _TOO_MANY_NOT_RESENT:
                    atoms.append("never_resends")
                note = (
                    f"sent at {format_ms(own.first_ns)} and not acknowledged, but not sent again by"
                    f" {format_ms(own.resend_due_ns)}"
                )
                self._context.labeller.derive(t, own, *atoms, note=note)

    def take_open(self, t: int) -> list[_Own]:
        """Those that may lose a sending now, or whose ack may not have reached the device."""
        found = [own for own in self._guaranteed if own.may_be_resent(t) and t <= own.latest_expiry_ns]
        self._guaranteed.clear()
        for own in found:
            own.seen_whole = False
        return found

    def acked_elsewhere(self, ack: Packet) -> None:
        if own := self.answered_by(ack):
            own.seen_whole = False

    def answered_by(self, ack: Packet) -> _Own | None:
        own = self._by_id.get(self._key(ack, ack.source)) if self._has_ids else None
        return own if own and self._context.matcher.answers(ack, own.packet) else None

    def acked(self, t: int, own: _Own, turn: Turn) -> None:
        each_ns = self._context.bench.timing.ack_within + self._context.delays.link_ns
        if turn.wait_ns >= LONGEST_QUEUE * each_ns:
            # The queue counts no further, but the device's buffers may hold more.
            turn = Turn(turn.number, max(turn.wait_ns, self._context.profile.room.total * each_ns))
        if turn.wait_ns and own.awaits_ack:
            self._acks_in_queue.append(own)
        own.note_ack(t, turn)

    def caught_up(self, t: int, served_number: int) -> None:
        """The device's answer to a later packet shows that an ack has had its turn."""
        while self._acks_in_queue and self._acks_in_queue[0].ack_turn.number <= served_number:
            self._acks_in_queue.popleft().note_ack_served(t)

    def _identify(self, t: int, packet: Packet, fingerprint: int) -> tuple[_Own, Facts]:
        twin = self._by_payload.get(hash(packet.payload))
        if twin and twin.fingerprint == fingerprint:
            return twin, {"resent": ""}
        altered = {"resent": "", "altered": "the resend differs from the first transmission"}
        if twin and packet.guaranteed and self._surely_waits(twin, t):
            return twin, altered
        holder = self._by_id.get(self._key(packet, packet.destination)) if packet.guaranteed else None
        facts = {}
        if holder and holder.fingerprint == fingerprint:
            # A resend or a new packet: a constant heartbeat on a reused id looks just the same.
            if holder.may_be_resent(t):
                return holder, {}
        elif holder and holder.packet.packet_id == packet.packet_id and self._surely_waits(holder, t):
            if holder.packet == replace(packet, payload=b"") and t - holder.last_ns >= holder.shortest_gap_ns:
                return holder, altered
            facts = holder.id_clash()
        return _Own(self._context, packet, fingerprint), facts

    def _surely_waits(self, own: _Own, t: int) -> bool:
        """Not if its first sending may be missing, for then its lifetime may end at any moment."""
        if not (self.peers_heard and self._has_ids and own.awaits_ack):
            return False
        return own.seen_whole and t < own.earliest_expiry_ns and t <= own.resend_due_ns

    def _resend(self, t: int, own: _Own, facts: Facts) -> Measured | None:
        if own.exhausted:
            facts["surplus"] = ""
        of_its_time, measured = own.take_sending(t)
        facts |= of_its_time
        if "after_ack" not in facts and t > own.acked_ns + self._context.windows.grace_ns:
            facts["behind"] = f"the packet was sent again {format_ms(t - own.acked_ns)} after its ack"
        if self._untimed:
            facts["untimed"] = ""
        return None if self._untimed else measured

    def _key(self, packet: Packet, peer: int | None) -> tuple[int, int]:
        return self._context.matcher.key(packet), (peer or 0) & self._peer_mask


def _remember(recent: OrderedDict[_Key, _Value], key: _Key, value: _Value) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)


def _shared_mask(context: Context, in_ack: str, in_packet: str) -> int:
    """The bits of a field that every kind of packet, and its ack, have in common."""
    widths = [context.codec.shape(kind).width(in_packet) for kind in DATA_KINDS]
    return (1 << min(context.codec.shape(Kind.ACK).width(in_ack), *widths)) - 1
