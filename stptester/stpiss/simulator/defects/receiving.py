"""Defects in checking, delivering and surviving what arrives."""

from msgspec.structs import replace

from stptester.stpiss.node.primitives import Indication
from stptester.stpiss.simulator.firmware import Firmware, defect
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status

_UNHEARD = Decoded(Status.FOREIGN, (Fault.SHORT,), None)


class _Overlooks(Firmware):
    """Takes a data packet with nothing but these faults for a correct one."""

    overlooked: frozenset[Fault]
    kinds = (Kind.COMMAND, Kind.URGENT, Kind.GENERAL)

    def classify(self, data: bytes, eep: bool) -> Decoded:
        decoded = super().classify(data, eep)
        if (
            decoded.packet
            and decoded.packet.kind in self.kinds
            and self.overlooked.issuperset(decoded.faults)
        ):
            return Decoded(Status.CORRECT, (), decoded.packet)
        return decoded


@defect("no-crc-check", "discard", "discard-command", "deliver-faulty")
class NoCrcCheck(_Overlooks):
    """Never checks the CRC of a message or command."""

    overlooked = frozenset({Fault.CRC})


@defect("no-crc-check-urgent", "discard", "deliver-faulty", subtle=True)
class NoCrcCheckUrgent(_Overlooks):
    """Does not check the CRC of an urgent message."""

    overlooked = frozenset({Fault.CRC})
    kinds = (Kind.URGENT,)  # type: ignore[assignment]


@defect("no-length-check", "discard", "deliver-faulty", subtle=True)
class NoLengthCheck(_Overlooks):
    """Trusts the CRC, and never compares the length field."""

    overlooked = frozenset({Fault.LENGTH})


@defect("no-size-check", "discard", "discard-command", "deliver-faulty", subtle=True)
class NoSizeCheck(_Overlooks):
    """Accepts a payload outside the allowed range."""

    overlooked = frozenset({Fault.SIZE})


@defect("ignores-eep", "discard", "discard-command", "deliver-faulty", subtle=True)
class IgnoresEep(_Overlooks):
    """Accepts an otherwise perfect packet that EEP ended."""

    overlooked = frozenset({Fault.EEP})


@defect("any-destination", "foreign")
class AnyDestination(_Overlooks):
    """Serves packets for any address."""

    overlooked = frozenset({Fault.DESTINATION})


@defect("any-protocol", "foreign")
class AnyProtocol(_Overlooks):
    """Serves packets of any protocol."""

    overlooked = frozenset({Fault.PROTOCOL})


@defect("any-protocol-command", "foreign", subtle=True)
class AnyProtocolCommand(_Overlooks):
    """Does not check the protocol id of a command."""

    overlooked = frozenset({Fault.PROTOCOL})
    kinds = (Kind.COMMAND,)  # type: ignore[assignment]


@defect("half-crc-check", "discard", "discard-command", "deliver-faulty", "ack-match", subtle=True)
class HalfCrcCheck(Firmware):
    """Compares all of the CRC but its last byte."""

    def classify(self, data: bytes, eep: bool) -> Decoded:
        decoded = super().classify(data, eep)
        if decoded.faults == (Fault.CRC,) and decoded.packet:
            shape = self.codec.shape_of(data)
            if shape.seal(shape.body(data))[:-1] == data[:-1]:
                return Decoded(Status.CORRECT, (), decoded.packet)
        return decoded


class _Rejects(Firmware):
    """Does not hear some correct messages."""

    def rejects(self, size: int, smallest: int, largest: int) -> bool:
        raise NotImplementedError

    def classify(self, data: bytes, eep: bool) -> Decoded:
        decoded = super().classify(data, eep)
        if decoded.packet and decoded.packet.kind in (Kind.URGENT, Kind.GENERAL):
            shape = self.codec.shape(decoded.packet.kind)
            if self.rejects(len(decoded.packet.payload), shape.smallest, shape.largest):
                return _UNHEARD
        return decoded


@defect("rejects-largest", "sizes", subtle=True)
class RejectsLargest(_Rejects):
    """Its receive buffer is one byte too small."""

    def rejects(self, size: int, smallest: int, largest: int) -> bool:
        return size == largest


@defect("rejects-smallest", "sizes", subtle=True)
class RejectsSmallest(_Rejects):
    """Drops a message with the smallest payload."""

    def rejects(self, size: int, smallest: int, largest: int) -> bool:
        return size == smallest


@defect("rejects-256", "sizes", subtle=True)
class Rejects256(_Rejects):
    """Drops a message whose size is a multiple of 256, short of the largest."""

    def rejects(self, size: int, smallest: int, largest: int) -> bool:
        return size % 256 == 0 and smallest < size < largest


@defect("no-delivery", "deliver")
class NoDelivery(Firmware):
    """Acknowledges, but tells its application nothing."""

    def deliver(self, indication: Indication) -> None:
        pass


@defect("no-delivery-plain-urgent", "deliver", subtle=True)
class NoDeliveryPlainUrgent(Firmware):
    """Loses non-guaranteed urgent messages."""

    def deliver(self, indication: Indication) -> None:
        if indication.guaranteed or indication.kind is not Kind.URGENT:
            super().deliver(indication)


@defect("drops-same-payload", "deliver", subtle=True)
class DropsSamePayload(Firmware):
    """Takes a command with the payload of the one before for a duplicate."""

    previous: Indication | None = None

    def deliver(self, indication: Indication) -> None:
        if indication != self.previous or indication.kind is not Kind.COMMAND:
            super().deliver(indication)
        self.previous = indication


@defect("remembers-faulty-id", "recover", subtle=True)
class RemembersFaultyId(Firmware):
    """Takes the resend of a corrupted packet for a duplicate, and does not deliver it."""

    faulty_id: int | None = None

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        duplicate = bool(packet.guaranteed) and packet.packet_id == self.faulty_id
        self.faulty_id = None if decoded.status is Status.CORRECT else packet.packet_id
        return not duplicate and super().should_deliver(decoded, packet)


@defect("drops-message-with-eep", "deliver-faulty", subtle=True)
class DropsMessageWithEep(Firmware):
    """Drops a non-guaranteed message that EEP ended, though it delivers other faulty ones."""

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        return Fault.EEP not in decoded.faults and super().should_deliver(decoded, packet)


@defect("double-delivery", "deliver")
class DoubleDelivery(Firmware):
    """Delivers every packet twice."""

    def deliver(self, indication: Indication) -> None:
        super().deliver(indication)
        super().deliver(indication)


@defect("pads-odd-payload", "sizes", subtle=True)
class PadsOddPayload(Firmware):
    """Delivers a payload of an odd size with a zero byte added."""

    def deliver(self, indication: Indication) -> None:
        padding = bytes(len(indication.payload) % 2)
        super().deliver(replace(indication, payload=indication.payload + padding))


@defect("delivers-as-general", "deliver", subtle=True)
class DeliversAsGeneral(Firmware):
    """Delivers an urgent message as a general one."""

    def deliver(self, indication: Indication) -> None:
        urgent = indication.kind is Kind.URGENT
        super().deliver(replace(indication, kind=Kind.GENERAL) if urgent else indication)


@defect("sticky-faulty-mark", "recover", subtle=True)
class StickyFaultyMark(Firmware):
    """Marks the packet after a faulty one as faulty too."""

    was_faulty = False

    def deliver(self, indication: Indication) -> None:
        super().deliver(replace(indication, faulty=indication.faulty or self.was_faulty))
        self.was_faulty = indication.faulty


@defect("delivers-faulty-guaranteed", "discard")
class DeliversFaultyGuaranteed(Firmware):
    """Delivers a faulty guaranteed message, marked faulty."""

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        return packet.kind is not Kind.COMMAND or super().should_deliver(decoded, packet)


@defect("delivers-faulty-command", "discard-command")
class DeliversFaultyCommand(Firmware):
    """Treats a faulty non-guaranteed command as it does a message."""

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        return not packet.guaranteed or super().should_deliver(decoded, packet)


@defect("drops-faulty-message", "deliver-faulty")
class DropsFaultyMessage(Firmware):
    """Drops a faulty non-guaranteed message."""

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        return decoded.status is Status.CORRECT


@defect("unmarked-faulty-message", "deliver-faulty")
class UnmarkedFaultyMessage(Firmware):
    """Delivers a faulty non-guaranteed message as if it were correct."""

    def deliver(self, indication: Indication) -> None:
        super().deliver(replace(indication, faulty=False))


class _Stumbles(Firmware):
    """Misses the packet that follows one with this fault."""

    after: Fault
    stumbling = False

    def classify(self, data: bytes, eep: bool) -> Decoded:
        decoded = _UNHEARD if self.stumbling else super().classify(data, eep)
        self.stumbling = not self.stumbling and self.after in decoded.faults
        return decoded


@defect("deaf-after-eep", "recover", subtle=True)
class DeafAfterEep(_Stumbles):
    """Misses the packet after one that EEP ended."""

    after = Fault.EEP


@defect("deaf-after-runt", "recover", subtle=True)
class DeafAfterRunt(_Stumbles):
    """Misses the packet after one that was shorter than a header."""

    after = Fault.SHORT


@defect("deaf-after-second-restart", "recover", subtle=True)
class DeafAfterSecondRestart(Firmware):
    """Survives one link restart; after the second it hears nothing until it is reset."""

    restarts = 0

    def link_restarted(self) -> None:
        self.restarts += 1

    def reset(self) -> None:
        super().reset()
        self.restarts = 0

    def classify(self, data: bytes, eep: bool) -> Decoded:
        return _UNHEARD if self.restarts >= 2 else super().classify(data, eep)


@defect("no-time-codes", "codes")
class NoTimeCodes(Firmware):
    """Does not pass a time-code to its application."""

    def receive_code(self, value: int) -> None:
        if value >= 0x40:
            super().receive_code(value)


@defect("interrupt-loses-bit", "codes", subtle=True)
class InterruptLosesBit(Firmware):
    """Sends an interrupt code with bit 4 cleared."""

    def request_code(self, value: int) -> None:
        super().request_code(value & ~0x10 if value >= 0x80 else value)
