"""The observer of a run, and what the tester may ask it."""

from msgspec.structs import replace

from stptester.bench.checks import may_have_own_windows
from stptester.records import Record, Start
from stptester.stpiss.node.console import (
    SIMULATED_BANNER,
    Reply,
    SendCode,
    parse_device_line,
    parse_tester_line,
)
from stptester.stpiss.node.primitives import CodeIndication, Indication, Request, StatusIndication
from stptester.stpiss.observer.context import Setup
from stptester.stpiss.observer.observer import Observer
from stptester.stpiss.observer.run.buffers import Ordering
from stptester.stpiss.observer.run.codes import Codes
from stptester.stpiss.observer.run.dialogue import ConsoleDialogue
from stptester.stpiss.observer.run.from_device import ByEcho, ByOperator, FromDevice
from stptester.stpiss.observer.run.telemetry import ByTelemetry
from stptester.stpiss.observer.run.to_device import ToDevice
from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.packet import Decoded, Kind, Packet, Status

_BY_DRIVER = {"echo": ByEcho, "operator": ByOperator, "telemetry": ByTelemetry}
_EMPTY = "an empty packet"


class RunObserver(Observer):
    """The tester asks it five things, and never changes its state.

    `setup`     What kind of bench and run is this?
    `windows`   How long may the device take?
    `held`      Is its transmitter held, and when was it last released?
    `stimuli`   What became of each packet that went to the device?
    `requests`  What became of each packet that it was asked for?
    """

    def __init__(self, start: Start, slack_ns: int = 0) -> None:
        super().__init__(start, slack_ns)
        context = self._context
        ordering = Ordering(context.windows)
        self._to_device = ToDevice(context, ordering)
        self.setup: Setup = context
        self.windows = context.windows
        self.stimuli = self._to_device.stimuli
        self.requests = _BY_DRIVER.get(context.driven_by, FromDevice)(context, ordering, self._to_device)
        self._dialogue = ConsoleDialogue(context, ordering, self._to_device, self.requests)
        self._codes = Codes(context)
        self._has_own_windows = may_have_own_windows(start)

    @property
    def held(self) -> bool:
        return self._context.transmitter.held

    @property
    def released_ns(self) -> int:
        return self._context.transmitter.released_ns

    def deadline_ns(self) -> int:
        if self._known_deadline_ns is None:
            stimuli_ns = self.stimuli.deadline_ns(whole_windows=self._has_own_windows)
            self._known_deadline_ns = max(stimuli_ns, self.requests.deadline_ns(), self._codes.deadline_ns())
        return self._known_deadline_ns

    def _sent(self, record: Record, data: bytes, decoded: Decoded) -> None:
        self._context.delays.sent(record.t, len(data))
        packet = decoded.packet
        maybe_ack = record.role == "lost" or (packet is not None and packet.kind is Kind.ACK)
        if maybe_ack and (history := self.requests.acked(record, decoded)):
            self.stimuli.note_sent(data, history)
        else:
            self._to_device.sent(record, data, decoded)
            self.requests.stimulus_sent(record, packet)

    def _received(self, record: Record, data: bytes, decoded: Decoded) -> None:
        self._context.delays.received(record.t, len(data))
        packet = decoded.packet
        other = _other_traffic(self.setup, data, decoded)
        if other and not (packet and self._concerns_the_tester(record.t, packet, data)):
            self._set_aside(record, other)
        elif packet is None:
            self._to_device.unreadable(record, decoded)
        elif packet.kind is Kind.ACK:
            self._to_device.acked(record, decoded, packet)
            self.requests.stimulus_acked(record.t)
        else:
            self.requests.arrived(record, data, decoded, packet)

    def _code(self, record: Record, value: int) -> None:
        if record.dir == "out":
            self._codes.began(record, value, to_device=True)
        else:
            self._codes.passed(record, value, to_device=False)

    def _link_changed(self, t: int, change: str) -> None:
        self._context.transmitter.link_changed(t)
        if change != "up":
            self._to_device.link_dropped()
        if change == "restart":
            # The device's buffers may or may not survive.
            self._to_device.drop_held_acks(t)
            for pending in self.requests.drop_buffers(t):
                pending.held_throughout = False

    def _beside_the_link(self, record: Record) -> None:
        if record.bytes is not None:
            self._inside(record, bytes.fromhex(record.bytes))
        elif record.line is not None:
            (self._written if record.dir == "out" else self._printed)(record, record.line)
        elif record.ns:
            self._context.delays.held_back(record.ns)

    def _concerns_the_tester(self, t: int, packet: Packet, data: bytes) -> bool:
        """Whatever its header says, an answer or a payload that was asked for is the device's."""
        if packet.kind is Kind.ACK:
            addressed = replace(packet, source=self.setup.bench.device.address)
            return any(self.stimuli.fitting(each) for each in (packet, addressed))
        pending = self.requests.find(t, packet, data)
        if pending is None or pending.request.payload != packet.payload:
            return False
        return pending.packet is None or pending.data == self.setup.steady(data)

    def _set_aside(self, record: Record, what: str) -> None:
        if what == _EMPTY or self.setup.bench.device.other_traffic:
            self._labeller.label(record, None, "other_traffic", "background", "unjudged", note=what)
        else:
            note = f"{what}, although the bench file says other_traffic = false"
            self._labeller.unmatched(record, "tester", "rcv", "foreign", note=note)

    def _inside(self, record: Record, data: bytes) -> None:
        """A step that the simulated device reports from within."""
        history = self.stimuli.history_of(data) if "rcv" in record.labels else None
        packet = self.setup.codec.decode(data).packet if history is None else None
        if packet is not None and packet.kind is Kind.ACK:
            history = self.stimuli.answered_by(packet, record.t)
        elif packet is not None:
            history = self.requests.find(record.t, packet, data)
        inherited = history.atoms if history else ("background",)
        labels = [label for label in record.labels if label not in inherited]
        self._labeller.label(record, history, "iut", *labels, *(() if history else inherited))

    def _written(self, record: Record, text: str) -> None:
        line = parse_tester_line(text)
        if record.role == "request" and isinstance(line, Request):
            # A prompt to the operator: it never went to the console, so no reply will come.
            self._labeller.label(record, self.requests.requested(record.t, line), "tester", "wait")
            return
        self._context.delays.printed(record.t, len(line.payload) if isinstance(line, Request) else 0)
        self._dialogue.written(record, line)
        if isinstance(line, SendCode):
            self._codes.began(record, line.value, to_device=False)

    def _printed(self, record: Record, text: str) -> None:
        match line := parse_device_line(text):
            case Reply():
                self._dialogue.replied(record, line)
            case Indication() if (
                not line.faulty and line.application in self.setup.bench.device.background_applications
            ):
                self._labeller.label(record, None, "iut", "msg_ind", "delivered", "background")
            case Indication():
                self._to_device.delivered(record, line)
            case StatusIndication():
                self._dialogue.reported(record, line)
            case CodeIndication():
                self._codes.passed(record, line.value, to_device=True)
            case None if text == SIMULATED_BANNER:
                self._labeller.label(record, None, "simulated", "background")


def claims_the_protocol(codec: Codec, data: bytes, decoded: Decoded) -> bool:
    """By its protocol id or, in a layout that has none, by being correct."""
    if decoded.status is Status.CORRECT:
        return True
    field = next((each for each in codec.header_fields(data) if each.name == "protocol"), None)
    return field is not None and field.read(data) == codec.layout.protocol_id


def _other_traffic(setup: Setup, data: bytes, decoded: Decoded) -> str:
    """What the header says that these bytes are, if they are not the device's STP-ISS; else empty."""
    if not data:
        return _EMPTY
    if not claims_the_protocol(setup.codec, data, decoded):
        return "a packet of another protocol"
    source = decoded.packet.source if decoded.packet else None
    if source in (None, setup.bench.device.address, setup.bench.tester.address) or setup.bench.link.direct:
        return ""
    return "a packet of another node"
