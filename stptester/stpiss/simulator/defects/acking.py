"""Defects in whether, when and how the device acknowledges."""

from msgspec.structs import replace

import spwlink
from stptester.stpiss.simulator.firmware import Firmware, defect
from stptester.stpiss.wire.packet import Decoded, Kind, Packet, Status


class _Withholds(Firmware):
    def withholds(self, packet: Packet) -> bool:
        return True

    def should_acknowledge(self, decoded: Decoded, packet: Packet) -> bool:
        return super().should_acknowledge(decoded, packet) and not self.withholds(packet)


@defect("no-ack", "ack", subtle=True)
class NoAck(_Withholds):
    """The paper's error: a correct guaranteed general message is not acknowledged."""

    def withholds(self, packet: Packet) -> bool:
        return packet.kind is Kind.GENERAL


@defect("never-ack", "ack")
class NeverAck(_Withholds):
    """Acknowledges nothing."""


@defect("no-ack-command", "ack", subtle=True)
class NoAckCommand(_Withholds):
    """Acknowledges messages, but no command."""

    def withholds(self, packet: Packet) -> bool:
        return packet.kind is Kind.COMMAND


@defect("no-ack-id-zero", "sizes", subtle=True)
class NoAckIdZero(_Withholds):
    """Takes packet id 0 to mean that no ack is wanted."""

    def withholds(self, packet: Packet) -> bool:
        return packet.packet_id == 0


@defect("no-ack-last-id", "sizes", subtle=True)
class NoAckLastId(_Withholds):
    """Does not acknowledge an urgent message with the highest packet id."""

    def withholds(self, packet: Packet) -> bool:
        return packet.kind is Kind.URGENT and packet.packet_id == self.id_count - 1


@defect("no-ack-repeat", "repeat")
class NoAckRepeat(_Withholds):
    """Takes a repeated packet for a duplicate, and does not acknowledge it again."""

    previous: Packet | None = None

    def withholds(self, packet: Packet) -> bool:
        repeated, self.previous = packet == self.previous, packet
        return repeated


@defect("late-ack", "ack", subtle=True)
class LateAck(Firmware):
    """Takes half as long again as `ack_within` over an urgent message."""

    def reaction_ns(self, item: spwlink.Item) -> int:
        if isinstance(item, spwlink.Packet) and self.codec.kind_of(item.data) is Kind.URGENT:
            return self.timing.ack_within * 3 // 2
        return super().reaction_ns(item)


@defect("double-ack", "ack")
class DoubleAck(Firmware):
    """Sends every ack twice."""

    def acknowledge(self, packet: Packet) -> None:
        super().acknowledge(packet)
        super().acknowledge(packet)


@defect("ack-plain", "no-ack")
class AckPlain(Firmware):
    """Acknowledges non-guaranteed packets too."""

    def should_acknowledge(self, decoded: Decoded, packet: Packet) -> bool:
        return decoded.status is Status.CORRECT


@defect("ack-plain-command", "no-ack", subtle=True)
class AckPlainCommand(Firmware):
    """Acknowledges every correct command, guaranteed or not."""

    def should_acknowledge(self, decoded: Decoded, packet: Packet) -> bool:
        return decoded.status is Status.CORRECT and (bool(packet.guaranteed) or packet.kind is Kind.COMMAND)


@defect("ack-of-ack", "no-ack")
class AckOfAck(Firmware):
    """Acknowledges an ack."""

    def receive(self, data: bytes, eep: bool, now_ns: int) -> Decoded:
        decoded = super().receive(data, eep, now_ns)
        if decoded.packet and decoded.packet.kind is Kind.ACK and decoded.status is Status.CORRECT:
            self.acknowledge(decoded.packet)
        return decoded


@defect("ack-faulty", "discard")
class AckFaulty(Firmware):
    """Acknowledges a guaranteed packet before checking it."""

    def should_acknowledge(self, decoded: Decoded, packet: Packet) -> bool:
        return bool(packet.guaranteed)


class _Misbuilds(Firmware):
    def wrong_fields(self, ack: Packet) -> dict[str, int]:
        raise NotImplementedError

    def encode(self, packet: Packet) -> bytes:
        return self.codec.encode(packet, self.wrong_fields(packet) if packet.kind is Kind.ACK else None)


@defect("ack-wrong-id", "ack-format")
class AckWrongId(_Misbuilds):
    """Its acks carry the packet id plus one."""

    def wrong_fields(self, ack: Packet) -> dict[str, int]:
        return {"packet_id": ((ack.packet_id or 0) + 1) % self.id_count}


@defect("ack-id-top-bit", "ack-format", subtle=True)
class AckIdTopBit(_Misbuilds):
    """Its acks lose the top bit of the packet id."""

    def wrong_fields(self, ack: Packet) -> dict[str, int]:
        return {"packet_id": (ack.packet_id or 0) % max(self.id_count // 2, 1)}


@defect("ack-wrong-application", "ack-format")
class AckWrongApplication(_Misbuilds):
    """Its acks name another application."""

    def wrong_fields(self, ack: Packet) -> dict[str, int]:
        return {"application": (ack.application or 0) ^ 1}


@defect("ack-wrong-destination", "ack-format")
class AckWrongDestination(_Misbuilds):
    """Addresses its acks to itself."""

    def wrong_fields(self, ack: Packet) -> dict[str, int]:
        return {"destination": self.address}


@defect("ack-wrong-source", "ack-format", subtle=True)
class AckWrongSource(Firmware):
    """The ack of a command names the sender as its source."""

    def acknowledge(self, packet: Packet) -> None:
        super().acknowledge(packet)
        data, _ = self.acks[-1]
        if packet.kind is Kind.COMMAND and (ack := self.codec.decode(data).packet):
            self.acks[-1] = self.encode(replace(ack, source=self.peer)), packet


@defect("ack-bad-crc", "ack-format")
class AckBadCrc(Firmware):
    """Its acks have a wrong CRC."""

    def encode(self, packet: Packet) -> bytes:
        data = super().encode(packet)
        return data[:-1] + bytes([data[-1] ^ 1]) if packet.kind is Kind.ACK else data
