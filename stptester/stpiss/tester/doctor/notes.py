"""`doctor`'s time on the link: it sends correct messages and acks, and keeps what it notices."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from msgspec.structs import replace

import spwlink
from stptester.bench.listening import Disagreements, without_strip
from stptester.errors import BenchError
from stptester.records import Record
from stptester.station.console_port import ConsolePort
from stptester.station.station import Line, Stall, Station
from stptester.stpiss.node.console import Reply, parse_device_line
from stptester.stpiss.node.primitives import Indication
from stptester.stpiss.node.semantics import AckMatcher, ack_for
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.stimuli import Stimuli, Wire
from stptester.stpiss.wire.packet import Fault, Kind, Packet

#: How many different applications, addresses and link errors are kept.
MAX_NOTICED = 64
#: How many different disagreements with the layout are diagnosed.
MAX_MISFITS = 4
#: Past a deadline, a stream that never pauses is read this much further.
MAX_LATE_ARRIVALS = 256

_Thing = TypeVar("_Thing")


@dataclass
class Probe:
    packet: Packet
    data: bytes
    sent_ns: int
    ack: Packet | None = None
    trip_ns: int = 0
    #: For how much of the round trip the host stood still.
    stalled_ns: int = 0
    delivered: bool = False
    echoed: bool = False


class Visit:
    def __init__(self, bench: Bench, link: spwlink.Link, console: ConsolePort | None) -> None:
        self.bench = bench
        self.station = Station(without_strip(bench), link, console)
        self.probes: list[Probe] = []
        self.reply: Reply | None = None
        self.running = True
        self.mirrored = False
        self.stalls: list[Record] = []
        self.disturbances: Counter[str] = Counter()
        #: Of the device's own packets.
        self.applications: Counter[int | None] = Counter()
        self.sources: Counter[int] = Counter()
        self.destinations: Counter[int] = Counter()
        self.stray_ack: Packet | None = None
        #: One packet for each way in which the layout is wrong, with its diagnosis.
        self.misfits: list[tuple[bytes, list[str]]] = []
        # A real device may drop ids that it remembers from the last visit.
        self._stimuli = Stimuli(bench, Random(0 if link.virtual else None))
        self._codec = self._stimuli.codec
        self._matcher = AckMatcher(self._codec)
        self._disagreements = Disagreements(bench)

    def probe(self, patience_ns: int, kind: Kind = Kind.GENERAL) -> Probe:
        """Sends a guaranteed message, and waits for its ack."""
        self.wait(0)
        packet = self._stimuli.packet(kind, True, self._stimuli.size_of(kind, "usual") or 0)
        wire = Wire(self._codec.encode(packet))
        if reason := self._stimuli.why_forbidden(wire):
            raise BenchError(f"refused to send {wire.data[:32].hex()}: {reason}")
        probe = Probe(packet, wire.data, self.station.now_ns())
        self.probes.append(probe)
        self.station.send(spwlink.Packet(wire.data))
        self.wait(patience_ns, lambda: probe.ack or self.mirrored)
        return probe

    def wait(self, timeout_ns: int, done: Callable[[], object] = bool) -> None:
        deadline_ns, late = self.station.now_ns() + timeout_ns, 0
        while not done() and late < MAX_LATE_ARRIVALS:
            arrival = self.station.receive(deadline_ns)
            if arrival is None:
                return
            self._notice(arrival)
            late += self.station.now_ns() >= deadline_ns

    def _notice(self, arrival: spwlink.Item | Line | Stall) -> None:
        match arrival:
            case spwlink.Packet():
                self._notice_packet(arrival)
            case Line():
                self._notice_line(arrival.text)
            case Stall():
                self.stalls.append(Record("stall", self.station.now_ns(), ns=arrival.ns))
                if self.probes and self.probes[-1].ack is None:
                    self.probes[-1].stalled_ns += arrival.ns
            case spwlink.LinkState():
                self.running = arrival.running
            case spwlink.Disturbance():
                _count(self.disturbances, arrival.cause)

    def _notice_line(self, text: str) -> None:
        match line := parse_device_line(text):
            case Reply():
                self.reply = line
            case Indication():
                for probe in self.probes:
                    probe.delivered |= probe.packet.payload == line.payload

    def _notice_packet(self, whole: spwlink.Packet) -> None:
        if any(whole.data.endswith(probe.data) for probe in self.probes):
            self.mirrored = True
            return
        data = whole.data[self.bench.link.strip :]
        decoded = self._codec.decode(data, whole.eep)
        if decoded.packet is None or decoded.faults:
            self._notice_misfit(whole, data)
            return
        packet = decoded.packet
        self._notice_addresses(packet, data)
        if packet.kind is Kind.ACK:
            self._notice_ack(packet)
        else:
            self._notice_message(packet)

    def _notice_misfit(self, whole: spwlink.Packet, data: bytes) -> None:
        if whole.eep:
            _count(self.disturbances, "a packet was ended by EEP")
        elif len(self.misfits) < MAX_MISFITS and (diagnosis := self._disagreements.explain(whole)):
            self.misfits.append((data, diagnosis))
            # The diagnosis is this program's own work, and no stall of the host.
            self.station.start_watching()

    def _notice_addresses(self, packet: Packet, data: bytes) -> None:
        if packet.source not in (None, self.bench.device.address):
            _count(self.sources, packet.source or 0)
        if Fault.DESTINATION in self._codec.decode(data, False, self.bench.tester.address).faults:
            _count(self.destinations, packet.destination or 0)

    def _notice_ack(self, ack: Packet) -> None:
        # A wrong source is told by itself, so it does not spoil the match.
        addressed = replace(ack, source=self.bench.device.address)
        fitting = [probe for probe in self.probes if self._matcher.answers(addressed, probe.packet)]
        if not fitting:
            self.stray_ack = ack if self.probes else None
        elif (probe := fitting[-1]).ack is None:
            probe.ack = ack
            probe.trip_ns = self.station.now_ns() - probe.sent_ns

    def _notice_message(self, packet: Packet) -> None:
        bench = self.bench
        if packet.guaranteed and packet.destination in (None, bench.tester.address):
            ack = ack_for(self._codec, packet, bench.tester.address, bench.device.address)
            wire = Wire(self._codec.encode(ack))
            if not self._stimuli.why_forbidden(wire):
                self.station.send(spwlink.Packet(wire.data))
        echoed = [probe for probe in self.probes if probe.packet.payload == packet.payload]
        for probe in echoed:
            probe.echoed = True
        # Before the first probe, the application under test may be finishing a run that was killed.
        if not echoed and (self.probes or packet.application != bench.device.application):
            _count(self.applications, packet.application)


def _count(counts: Counter[_Thing], thing: _Thing) -> None:
    if thing in counts or len(counts) < MAX_NOTICED:
        counts[thing] += 1
