"""The tester during one scenario: it sends, waits, acknowledges through the reference node, and records."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import spwlink
from stptester.errors import BenchError
from stptester.records import Record, Role, Start
from stptester.station.station import BenchLostError, Line, Stall, Station
from stptester.stpiss.node.console import (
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
from stptester.stpiss.observer.observer import Observer
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.tester.carryover import Carryover
from stptester.stpiss.tester.stimuli import Wire
from stptester.stpiss.wire.packet import Decoded, Kind, Packet
from stptester.text import MILLISECOND, format_ms

MAX_ARRIVALS = 100_000
MAX_ARRIVED_BYTES = 64 << 20

_COARSE_TICK_NS = 16 * MILLISECOND
# How long past a deadline a stream that never pauses is still read.
_DRAIN_NS = 50 * MILLISECOND
_STOP_NOTICED_WITHIN_NS = 50 * MILLISECOND


class Interrupted(Exception):
    """The user asked the run to stop."""


class Unsupported(Exception):
    """The console answered `unsupported`, so the scenario is skipped."""


@dataclass
class AckPlan:
    """What the tester does with the sendings of one packet before it acknowledges."""

    ignore: float = 0
    wrong_ack: str = "none"


class Tester:
    def __init__(
        self, station: Station, memory: Carryover, start: Start, write: Callable[[Record], None]
    ) -> None:
        self.station = station
        self.memory = memory
        self.stimuli = memory.stimuli
        self.observer = observer = Observer(start)
        self.bench = bench = observer.setup.bench
        self.plans: dict[PendingRequest, AckPlan] = {}
        #: Whether a refusal on the console ends the scenario; not while tidying up.
        self.strict = False
        self.restarting = False
        self._node = Node(observer.setup.codec, bench.tester.address, bench.device.address, bench.timing, 1)
        self._write = write
        self._unanswered: deque[TesterLine] = deque()
        self._stalled_ns = self._stall_ended_ns = self._arrivals = self._arrived_bytes = 0
        station.start_watching()
        self._began_ns = station.now_ns()

    def now_ns(self) -> int:
        return self.station.now_ns() - self._began_ns

    def note(self, event: str, text: str = "") -> None:
        self._write(Record(event, self.now_ns(), note=text))

    def observe(self, seen: Record, data: bytes | None = None, decoded: Decoded | None = None) -> None:
        for record in self.observer.observe(seen, data, decoded):
            self._write(record)

    def send(self, wire: Wire, role: Role | None = None) -> None:
        decoded = self.observer.setup.codec.decode(wire.data, wire.eep, self.bench.device.address)
        if reason := self.stimuli.why_forbidden(wire, decoded):
            raise BenchError(f"refused to send {wire.data[:32].hex()}: {reason}")
        self._record_sent(self._transmit(wire), wire, role, decoded)

    def send_code(self, value: int, role: Role | None) -> None:
        t = self.now_ns()
        self.station.send(spwlink.ControlCode(value))
        self.observe(Record("log", t, dir="out", code=value, role=role))

    def say(self, line: TesterLine, role: Role | None = None) -> None:
        """Writes to the console, and does not wait for the answer."""
        self.memory.held |= line is Control.HOLD
        if isinstance(line, SetTimer):
            self.memory.changed_timers.add(line.name)
        t, text = self.now_ns(), format_line(line)
        self.station.write_line(text)
        self._unanswered.append(line)
        self.observe(Record("log", t, dir="out", line=text, role=role))

    def all_answered(self) -> bool:
        return not self._unanswered

    def unanswered_count(self) -> int:
        return len(self._unanswered)

    def restart_link(self) -> None:
        self.observe(Record("log", self.now_ns(), dir="out", link="restart"))
        self.restarting = True
        self.station.restart_link()

    def await_answers(self) -> None:
        while waiting := len(self._unanswered):
            within_ns = self.observer.windows.console_within_ns
            if not self.wait(within_ns, lambda: len(self._unanswered) < waiting):
                line = format_line(self._unanswered[0])[:60]
                raise BenchLostError(f"the console did not answer '{line}' within {format_ms(within_ns)}")

    def wait(self, timeout_ns: int, done: Callable[[], object] = bool) -> bool:
        """Serves the link until `done` or for the timeout, in which the host's stalls do not count."""
        station = self.station
        unstalled_deadline_ns = station.now_ns() - self._stalled_ns + timeout_ns
        while not done():
            if self.memory.stop.is_set():
                raise Interrupted
            now_ns, deadline_ns = station.now_ns(), unstalled_deadline_ns + self._stalled_ns
            until_ns = (
                deadline_ns if station.link.virtual else min(deadline_ns, now_ns + _STOP_NOTICED_WITHIN_NS)
            )
            arrival = station.receive(until_ns)
            if arrival is None:
                if until_ns == deadline_ns:
                    return False
                continue
            self._serve(arrival)
            if now_ns > unstalled_deadline_ns + self._stalled_ns + _DRAIN_NS:
                return bool(done())
        return True

    def settle(self) -> None:
        """Waits until every open packet's deadlines have passed."""
        while (left_ns := self.observer.deadline_ns() + self._stalled_ns - self.now_ns()) >= 0:
            # On real time it pays to look again soon: a status brings the deadline forward.
            self.wait(left_ns + 1 if self.station.link.virtual else min(left_ns + 1, 20 * MILLISECOND))

    def remember_for_later(self) -> None:
        for stimulus in self.observer.to_device.stimuli:
            self.memory.earlier.add(self.observer.setup.matcher.key(stimulus.packet))
            self.memory.earlier.add(stimulus.packet.payload)
        for asked in self.observer.from_device.requests:
            self.memory.earlier.add((asked.packet or asked.request).payload)
            self.memory.earlier.add(("tag", asked.request.tag))

    def _serve(self, arrival: spwlink.Item | Line | Stall) -> None:
        t = self.now_ns()
        match arrival:
            case spwlink.Packet():
                self._serve_packet(t, arrival)
            case Line():
                self._serve_line(t, arrival.text)
            case spwlink.Insight():
                labels = tuple(sorted(arrival.labels))
                self.observe(
                    Record("log", t, dir="inside", bytes=arrival.data.hex(), labels=labels), arrival.data
                )
            case Stall():
                self._note_stall(t, arrival.ns)
            case spwlink.ControlCode():
                self._count(1)
                self.observe(Record("log", t, dir="in", code=arrival.value))
            case spwlink.LinkState():
                self._count(1)
                self.restarting &= not arrival.running
                self.observe(Record("log", t, dir="in", link="up" if arrival.running else "down"))
                if not (arrival.running or self.restarting):
                    self.note("disturbance", f"the link went down at {format_ms(t)}")
            case spwlink.Disturbance():
                self.note("disturbance", f"{arrival.cause} at {format_ms(t)}")

    def _note_stall(self, t: int, stall_ns: int) -> None:
        # The tester and the simulator may both report one freeze, and it must count once.
        new_ns = min(stall_ns, t - self._stall_ended_ns)
        # A coarse timer makes a stall of every slice, and deadlines must still come.
        self._stalled_ns += new_ns - min(new_ns // 2, _COARSE_TICK_NS // 2)
        self._stall_ended_ns = t
        self._write(Record("stall", t, ns=stall_ns))

    def _serve_packet(self, t: int, arrived: spwlink.Packet) -> None:
        """Answers first and records afterwards: the device is waiting."""
        data, node = arrived.data, self._node
        decoded = node.receive(data, arrived.eep, t)
        packet = decoded.packet
        answer = node.transmit(t) if node.acks else None
        node.events.clear()
        role: Role | None = None
        reply = Wire(answer) if answer else None
        plan = self._plan_for(packet, data) if self.plans and packet else None
        if plan and answer and (plan.ignore or plan.wrong_ack != "none"):
            role, reply = "lost", self._withhold(plan, answer)
        sent_ns = self._transmit(reply) if reply else 0
        if role is None and packet and self._is_straggler(packet):
            role = "stale"
        self.observe(Record("log", t, dir="in", bytes=data.hex(), eep=arrived.eep, role=role), data, decoded)
        if reply:
            self._record_sent(sent_ns, reply, "lost" if role == "lost" else None)
        self._count(len(data))

    def _plan_for(self, packet: Packet, data: bytes) -> AckPlan | None:
        own = packet.application in self.bench.device.background_applications
        asked = None if own or packet.kind is Kind.ACK else self.observer.from_device.find(packet, data)
        return self.plans.get(asked) if asked else None

    def _withhold(self, plan: AckPlan, right_ack: bytes) -> Wire | None:
        if plan.ignore:
            plan.ignore -= 1
            return None
        ack = self.observer.setup.codec.decode(right_ack).packet
        wrong = self.stimuli.wire(ack, plan.wrong_ack) if ack else None
        plan.wrong_ack = "none"
        return None if wrong is None or self.stimuli.why_forbidden(wrong) else wrong

    def _is_straggler(self, packet: Packet) -> bool:
        return (
            self.observer.setup.matcher.key(packet) if packet.kind is Kind.ACK else packet.payload
        ) in self.memory.earlier

    def _serve_line(self, t: int, text: str) -> None:
        line, earlier = parse_device_line(text), self.memory.earlier
        if isinstance(line, HostStall):
            self._count(len(text))
            self._note_stall(t, min(line.microseconds * 1000, t))
            return
        stale = (isinstance(line, Indication) and line.payload in earlier) or (
            isinstance(line, StatusIndication) and ("tag", line.tag) in earlier
        )
        self.observe(Record("log", t, dir="in", line=text, role="stale" if stale else None))
        self._count(len(text))
        if isinstance(line, Reply) and self._unanswered:
            request = format_line(self._unanswered.popleft())[:60]
            if self.strict and line.word == "unsupported":
                raise Unsupported(f"the console answered '{request}' with unsupported")
            if self.strict and line.word == "error":
                raise BenchError(f"the console answered '{request}' with error {line.text[:200]}")

    def _transmit(self, wire: Wire) -> int:
        t = self.now_ns()
        self.station.send(spwlink.Packet(*wire))
        return t

    def _record_sent(self, t: int, wire: Wire, role: Role | None, decoded: Decoded | None = None) -> None:
        self.observe(
            Record("log", t, dir="out", bytes=wire.data.hex(), eep=wire.eep, role=role), wire.data, decoded
        )

    def _count(self, size: int) -> None:
        self._arrivals += 1
        self._arrived_bytes += size
        if self._arrivals > MAX_ARRIVALS or self._arrived_bytes > MAX_ARRIVED_BYTES:
            limits = f"{MAX_ARRIVALS:,} packets and lines, or {MAX_ARRIVED_BYTES >> 20} MiB"
            raise BenchLostError(f"the device babbles: one scenario passed the limit of {limits}")
