"""What a Python script gets back from the STP-ISS tester. It is read off the records of the trace."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from stptester import protocol
from stptester.records import Record
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.tester.steps import Send, Step
from stptester.stpiss.tester.stimuli import Recent
from stptester.stpiss.wire.packet import Kind, Status

#: Beyond this many, the oldest message that the script has not received is dropped. The trace keeps it.
MOST_WAITING_MESSAGES = 10_000


@dataclass
class Sent:
    """The packets of one `send`. An ack that comes after the call has returned still shows here."""

    #: Each packet's number in the trace, and when it was first sent.
    sent_ns: dict[int, int] = field(default_factory=dict)
    #: By the same numbers, how long the ack took.
    acks_ns: dict[int, int] = field(default_factory=dict)

    @property
    def acked(self) -> bool:
        """Whether each packet got a correct ack."""
        return 0 < len(self.sent_ns) == len(self.acks_ns)

    @property
    def ack_ns(self) -> int | None:
        """How long the slowest ack took, or None if one is missing."""
        return max(self.acks_ns.values()) if self.acked else None


@dataclass(frozen=True)
class Message:
    """A correct packet from the device. A field that the layout lacks is None."""

    kind: str
    guaranteed: bool | None
    source: int | None
    application: int | None
    packet_id: int | None
    payload: bytes
    #: When it arrived, by the trace's clock.
    time_ns: int


class Caller(protocol.Caller):
    def __init__(self, conductor: protocol.Conductor, tester: LowerTester) -> None:
        super().__init__(conductor)
        self._tester = tester
        self._sending: Sent | None = None
        self._sent: WeakValueDictionary[int, Sent] = WeakValueDictionary()
        self._messages: deque[Message] = deque(maxlen=MOST_WAITING_MESSAGES)
        #: The numbers of received packets, to know a resend, and the probes' payloads, to know their echo.
        self._known = Recent()
        tester.tap(self._see)

    def call(self, planned: Sequence[Step]) -> Sent | None:
        self._sending = sent = Sent() if isinstance(planned[0], Send) else None
        self.conductor.perform(planned)
        if sent and self._tester.observer.setup.scripted:
            self.conductor.finish_steps()
        self._sending = None
        return sent

    def receive(self, timeout_ns: int) -> Message | None:
        self._tester.wait(timeout_ns, lambda: self._messages)
        return self._messages.popleft() if self._messages else None

    def settle(self) -> bool:
        return not self._tester.observer.held and super().settle()

    def _see(self, record: Record) -> None:
        atoms, number = record.atoms, record.packet
        if record.bytes is None or record.dir == "inside":
            return
        if record.dir == "out" and "probe" in atoms:
            if probe := self._tester.stimuli.codec.decode(bytes.fromhex(record.bytes)).packet:
                self._known.add(probe.payload)
        elif record.dir == "out" and "snd" in atoms and self._sending and number is not None:
            self._sending.sent_ns.setdefault(number, record.t)
            self._sent[number] = self._sending
        elif record.dir == "in" and "ack" in atoms:
            if number is not None and (sent := self._sent.get(number)):
                sent.acks_ns.setdefault(number, record.t - sent.sent_ns[number])
        elif record.dir == "in" and record.role not in ("lost", "stale"):
            self._keep(record, bytes.fromhex(record.bytes))

    def _keep(self, record: Record, data: bytes) -> None:
        decoded = self._tester.stimuli.codec.decode(data, record.eep, self._tester.bench.tester.address)
        packet = decoded.packet
        if packet is None or decoded.status is not Status.CORRECT or packet.kind is Kind.ACK:
            return
        if record.packet in self._known or packet.payload in self._known:
            return
        if record.packet is not None:
            self._known.add(record.packet)
        header = packet.guaranteed, packet.source, packet.application, packet.packet_id
        self._messages.append(Message(packet.kind.value, *header, packet.payload, record.t))
