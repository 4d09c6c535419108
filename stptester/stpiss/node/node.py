"""The reference node. The caller moves the bytes and passes the time."""

from collections import deque

from stptester.stpiss.node.index import Index
from stptester.stpiss.node.lifecycle import Action, Entry, Input, State, transition_for
from stptester.stpiss.node.primitives import (
    BufferIndication,
    CodeIndication,
    Indication,
    NodeEvent,
    Outcome,
    Request,
    StatusIndication,
    Step,
)
from stptester.stpiss.node.profile import Profile
from stptester.stpiss.node.semantics import (
    DATA_KINDS,
    DELETED_ATOM,
    AckMatcher,
    ack_for,
    fault_atoms,
    id_bits,
    packet_atoms,
)
from stptester.stpiss.timing import LIFETIME_OF, TimerName, Timing
from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.packet import Decoded, Kind, Packet, Status


class Node:
    """Each decision is a small method, so that a subclass can differ in exactly one."""

    def __init__(self, codec: Codec, address: int, peer: int, timing: Timing, profile: Profile) -> None:
        self.codec = codec
        self.address = address
        self.peer = peer
        self.timing = timing
        self.profile = profile
        self.matcher = AckMatcher(codec)
        self.id_count = 1 << id_bits(codec)
        self.timers = timing.timers()
        self.buffers: dict[Kind, list[Entry]] = {kind: [] for kind in DATA_KINDS}
        self.index = Index()
        #: Acks to send, each with the packet that it answers.
        self.acks: deque[tuple[bytes, Packet]] = deque()
        self.codes: deque[int] = deque()
        self.events: deque[NodeEvent] = deque()
        self.held = False
        self.last_id = 0
        self.turns = 0

    # The application's side

    def request(self, request: Request, now_ns: int) -> bool:
        """False if the kind's buffer is full. Raises ValueError for a payload of a forbidden size."""
        shape = self.codec.shape(request.kind)
        if not shape.smallest <= len(request.payload) <= shape.largest:
            raise ValueError(f"a {request.kind} payload has {shape.smallest} to {shape.largest} bytes")
        if shape.splits_a_word(len(request.payload)):
            raise ValueError(f"a {request.kind} payload has {shape.sizes_in_words()}")
        if not self.has_room(request.kind) or (packet_id := self.choose_id(request)) is None:
            return False
        packet = Packet(
            request.kind,
            request.destination,
            self.address,
            request.application,
            packet_id,
            request.guaranteed,
            request.payload,
        )
        expires_ns = now_ns + self.lifetime_ns(packet)
        entry = Entry(request.tag, packet, self.encode(packet), expires_ns, self._next_turn())
        entry.sendings_left = self.profile.max_sendings
        self.store(entry)
        self._step(entry.packet, entry.data, "msg_req")
        return True

    def request_code(self, value: int) -> None:
        self.codes.append(value)

    def set_timer(self, name: TimerName, duration_ns: int) -> None:
        self.timers[name] = duration_ns

    def flush(self) -> None:
        for buffer in self.buffers.values():
            buffer.clear()
        self.index = Index()
        self.acks.clear()
        self.held = False

    def reset(self) -> None:
        self.flush()
        self.timers = self.timing.timers()

    def next_event(self) -> NodeEvent | None:
        return self.events.popleft() if self.events else None

    # The link's side

    def receive(self, data: bytes, eep: bool, now_ns: int) -> Decoded:
        decoded = self.classify(data, eep)
        packet = decoded.packet
        if packet is None or decoded.status is Status.FOREIGN:
            self.events.append(Step(("rcv", "foreign", "disc"), data))
        elif packet.kind is Kind.ACK:
            self._receive_ack(decoded, packet, data, now_ns)
        else:
            self._receive_data(decoded, packet, data)
        return decoded

    def receive_code(self, value: int) -> None:
        self.events.append(CodeIndication(value))

    def transmit(self, now_ns: int) -> bytes | None:
        """The waiting packet of the highest priority."""
        if self.held:
            return None
        entry = self.first_ready()
        if self.acks and (entry is None or self.ack_precedes(entry)):
            data, answered = self.acks.popleft()
            self._step(answered, data, "snd_ack", "ack", "rxb_del")
            return data
        if entry is None:
            return None
        self.apply(entry, Input.TRANSMITTED, now_ns)
        return entry.data

    def transmit_code(self) -> int | None:
        return self.codes.popleft() if self.codes else None

    # Time

    def next_deadline_ns(self) -> int | None:
        entries = self.index.by_deadline.entries
        return self._deadline_ns(entries[0]) if entries else None

    def run_timers(self, now_ns: int) -> None:
        for entry in self.due(now_ns):
            self.apply(
                entry, Input.LIFETIME_TIMER if entry.expires_ns <= now_ns else Input.RESEND_TIMER, now_ns
            )

    # Decisions

    def classify(self, data: bytes, eep: bool) -> Decoded:
        return self.codec.decode(data, eep, self.address)

    def encode(self, packet: Packet) -> bytes:
        return self.codec.encode(packet)

    def should_acknowledge(self, decoded: Decoded, packet: Packet) -> bool:
        return decoded.status is Status.CORRECT and bool(packet.guaranteed)

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        return decoded.status is Status.CORRECT or not (packet.guaranteed or packet.kind is Kind.COMMAND)

    def acknowledge(self, packet: Packet) -> None:
        self.acks.append((self.encode(ack_for(self.codec, packet, self.address, self.peer)), packet))

    def deliver(self, indication: Indication) -> None:
        self.events.append(indication)

    def accepts_ack(self, decoded: Decoded, ack: Packet, entry: Entry) -> bool:
        return decoded.status is Status.CORRECT and self.matcher.answers(ack, entry.packet)

    def has_room(self, kind: Kind) -> bool:
        return len(self.buffers[kind]) < self.profile.room.of(kind)

    def choose_id(self, request: Request) -> int | None:
        """The next id that no buffered packet has; None if every id is taken."""
        if self.id_count == 1:
            return 0
        for _ in range(self.id_count):
            self.last_id = (self.last_id + 1) % self.id_count
            if not self.is_taken(self.last_id):
                return self.last_id
        return None

    def rank(self, entry: Entry) -> tuple[int, int]:
        return self.place(entry), entry.turn

    def ack_precedes(self, entry: Entry) -> bool:
        return self.profile.place(Kind.ACK) < self.place(entry)

    def lifetime_ns(self, packet: Packet) -> int:
        return self.timers[LIFETIME_OF[packet.kind]]

    def resend_period_ns(self, entry: Entry) -> int:
        return self.timers["resend"]

    def report(self, entry: Entry, outcome: Outcome) -> None:
        self.events.append(StatusIndication(entry.tag, outcome))

    # The buffers

    def entries(self) -> list[Entry]:
        return [entry for buffer in self.buffers.values() for entry in buffer]

    def store(self, entry: Entry) -> None:
        self.buffers[entry.packet.kind].append(entry)
        self.index.add(entry, DATA_KINDS.index(entry.packet.kind))
        self.reindex(entry)

    def drop(self, entry: Entry) -> None:
        self.buffers[entry.packet.kind].remove(entry)
        self.index.remove(entry)

    def reindex(self, entry: Entry) -> None:
        """Follows every change of a buffered entry."""
        rank = None if entry.state is State.AWAITING_ACK else self.rank(entry)
        self.index.sort(entry, rank, self._deadline_ns(entry), self.matcher.key(entry.packet))

    def first_ready(self) -> Entry | None:
        entries = self.index.by_rank.entries
        return entries[0] if entries else None

    def due(self, now_ns: int) -> list[Entry]:
        return self.index.by_deadline.between(0, now_ns) if self.index.by_deadline.entries else []

    def is_taken(self, packet_id: int) -> bool:
        key = packet_id & self.matcher.key_mask
        return any(entry.packet.packet_id == packet_id for entry in self.index.by_id.between(key, key))

    def candidates_for(self, ack: Packet) -> list[Entry]:
        """Only those with the ack's id, so a subclass that accepts other ids gives all."""
        key = self.matcher.key(ack)
        return self.index.by_id.between(key, key)

    # The machine

    def place(self, entry: Entry) -> int:
        return self.profile.place(entry.packet.kind, resent=entry.state is State.RESEND_DUE)

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        row = transition_for(entry, happened)
        if row is None:
            return
        entry.state, entry.resend_ns = row.target, None
        match row.action:
            case Action.START_RESEND_TIMER:
                self._start_resend_timer(entry, now_ns)
                resent = ("resent",) if row.state is State.RESEND_DUE else ()
                self._step(entry.packet, entry.data, "snd", *resent)
            case Action.QUEUE_RESEND:
                entry.turn = self._next_turn()
                self._step(entry.packet, entry.data, "rt")
            case Action.REPORT_SENT:
                self._free(entry, Outcome.SENT, "snd")
            case Action.REPORT_ACKED:
                self._free(entry, Outcome.ACKED, "rcv", "ack")
            case Action.REPORT_EXPIRED:
                self._free(entry, Outcome.EXPIRED, "lt", "ms_lt")
        if entry.state is not State.FREED:
            self.reindex(entry)

    def _start_resend_timer(self, entry: Entry, now_ns: int) -> None:
        """After its last sending, a packet waits for its ack or the end of its lifetime."""
        if entry.sendings_left is not None:
            entry.sendings_left -= 1
        if entry.sendings_left != 0:
            entry.resend_ns = now_ns + self.resend_period_ns(entry)

    def _free(self, entry: Entry, outcome: Outcome, *atoms: str) -> None:
        kind = entry.packet.kind
        self.drop(entry)
        self._step(entry.packet, entry.data, *atoms, DELETED_ATOM[kind], "mb")
        self.report(entry, outcome)
        self.events.append(BufferIndication(kind, self.profile.room.of(kind) - len(self.buffers[kind])))

    def _receive_data(self, decoded: Decoded, packet: Packet, data: bytes) -> None:
        delivered = self.should_deliver(decoded, packet)
        self._step(packet, data, "rcv", "rxb_wr", "msg_ind" if delivered else "disc", *fault_atoms(decoded))
        if self.should_acknowledge(decoded, packet):
            self.acknowledge(packet)
        if delivered:
            faulty, application = decoded.status is not Status.CORRECT, packet.application or 0
            self.deliver(
                Indication(packet.kind, faulty, application, packet.payload, bool(packet.guaranteed))
            )

    def _receive_ack(self, decoded: Decoded, ack: Packet, data: bytes, now_ns: int) -> None:
        for entry in self.candidates_for(ack):
            if transition_for(entry, Input.ACK) and self.accepts_ack(decoded, ack, entry):
                self.apply(entry, Input.ACK, now_ns)
                return
        self.events.append(Step(("rcv", "ack", "disc"), data))

    def _step(self, packet: Packet, data: bytes, *atoms: str) -> None:
        self.events.append(Step(atoms + packet_atoms(packet.kind, packet.guaranteed), data))

    def _next_turn(self) -> int:
        self.turns += 1
        return self.turns

    @staticmethod
    def _deadline_ns(entry: Entry) -> int:
        return entry.expires_ns if entry.resend_ns is None else min(entry.expires_ns, entry.resend_ns)
