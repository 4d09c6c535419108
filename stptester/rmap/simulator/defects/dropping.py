"""Defects in what is dropped, and targets that hang."""

from msgspec.structs import replace

from spwlink import Packet
from stptester.rmap.simulator.device import Firmware, defect
from stptester.rmap.simulator.oddities import AnswersReservedTypes
from stptester.rmap.wire.codec import DecodedCommand, Fault, read_header, without_extended_id
from stptester.rmap.wire.packet import COMMAND_TYPE, REPLY_TYPE, VERIFY, Command, Operation, Reply, Status


class Overlooking(Firmware):
    """Takes a packet as if it lacked this fault."""

    overlooked: Fault

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        decoded = super().decode(data, eep)
        return decoded._replace(faults=tuple(each for each in decoded.faults if each is not self.overlooked))


class Hanging(Firmware):
    """Takes no more input once it is hung."""

    hung = False

    def receive(self, data: bytes, eep: bool) -> list[Packet]:
        return [] if self.hung else super().receive(data, eep)


@defect("any-protocol", "foreign")
class AnyProtocol(Overlooking):
    """Ignores the protocol id."""

    overlooked = Fault.PROTOCOL


@defect("protocol-low-bits", "foreign", subtle=True)
class ProtocolLowBits(Firmware):
    """Ignores the top bit of the protocol id."""

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        decoded = super().decode(data, eep)
        return (
            decoded._replace(faults=()) if decoded.command and decoded.command.protocol == 0x81 else decoded
        )


@defect("takes-extended-id", "foreign", subtle=True)
class TakesExtendedId(Firmware):
    """Takes the extended protocol id 0x0001 for RMAP."""

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        return super().decode(without_extended_id(data) or data, eep)


@defect("answers-cut-header", "short-header")
class AnswersCutHeader(Firmware):
    """Answers a header that lacks only its CRC with 5."""

    def receive(self, data: bytes, eep: bool) -> list[Packet]:
        command = None if read_header(data) else read_header(data + b"\0")
        return self.answer(command, Status.EARLY_EOP, b"") if command else super().receive(data, eep)


@defect("no-header-crc", "header-crc")
class NoHeaderCrc(Overlooking):
    """Does not check the header CRC."""

    overlooked = Fault.HEADER_CRC


@defect("ignores-header-eep", "header-eep", subtle=True)
class IgnoresHeaderEep(Firmware):
    """Executes a read that ends in EEP."""

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        command = read_header(data)
        return super().decode(data, eep and not (command and command.operation is Operation.READ))


@defect("answers-header-eep", "header-eep", subtle=True)
class AnswersHeaderEep(Firmware):
    """As the SimuCam core: answers EEP straight after a write's header with 7."""

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        decoded = super().decode(data, eep)
        cut = decoded.command and decoded.command.carries_data and Fault.HEADER_EEP in decoded.faults
        return decoded._replace(faults=(Fault.EEP,)) if cut else decoded


@defect("rmw-header-eep-as-eop", "header-eep", subtle=True)
class RmwHeaderEepAsEop(Firmware):
    """Answers EEP straight after an RMW's header with 5."""

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        decoded = super().decode(data, eep)
        is_rmw = decoded.command and decoded.command.operation is Operation.RMW
        return super().decode(data, False) if is_rmw and Fault.HEADER_EEP in decoded.faults else decoded


@defect("executes-reserved", "packet-type")
class ExecutesReserved(Firmware):
    """As SpaceWireRMAPLibrary: executes a reserved packet type."""

    def drops(self, decoded: DecodedCommand, command: Command) -> bool:
        return super().drops(
            decoded,
            command if command.packet_type == REPLY_TYPE else replace(command, instruction=COMMAND_TYPE << 6),
        )


@defect("answers-reserved-unasked", "packet-type", subtle=True)
class AnswersReservedUnasked(AnswersReservedTypes):
    """Answers a reserved packet type with 2, even if it asks for no reply."""

    def replies_to(self, command: Command, status: int) -> bool:
        return command.wants_reply or command.packet_type != COMMAND_TYPE


@defect("executes-replies", "stray-reply")
class ExecutesReplies(Firmware):
    """As the SimuCam core: executes a command that is marked as a reply."""

    def drops(self, decoded: DecodedCommand, command: Command) -> bool:
        return super().drops(
            decoded,
            replace(command, instruction=COMMAND_TYPE << 6) if command.packet_type == REPLY_TYPE else command,
        )


@defect("hangs-on-packet-type", "recover")
class HangsOnPacketType(Hanging):
    """As the Shimafuji core: answers other packet types with 2, and hangs if one was a write."""

    def drops(self, decoded: DecodedCommand, command: Command) -> bool:
        return super().drops(decoded, replace(command, instruction=COMMAND_TYPE << 6))

    def refusal(self, command: Command) -> int:
        if command.packet_type == COMMAND_TYPE:
            return super().refusal(command)
        self.hung = command.operation is Operation.WRITE
        return Status.UNUSED_TYPE_OR_CODE


@defect("hangs-on-zero-read", "recover", "reply-format", subtle=True)
class HangsOnZeroRead(Hanging):
    """As the Shimafuji core: a read of length 0 returns a byte too many, and hangs it."""

    def encode(self, reply: Reply) -> bytes:
        self.hung = reply.carries_data and not (reply.status or reply.length or reply.instruction & VERIFY)
        return super().encode(reply) + (b"\0" if self.hung else b"")


@defect("hangs-on-eep", "recover", subtle=True)
class HangsOnEep(Hanging):
    """Takes no more input after an EEP in the data, until the link restarts."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        self.hung = Fault.EEP in decoded.faults
        return super().data_status(decoded, command)

    def link_restarted(self) -> None:
        self.hung = False


@defect("deaf-after-restart", "recover", subtle=True)
class DeafAfterRestart(Firmware):
    """Misses the first packet after a link restart."""

    _deaf = False

    def link_restarted(self) -> None:
        self._deaf = True

    def receive(self, data: bytes, eep: bool) -> list[Packet]:
        deaf, self._deaf = self._deaf, False
        return [] if deaf else super().receive(data, eep)
