"""What the traffic of `doctor`'s exchange shows of the device, whatever the bench file believes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

import spwlink
from stptester.records import Record
from stptester.stpiss.describer import Describer
from stptester.stpiss.node.console import parse_device_line
from stptester.stpiss.node.primitives import Indication
from stptester.stpiss.node.semantics import AckMatcher
from stptester.stpiss.observer.run.observer import claims_the_protocol
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Fault, Kind, Packet

#: How many different applications and addresses are kept.
MAX_NOTICED = 64
#: How many different disagreements with the layout are diagnosed.
MAX_MISFITS = 4

_PROTOCOL_NAMES = {1: "RMAP", 2: "CCSDS packets"}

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


class Notes:
    def __init__(self, bench: Bench, records: Iterable[Record], unstripped: Iterable[spwlink.Packet]) -> None:
        """`unstripped` has each packet that arrived, with the bytes that `strip` took from its record."""
        self.bench = bench
        self.probes: list[Probe] = []
        self.mirrored = False
        #: Of the device's own packets.
        self.applications: Counter[int | None] = Counter()
        self.guaranteed_kinds: set[Kind] = set()
        self.sources: Counter[int] = Counter()
        self.destinations: Counter[int] = Counter()
        self.stray_ack: Packet | None = None
        #: The shortest correct packet of each kind that the device sent.
        self.examples: dict[Kind, bytes] = {}
        #: One packet for each way in which the layout is wrong, with its diagnosis.
        self.misfits: list[tuple[bytes, list[str]]] = []
        #: What else the device sends, by its name.
        self.other_protocols: Counter[str] = Counter()
        self._of_other_protocols: list[spwlink.Packet] = []
        self._codec = codec_for(bench.layout)
        self._matcher = AckMatcher(self._codec)
        self._describer = Describer(bench)
        arrivals = iter(unstripped)
        for record in records:
            if record.dir == "in" and record.bytes is not None:
                self._notice_packet(record.t, next(arrivals))
            elif record.dir == "in" and record.line is not None:
                self._notice_line(record.line)
            elif record.role == "opening" and record.bytes:
                self._notice_probe(record.t, bytes.fromhex(record.bytes))
            elif record.event == "stall" and self.probes and self.probes[-1].ack is None:
                self.probes[-1].stalled_ns += record.ns
        self._notice_other_protocols()

    def _notice_other_protocols(self) -> None:
        """With no good ack, another protocol id more likely shows that the layout's own is wrong."""
        acknowledged = any(probe.ack for probe in self.probes)
        for whole in self._of_other_protocols:
            data = whole.data[self.bench.link.strip :]
            if acknowledged or not data:
                _count(self.other_protocols, _protocol_of(data))
            else:
                self._notice_misfit(whole, data)

    def _notice_probe(self, t: int, data: bytes) -> None:
        if packet := self._codec.decode(data).packet:
            self.probes.append(Probe(packet, data, t))

    def _notice_line(self, text: str) -> None:
        if isinstance(line := parse_device_line(text), Indication):
            for probe in self.probes:
                probe.delivered |= probe.packet.payload == line.payload

    def _notice_packet(self, t: int, whole: spwlink.Packet) -> None:
        if any(whole.data.endswith(probe.data) for probe in self.probes):
            self.mirrored = True
            return
        data = whole.data[self.bench.link.strip :]
        decoded = self._codec.decode(data, whole.eep)
        if not (data and claims_the_protocol(self._codec, data, decoded)):
            self._of_other_protocols.append(whole)
            return
        if decoded.packet is None or decoded.faults:
            self._notice_misfit(whole, data)
            return
        packet = decoded.packet
        self.examples[packet.kind] = min(self.examples.get(packet.kind, data), data, key=len)
        self._notice_addresses(packet, data)
        if packet.kind is Kind.ACK:
            self._notice_ack(t, packet)
        else:
            self._notice_message(packet)

    def _notice_misfit(self, whole: spwlink.Packet, data: bytes) -> None:
        if len(self.misfits) < MAX_MISFITS and (diagnosis := self._describer.diagnose_once(whole)):
            self.misfits.append((data, diagnosis))

    def _notice_addresses(self, packet: Packet, data: bytes) -> None:
        if packet.source not in (None, self.bench.device.address):
            _count(self.sources, packet.source or 0)
        if Fault.DESTINATION in self._codec.decode(data, False, self.bench.tester.address).faults:
            _count(self.destinations, packet.destination or 0)

    def _notice_ack(self, t: int, ack: Packet) -> None:
        # A wrong source is told by itself, so it does not spoil the match.
        addressed = replace(ack, source=self.bench.device.address)
        fitting = [probe for probe in self.probes if self._matcher.answers(addressed, probe.packet)]
        if not fitting:
            self.stray_ack = ack if self.probes else None
        elif (probe := fitting[-1]).ack is None:
            probe.ack = ack
            probe.trip_ns = t - probe.sent_ns

    def _notice_message(self, packet: Packet) -> None:
        echoed = [probe for probe in self.probes if probe.packet.payload == packet.payload]
        for probe in echoed:
            probe.echoed = True
        # Before the first probe, the application under test may be finishing a run that was killed.
        if not echoed and (self.probes or packet.application != self.bench.device.application):
            _count(self.applications, packet.application)
            self.guaranteed_kinds |= {packet.kind} if packet.guaranteed else set()


def _protocol_of(data: bytes) -> str:
    """By ECSS-E-ST-50-51, the second byte is the protocol id."""
    if len(data) < 2:
        return "single bytes" if data else "empty packets"
    return _PROTOCOL_NAMES.get(data[1], f"packets with the protocol id 0x{data[1]:02X}")


def _count(counts: Counter[_Thing], thing: _Thing) -> None:
    if thing in counts or len(counts) < MAX_NOTICED:
        counts[thing] += 1
