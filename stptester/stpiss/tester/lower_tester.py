"""The tester's traffic in one scenario: packets out, console lines, and acks through the reference node."""

from collections import deque
from contextlib import AbstractContextManager, nullcontext
from threading import Event

from msgspec.structs import replace

import spwlink
from stptester.errors import BenchError, BenchLostError, Unsupported
from stptester.records import Record, Role
from stptester.station.station import Station
from stptester.station.traffic import Recording, Traffic
from stptester.stpiss.node.console import (
    SIMULATED_BANNER,
    Control,
    HostStall,
    Reply,
    SetTimer,
    TesterLine,
    format_line,
    parse_device_line,
)
from stptester.stpiss.node.node import Node
from stptester.stpiss.node.primitives import Indication, StatusIndication
from stptester.stpiss.node.profile import Profile
from stptester.stpiss.node.semantics import ack_for
from stptester.stpiss.observer.run.observer import RunObserver
from stptester.stpiss.observer.run.request import PendingRequest
from stptester.stpiss.observer.run.telemetry import ByTelemetry
from stptester.stpiss.tester.carryover import Carryover
from stptester.stpiss.tester.chooser import AckPlan, TelemetryChooser
from stptester.stpiss.tester.stimuli import Wire
from stptester.stpiss.wire.packet import Decoded, Kind, Packet, Status
from stptester.text import format_ms

_STALL_REPORT_IN_CONSOLE_DELAYS = 20
# Looking up an enum's member is slow.
_ACK = Kind.ACK


class LowerTester(Traffic[RunObserver]):
    def __init__(self, station: Station, carryover: Carryover, recording: Recording, stop: Event) -> None:
        observer = RunObserver(recording.start)
        super().__init__(station, observer, recording, stop)
        self._codec = observer.setup.codec
        self.carryover = carryover
        self.stimuli = carryover.stimuli
        self.bench = bench = observer.setup.bench
        self.plans: dict[PendingRequest, AckPlan] = {}
        #: The newest packet of the device that is to get no ack at all. It may have expired since.
        self.newest_ignored: PendingRequest | None = None
        requests = observer.requests
        self.chooser = (
            TelemetryChooser(observer.setup, requests, self.stimuli)
            if isinstance(requests, ByTelemetry)
            else None
        )
        #: Whether a refusal on the console ends the scenario; not while tidying up.
        self.strict = False
        self._node = Node(
            observer.setup.codec, bench.tester.address, bench.device.address, bench.timing, Profile()
        )
        self._unanswered: deque[TesterLine] = deque()
        self._reported_stalls = 0
        self.last_line_ns = -1

    def keeping_up(self) -> AbstractContextManager[None]:
        """Labels later, unless the answer to one of the device's packets may depend on the observer."""
        return nullcontext() if self.chooser or self.observer.requests.asked else self.labelling_later()

    def send(self, wire: Wire, role: Role | None = None, fault: str = "") -> None:
        decoded = self._require_harmless(wire)
        self._record_sent(self._transmit(wire), wire, role, decoded, fault)

    def send_all(self, wires: list[Wire], role: Role, fault: str = "") -> None:
        decoded = list(map(self._require_harmless, wires))
        t = self.now_ns()
        self.station.send_all(wires)
        for wire, each in zip(wires, decoded, strict=True):
            self._record_sent(t, wire, role, each, fault)

    def acknowledge(self, packet: Packet, own_address: int) -> None:
        codec = self._codec
        if self._is_from_the_device(packet):
            self.send(Wire(codec.encode(ack_for(codec, packet, own_address, self.bench.device.address))))

    def say(self, line: TesterLine, role: Role | None = None) -> None:
        """Writes to the console, and does not wait for the answer."""
        self.carryover.held |= line is Control.HOLD
        if isinstance(line, SetTimer):
            self.carryover.changed_timers.add(line.name)
        t, text = self.now_ns(), format_line(line)
        self.station.write_line(text)
        self._unanswered.append(line)
        self.observe(Record("log", t, dir="out", line=text, role=role))

    def all_answered(self) -> bool:
        return not self._unanswered

    def awaits_control(self) -> bool:
        """Whether a hold, a release, a flush or a reset may not have taken effect yet."""
        return any(isinstance(line, Control) for line in self._unanswered)

    def unanswered_count(self) -> int:
        return len(self._unanswered)

    def await_answers(self) -> None:
        while waiting := len(self._unanswered):
            within_ns = self.observer.windows.console_within_ns
            if not (
                self.wait(within_ns, lambda: len(self._unanswered) < waiting) or self.await_stall_report()
            ):
                line = format_line(self._unanswered[0])[:60]
                raise BenchLostError(f"the console did not answer '{line}' within {format_ms(within_ns)}")

    def await_stall_report(self) -> bool:
        """Whether a silent `stptester simulate` comes back, and says that its host stood still."""
        known = self._reported_stalls
        patience_ns = _STALL_REPORT_IN_CONSOLE_DELAYS * self.observer.windows.console_within_ns
        return self.carryover.reports_stalls and self.wait(patience_ns, lambda: self._reported_stalls > known)

    def remember_for_later(self) -> None:
        for stimulus in self.observer.stimuli:
            self.carryover.earlier.add(self.observer.setup.matcher.key(stimulus.packet))
            self.carryover.earlier.add(stimulus.packet.payload)
        for pending in self.observer.requests.asked:
            self.carryover.earlier.add((pending.packet or pending.request).payload)
            self.carryover.earlier.add(("tag", pending.request.tag))

    def _serve_packet(self, t: int, arrived: spwlink.Packet) -> None:
        data = arrived.data
        if self._codec.kind_of(data) is _ACK:
            self._record(Record("log", t, dir="in", bytes=data.hex(), eep=arrived.eep), data)
        else:
            self._answer(t, arrived)

    def _answer(self, t: int, arrived: spwlink.Packet) -> None:
        """Answers first and records afterwards: the device is waiting."""
        data = arrived.data
        decoded, answer = self._receive(arrived, self.bench.tester.address)
        packet = decoded.packet
        pending = self._request_for(t, packet, data) if packet and self.observer.requests.asked else None
        if pending and pending.request.destination != self.bench.tester.address:
            decoded, answer = self._receive(arrived, pending.request.destination)
        role: Role | None = None
        reply = Wire(answer) if answer else None
        plan = self.plans.get(pending) if pending else None
        fault = left_out = ""
        chooser = None if pending else self.chooser
        if chosen := chooser.choose(t, data, packet) if chooser and packet else None:
            role, plan = "chosen", chosen
        if packet and not self._is_from_the_device(packet):
            # The ack would go to whoever has that address.
            reply = None
        elif plan and answer and packet and plan.withholds:
            role, fault, reply = "lost", plan.wrong_ack, self._withhold(plan, packet, answer)
            if reply and self._may_free_another(t, reply, packet, pending):
                reply, left_out = (
                    None,
                    f"not tested with the wrong ack '{fault}', because it could be the correct ack for"
                    " another packet",
                )
        elif chooser and packet and chooser.ack_would_free_withheld(t, packet):
            reply = None
        elif pending and pending.acked_ns <= t <= pending.ack_noticed_ns + self.observer.windows.grace_ns:
            # It crossed its ack. A second one could free the next packet that gets this id.
            reply = None
        elif plan and plan.form and answer and packet:
            reply = self.stimuli.wire(replace(self.stimuli.ack_of(packet), fields=plan.form))
        sent_ns = self._transmit(reply) if reply else 0
        self._record(Record("log", t, dir="in", bytes=data.hex(), eep=arrived.eep, role=role), data, decoded)
        if chosen:
            self.plans[self.observer.requests.asked[-1]] = chosen
        if reply:
            self._record_sent(sent_ns, reply, "lost" if role == "lost" else None, fault=fault)
        if left_out:
            self.note("omitted", left_out)

    def _receive(self, arrived: spwlink.Packet, own_address: int) -> tuple[Decoded, bytes | None]:
        """What the reference node with this address makes of the packet, and its ack."""
        node = self._node
        node.address = own_address
        decoded = node.classify(arrived.data, arrived.eep)
        packet = decoded.packet
        if packet is None or not node.should_acknowledge(decoded, packet):
            return decoded, None
        return decoded, node.encode(ack_for(node.codec, packet, own_address, node.peer))

    def _is_from_the_device(self, packet: Packet) -> bool:
        return packet.source in (None, self.bench.device.address)

    def _request_for(self, t: int, packet: Packet, data: bytes) -> PendingRequest | None:
        own = packet.application in self.bench.device.background_applications
        unjudged = own and not self.chooser
        return None if unjudged else self.observer.requests.find(t, packet, data)

    def _withhold(self, plan: AckPlan, packet: Packet, right_ack: bytes) -> Wire | None:
        if plan.ignore:
            plan.ignore -= 1
            return None
        ack = self._codec.decode(right_ack).packet
        wrong = self.stimuli.wire(ack, plan.wrong_ack) if ack else None
        if self.chooser and not self.chooser.has_safe_false_ack(packet, plan.wrong_ack):
            wrong = None
        plan.wrong_ack = "none"
        return None if wrong is None or self.stimuli.why_forbidden(wrong) else wrong

    def _may_free_another(self, t: int, wrong: Wire, packet: Packet, own: PendingRequest | None) -> bool:
        decoded = self._codec.decode(wrong.data, wrong.eep, self.bench.device.address)
        ack = decoded.packet if decoded.status is Status.CORRECT else None
        return ack is not None and self.observer.requests.open.may_free_another(ack, packet, own, t)

    def _is_straggler(self, packet: Packet) -> bool:
        return (
            self.observer.setup.matcher.key(packet) if packet.kind is Kind.ACK else packet.payload
        ) in self.carryover.earlier

    def _serve_line(self, t: int, text: str) -> None:
        line, earlier = parse_device_line(text), self.carryover.earlier
        self.last_line_ns = t
        link = self.station.link
        self.carryover.reports_stalls |= text == SIMULATED_BANNER and not (
            link.virtual or link.reports_stalls
        )
        if isinstance(line, HostStall):
            if not link.reports_stalls:
                self._reported_stalls += 1
                self._note_stall(t, min(line.microseconds * 1000, t))
            return
        stale = (isinstance(line, Indication) and line.payload in earlier) or (
            isinstance(line, StatusIndication) and ("tag", line.tag) in earlier
        )
        self.observe(Record("log", t, dir="in", line=text, role="stale" if stale else None))
        if isinstance(line, Reply) and self._unanswered:
            request = format_line(self._unanswered.popleft())[:60]
            if self.strict and line.word == "unsupported":
                raise Unsupported(f"the console answered '{request}' with unsupported")
            if self.strict and line.word == "error":
                raise BenchError(f"the console answered '{request}' with error {line.text[:200]}")

    def _is_understood(self, line: str) -> bool:
        return parse_device_line(line) is not None

    def _require_harmless(self, wire: Wire) -> Decoded:
        decoded = self._codec.decode(wire.data, wire.eep, self.bench.device.address)
        if reason := self.stimuli.why_forbidden(wire, decoded):
            raise BenchError(f"refused to send {wire.data[:32].hex()}: {reason}")
        return decoded

    def _transmit(self, wire: Wire) -> int:
        t = self.now_ns()
        self.station.send(wire)
        return t

    def _record_sent(
        self, t: int, wire: Wire, role: Role | None, decoded: Decoded | None = None, fault: str = ""
    ) -> None:
        record = Record("log", t, dir="out", bytes=wire.data.hex(), eep=wire.eep, role=role, fault=fault)
        self._record(record, wire.data, decoded)

    def _record(self, record: Record, data: bytes, decoded: Decoded | None = None) -> None:
        if self._labels_later:
            self.observe(record)
        else:
            self._label_packet(record, data, decoded)

    def _label(self, record: Record) -> None:
        if record.bytes is None:
            super()._label(record)
        else:
            self._label_packet(record, bytes.fromhex(record.bytes), None)

    def _label_packet(self, record: Record, data: bytes, decoded: Decoded | None) -> None:
        if record.dir == "in" and record.role is None:
            decoded = decoded or self._codec.decode(data, record.eep)
            if decoded.packet and self._is_straggler(decoded.packet):
                record.role = "stale"
        for labelled in self.observer.observe(record, data, decoded):
            self._write(labelled)
