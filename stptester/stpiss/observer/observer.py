"""Traffic into states. A pure function of what was recorded, so that a trace can be labelled anew."""

from msgspec.structs import replace

from stptester.records import Record, Start
from stptester.stpiss.node.console import (
    SIMULATED_BANNER,
    Reply,
    SendCode,
    parse_device_line,
    parse_tester_line,
)
from stptester.stpiss.node.primitives import CodeIndication, Indication, Request, StatusIndication
from stptester.stpiss.observer.backlog import Backlog
from stptester.stpiss.observer.codes import Codes
from stptester.stpiss.observer.delays import Delays
from stptester.stpiss.observer.dialogue import ConsoleDialogue
from stptester.stpiss.observer.from_device import FromDevice
from stptester.stpiss.observer.labeller import Labeller
from stptester.stpiss.observer.ordering import Ordering
from stptester.stpiss.observer.other_traffic import EMPTY, other_traffic
from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.observer.to_device import ToDevice
from stptester.stpiss.observer.transmitter import Transmitter
from stptester.stpiss.observer.windows import Windows
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet

_LINK_ATOMS = {"restart": "restart", "down": "link_down", "up": "link_up"}


class Observer:
    """`slack_ns` widens every tolerance, to find out whether a stall of that length explains a failure."""

    def __init__(self, start: Start, slack_ns: int = 0) -> None:
        self.setup = setup = Setup.of(start)
        self.delays = delays = Delays(start, setup.bench, setup.codec.shape(Kind.GENERAL))
        self.transmitter = transmitter = Transmitter(setup.bench.timing)
        self.windows = windows = Windows(setup.bench, delays, transmitter, slack_ns)
        self._labeller = labeller = Labeller()
        ordering = Ordering(windows)
        self.backlog = backlog = Backlog(setup.bench)
        self.to_device = ToDevice(setup, windows, delays, transmitter, labeller, ordering, backlog)
        self.from_device = FromDevice(setup, windows, delays, transmitter, labeller, ordering, backlog)
        self._dialogue = ConsoleDialogue(
            setup, windows, transmitter, labeller, ordering, self.to_device, self.from_device
        )
        self._codes = Codes(windows, labeller)
        self._delays_ns = (0, 0)

    def observe(
        self, record: Record, data: bytes | None = None, decoded: Decoded | None = None
    ) -> list[Record]:
        """Labels a `log` record in place, and gives it back with the records that follow from it.

        `data` and `decoded` are the record's bytes, and what their receiver makes of them, if at hand.
        """
        output = self._labeller.begin(record)
        if record.bytes is not None:
            self._packet(record, bytes.fromhex(record.bytes) if data is None else data, decoded)
        elif record.line is not None:
            (self._written if record.dir == "out" else self._printed)(record, record.line)
        elif record.code is not None:
            (self._codes.began if record.dir == "out" else self._codes.passed)(
                record, record.code, to_device=record.dir == "out"
            )
        elif record.link is not None:
            self._link_changed(record, record.link)
        elif record.ns:
            self.delays.held_back(record.ns)
        delays_ns = self.delays.link_ns, self.delays.console_ns
        if delays_ns != self._delays_ns:
            self._delays_ns = delays_ns
            output.append(Record("delay", record.t, ns=delays_ns[0], console_ns=delays_ns[1]))
        return output

    def deadline_ns(self) -> int:
        """When every open packet's deadlines have passed."""
        return max(
            self.to_device.stimuli.deadline_ns(), self.from_device.deadline_ns(), self._codes.deadline_ns()
        )

    def _packet(self, record: Record, data: bytes, decoded: Decoded | None) -> None:
        if record.dir == "out":
            self._sent(
                record,
                data,
                decoded or self.setup.codec.decode(data, record.eep, self.setup.bench.device.address),
            )
        elif record.dir == "in":
            # A misaddressed packet from the device is still judged by its other fields.
            if decoded is None or Fault.DESTINATION in decoded.faults:
                decoded = self.setup.codec.decode(data, record.eep)
            self._received(record, data, decoded)
        else:
            self._inside(record, data)

    def _sent(self, record: Record, data: bytes, decoded: Decoded) -> None:
        self.delays.sent(record.t, len(data))
        packet = decoded.packet
        maybe_ack = record.role == "lost" or (packet is not None and packet.kind is Kind.ACK)
        if maybe_ack and (history := self.from_device.acked(record, decoded)):
            self.to_device.stimuli.note_sent(data, history)
            return
        self.to_device.sent(record, data, decoded)
        if record.role == "closing" and self.from_device.early_stops:
            self.from_device.early_stops.label(record.t)
        if self.setup.driven_by == "echo" and packet is not None:
            self.delays.expect(len(packet.payload))
            if record.role == "request" and packet.kind is not Kind.ACK:
                addresses = self.setup.bench.tester.address, self.setup.bench.device.application
                request = Request(0, packet.kind, bool(packet.guaranteed), *addresses, packet.payload)
                self.from_device.echo_requested(record.t, request)

    def _received(self, record: Record, data: bytes, decoded: Decoded) -> None:
        self.delays.received(record.t, len(data))
        packet = decoded.packet
        other = other_traffic(self.setup, data, decoded)
        if other and not (packet and self._concerns_the_tester(record.t, packet, data)):
            self._set_aside(record, other)
        elif packet is None:
            self.to_device.unreadable(record, decoded)
        elif packet.kind is Kind.ACK:
            self.to_device.acked(record, decoded, packet)
            self.from_device.caught_up(record.t)
        elif self.from_device.telemetry:
            self.from_device.telemetry.arrived(record.t, data, packet)
            self._telemetry_arrived(record, data, decoded, packet)
        elif packet.application in self.setup.bench.device.background_applications:
            self.from_device.arrived_unrequested(record, packet, legitimate=True)
        elif pending := self.from_device.find(record.t, packet, data):
            self.from_device.arrived(record, data, decoded, packet, pending)
        else:
            # A loopback cable also sends everything back, but leaves the addresses as they were.
            turned_round = packet.destination in (None, self.setup.bench.tester.address)
            echoed = (
                self.setup.driven_by == "echo"
                and turned_round
                and self.to_device.echoed(record.t, packet.payload)
            )
            answers_script = self.setup.scripted and turned_round and not decoded.faults
            self.from_device.arrived_unrequested(record, packet, legitimate=echoed or answers_script)

    def _telemetry_arrived(self, record: Record, data: bytes, decoded: Decoded, packet: Packet) -> None:
        pending = self.from_device.find(record.t, packet, data)
        if pending is None and record.role in ("chosen", "lost"):
            pending = self.from_device.chosen(record.t, packet)
        if pending:
            self.from_device.arrived(record, data, decoded, packet, pending)
        else:
            self.from_device.arrived_unrequested(record, packet, legitimate=True)

    def _concerns_the_tester(self, t: int, packet: Packet, data: bytes) -> bool:
        """Whatever its header says, an answer or a payload that was asked for is the device's."""
        if packet.kind is Kind.ACK:
            addressed = replace(packet, source=self.setup.bench.device.address)
            return any(self.to_device.stimuli.fitting(each) for each in (packet, addressed))
        pending = self.from_device.find(t, packet, data)
        if pending is None or pending.request.payload != packet.payload:
            return False
        return pending.packet is None or pending.data == self.setup.steady(data)

    def _set_aside(self, record: Record, what: str) -> None:
        if what == EMPTY or self.setup.bench.device.other_traffic:
            self._labeller.label(record, None, "other_traffic", "background", "unjudged", note=what)
        else:
            note = f"{what}, although the bench file says other_traffic = false"
            self._labeller.unmatched(record, "tester", "rcv", "foreign", note=note)

    def _inside(self, record: Record, data: bytes) -> None:
        """A step that the simulated device reports from within."""
        history = self.to_device.stimuli.history_of(data) if "rcv" in record.labels else None
        packet = self.setup.codec.decode(data).packet if history is None else None
        if packet is not None and packet.kind is Kind.ACK:
            history = self.to_device.stimuli.answered_by(packet, record.t)
        elif packet is not None:
            history = self.from_device.find(record.t, packet, data)
        inherited = history.atoms if history else ("background",)
        labels = [label for label in record.labels if label not in inherited]
        self._labeller.label(record, history, "iut", *labels, *(() if history else inherited))

    def _written(self, record: Record, text: str) -> None:
        line = parse_tester_line(text)
        if record.role == "request" and isinstance(line, Request):
            # A prompt to the operator: it never went to the console, so no reply will come.
            self._labeller.label(record, self.from_device.requested(record.t, line), "tester", "wait")
            return
        self.delays.printed(record.t, len(line.payload) if isinstance(line, Request) else 0)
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
                self.to_device.delivered(record, line)
            case StatusIndication():
                self._dialogue.reported(record, line)
            case CodeIndication():
                self._codes.passed(record, line.value, to_device=True)
            case None if text == SIMULATED_BANNER:
                self._labeller.label(record, None, "simulated", "background")

    def _link_changed(self, record: Record, change: str) -> None:
        self._labeller.label(record, None, "tester", _LINK_ATOMS[change])
        self.transmitter.link_changed(record.t)
        if change != "up":
            self.to_device.link_dropped()
        if change == "restart":
            # The device's buffers may or may not survive.
            self.from_device.drop_buffers(record.t)
