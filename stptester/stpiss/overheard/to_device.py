"""Overheard packets that went to the device, matched with its acks."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from stptester.records import Measured, Record
from stptester.stpiss.node.semantics import fault_atoms, packet_atoms
from stptester.stpiss.overheard.checks import LONGEST_QUEUE
from stptester.stpiss.overheard.context import REMEMBERED, Context, History
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status
from stptester.text import format_ms

_MOST_WAITING_ON_ONE_ID = 4096


@dataclass(eq=False, slots=True)
class _Sending:
    history: History
    #: Without its payload.
    packet: Packet
    fingerprint: int
    sent_ns: int
    #: How many packets the device may have had to serve first.
    ahead: int
    #: Its place among all that went to the device.
    place: int
    due_ns: int
    acked: bool = False


@dataclass(slots=True)
class _SameId:
    """The sendings that one and the same ack would answer."""

    newest: _Sending
    waiting: list[_Sending] = field(default_factory=list)
    overdue: list[_Sending] = field(default_factory=list)

    def age(self, t: int) -> None:
        while self.waiting and (self.waiting[0].due_ns < t or len(self.waiting) > _MOST_WAITING_ON_ONE_ID):
            self.overdue = [*self.overdue[-LONGEST_QUEUE:], self.waiting.pop(0)]

    def take_answered(self, t: int) -> _Sending:
        """The reading that is kindest to the device: one missing ack must not make every later one late."""
        self.age(t)
        return self.waiting.pop(0) if self.waiting else self.overdue.pop() if self.overdue else self.newest


class ToDevice:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._application_mask = context.shared_mask("application", "application")
        self._peer_mask = context.shared_mask("destination", "source")
        self._by_id: OrderedDict[tuple[int, int, int], _SameId] = OrderedDict()
        self._newest_owed: _Sending | None = None
        self._room = context.bench.device.room
        #: The place of each packet that the device may still be busy with, and until when.
        self._queue: deque[tuple[int, int]] = deque(maxlen=LONGEST_QUEUE)
        self._places = 0

    def occupy(self, t: int) -> int:
        """Any packet may take the device `ack_within`. Gives how many may be ahead of this one."""
        queue, each_ns = self._queue, int(self._context.bench.timing.ack_within)
        while queue and queue[0][1] <= t:
            queue.popleft()
        ahead, self._places = len(queue), self._places + 1
        begins_ns = min(queue[-1][1], t + ahead * each_ns) if queue else t
        queue.append((self._places, begins_ns + each_ns))
        return ahead

    def sent(self, record: Record, data: bytes, decoded: Decoded) -> None:
        """Anything but a correct ack."""
        context, packet = self._context, decoded.packet
        elsewhere = Fault.DESTINATION in decoded.faults and not context.bench.link.direct
        ahead = 0 if elsewhere else self.occupy(record.t)
        crowded = ahead > 0 and ahead >= min(LONGEST_QUEUE, self._room.of(packet.kind if packet else None))
        atoms = [*_fault_atoms(decoded), *["behind"] * (ahead > 0), *["crowded"] * crowded]
        if packet is None or packet.kind is Kind.ACK:
            context.label(record, context.history(), *(("stray", "ack") if packet else ("snd",)), *atoms)
            return
        history = context.history(*packet_atoms(packet.kind, packet.guaranteed))
        due_ns = record.t + ahead * context.bench.timing.ack_within + context.ack_within_ns
        sending = _Sending(
            history, replace(packet, payload=b""), hash(data), record.t, ahead, self._places, due_ns
        )
        repeated = self._remember(sending, owed=decoded.status is Status.CORRECT and bool(packet.guaranteed))
        context.label(record, history, "snd", *atoms, *["repeated"] * repeated)

    def acked(self, record: Record, decoded: Decoded, ack: Packet) -> None:
        context = self._context
        same = self._by_id.get(self._key(ack, ack.destination))
        sending = same.take_answered(record.t) if same else None
        whole = decoded.status is Status.CORRECT
        if whole and (sending is None or sending.acked) and record.t <= context.ack_within_ns:
            # It may answer a packet that was sent before the capture began.
            context.label(record, context.history("stale"), "rcv", "ack")
        elif sending is not None:
            self._answer(record, sending, ack, whole=whole)
        elif (meant := self._newest_owed) and not meant.acked and record.t <= meant.due_ns:
            context.label(record, meant.history, "rcv", "bad_ack", note=self._differences(ack, meant.packet))
        else:
            note = "an ack of nothing that the capture shows"
            context.label(record, context.history(), "rcv", "bad_ack", "unexpected", note=note)

    def _answer(self, record: Record, sending: _Sending, ack: Packet, *, whole: bool) -> None:
        context, device = self._context, self._context.bench.device.address
        right = whole and context.matcher.answers(ack, replace(sending.packet, destination=device))
        atoms = ["rcv", *(("ack", "intact") if right else ("bad_ack",))]
        note = "" if right else self._differences(ack, sending.packet)
        latency_ns, measured = record.t - sending.sent_ns, None
        if sending.acked:
            atoms.append("surplus")
        elif record.t > sending.due_ns:
            atoms.append("late")
            note = note or f"{format_ms(latency_ns)} after its packet"
        if not (sending.acked or sending.ahead) and context.slack_ns < context.bench.timing.ack_within:
            measured = Measured("ack latency", latency_ns, 0, context.bench.timing.ack_within)
        if ack.source is None and sending.packet.destination not in (None, device):
            atoms += ["ambiguous"] * (not context.bench.link.direct)
        sending.acked = True
        self._served(sending, record.t)
        context.label(record, sending.history, *atoms, note=note, measured=measured)

    def _served(self, sending: _Sending, t: int) -> None:
        """The device is done with this packet and those before it, so the rest move up."""
        each_ns = self._context.bench.timing.ack_within
        rest = [(place, until_ns) for place, until_ns in self._queue if place > sending.place]
        self._queue.clear()
        self._queue.extend((place, min(until, t + n * each_ns)) for n, (place, until) in enumerate(rest, 1))

    def _key(self, packet: Packet, peer: int | None) -> tuple[int, int, int]:
        application = (packet.application or 0) & self._application_mask
        return self._context.matcher.key(packet), application, (peer or 0) & self._peer_mask

    def _remember(self, sending: _Sending, *, owed: bool) -> bool:
        """Gives whether it repeats a packet that was owed an ack."""
        key = self._key(sending.packet, sending.packet.source)
        same = self._by_id.pop(key, None)
        repeated = owed and same is not None and same.newest.fingerprint == sending.fingerprint
        same = self._by_id[key] = same or _SameId(sending)
        same.newest = sending
        if owed:
            same.age(sending.sent_ns)
            same.waiting.append(sending)
            self._newest_owed = sending
        if len(self._by_id) > REMEMBERED:
            self._by_id.popitem(last=False)
        return repeated

    def _differences(self, ack: Packet, packet: Packet) -> str:
        pairs = {
            "packet id": (ack.packet_id, packet.packet_id),
            "application": (ack.application, packet.application),
            "source": (ack.source, self._context.bench.device.address),
            "destination": (ack.destination, packet.source),
        }
        wrong = [
            f"{name} {a} in place of {b}" for name, (a, b) in pairs.items() if None not in (a, b) and a != b
        ]
        return "; ".join(wrong) or "the ack is not well formed"


def _fault_atoms(decoded: Decoded) -> tuple[str, ...]:
    if decoded.status is Status.CORRECT:
        return ()
    wrong_size = Fault.LENGTH in decoded.faults or Fault.SIZE in decoded.faults
    faults = fault_atoms(decoded) if decoded.status is Status.FAULTY else ()
    return ("err_snd", decoded.status.value, *faults, *["wrong_size"] * wrong_size)
