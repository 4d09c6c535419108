"""Defects that show only with other payloads, addresses or applications than the usual ones."""

from msgspec.structs import replace

from stptester.stpiss.node.lifecycle import Entry
from stptester.stpiss.node.primitives import Indication, Request
from stptester.stpiss.simulator.firmware import Firmware, defect
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet


@defect("stops-at-zeros", "deliver", subtle=True)
class StopsAtZeros(Firmware):
    """Takes four zero bytes for the end of a payload."""

    def deliver(self, indication: Indication) -> None:
        super().deliver(replace(indication, payload=indication.payload.partition(bytes(4))[0]))


@defect("acks-to-one-address", "ack-format", subtle=True)
class AcksToOneAddress(Firmware):
    """Sends every ack to the tester's usual address."""

    def acknowledge(self, packet: Packet) -> None:
        super().acknowledge(replace(packet, source=self.peer))


@defect("sends-to-one-address", "send", subtle=True)
class SendsToOneAddress(Firmware):
    """Sends every packet to the tester's usual address."""

    def request(self, request: Request, now_ns: int) -> bool:
        return super().request(replace(request, destination=self.peer), now_ns)


@defect("one-application", "deliver", subtle=True)
class OneApplication(Firmware):
    """Hands every packet to the application that got the first."""

    _first: int | None = None

    def deliver(self, indication: Indication) -> None:
        self._first = indication.application if self._first is None else self._first
        super().deliver(replace(indication, application=self._first))


@defect("accepts-lower-addresses", "foreign", "ack-match", subtle=True)
class AcceptsLowerAddresses(Firmware):
    """Compares the destination with `>` in place of `!=`."""

    def classify(self, data: bytes, eep: bool) -> Decoded:
        return self.codec.decode(data, eep, min([self.address, *data[:1]]))


@defect("accepts-lower-ack-ids", "ack-match", subtle=True)
class AcceptsLowerAckIds(Firmware):
    """Takes an ack for the id before as the packet's own."""

    def candidates_for(self, ack: Packet) -> list[Entry]:
        return self.entries()

    def accepts_ack(self, decoded: Decoded, ack: Packet, entry: Entry) -> bool:
        following = replace(ack, packet_id=(ack.packet_id or 0) + 1)
        return super().accepts_ack(decoded, ack, entry) or super().accepts_ack(decoded, following, entry)


@defect("sends-wrong-source", "send")
class SendsWrongSource(Firmware):
    """Its messages and commands name another node as their source."""

    def encode(self, packet: Packet) -> bytes:
        return super().encode(packet if packet.kind is Kind.ACK else replace(packet, source=self.address + 1))


@defect("drops-eep-message", "deliver-faulty", subtle=True)
class DropsEepMessage(Firmware):
    """Drops a non-guaranteed message whose only fault is its EEP."""

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        return decoded.faults != (Fault.EEP,) and super().should_deliver(decoded, packet)
