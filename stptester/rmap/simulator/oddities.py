"""Targets that conform, but use a freedom that the standard leaves, or implement only part of it."""

from typing import ClassVar

from msgspec.structs import replace

from spwlink import Packet
from stptester.rmap.settings import Region
from stptester.rmap.simulator.device import Firmware
from stptester.rmap.wire.codec import DecodedCommand, Fault, sealed
from stptester.rmap.wire.packet import (
    COMMAND_TYPE,
    REPLY_TYPE,
    RMW_LENGTHS,
    Command,
    Operation,
    Reply,
    Status,
)


class AnswersReservedTypes(Firmware):
    """Answers a reserved packet type with status 2."""

    def drops(self, decoded: DecodedCommand, command: Command) -> bool:
        reserved = command.packet_type not in (COMMAND_TYPE, REPLY_TYPE)
        return super().drops(
            decoded, replace(command, instruction=COMMAND_TYPE << 6) if reserved else command
        )

    def refusal(self, command: Command) -> int:
        return super().refusal(command) if command.packet_type == COMMAND_TYPE else Status.UNUSED_TYPE_OR_CODE


class Permissive(Firmware):
    """Takes every key, every logical address and any alignment, and ignores the extended address."""

    rmap: ClassVar = {"wrong_key": None, "wrong_address": None}

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        decoded = super().decode(data, eep)
        command = decoded.command
        if command is None or self.declared.scratch is None:
            return decoded
        return decoded._replace(
            command=replace(
                command, address=command.address & 0xFFFF_FFFF | self.declared.scratch.start >> 32 << 32
            )
        )

    def is_own(self, logical_address: int) -> bool:
        return True

    def accepts_key(self, key: int) -> bool:
        return True

    def authorises(self, command: Command) -> bool:
        return self.memory.holds(command.address, command.size)


class Diverting(Firmware):
    """Passes a packet for another logical address elsewhere, in silence."""

    rmap: ClassVar = {"wrong_address": None}

    def drops(self, decoded: DecodedCommand, command: Command) -> bool:
        return super().drops(decoded, command) or not self.is_own(command.target)


class OwnAddress(Firmware):
    """Names its own logical address in each reply, whatever the command's was."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        return replace(super().reply_for(command, status, data), target=self.address)


class WordAddressed(Firmware):
    """Has words of 4 bytes, an address for each word, and an extended address."""

    rmap: ClassVar = {
        "word": 4,
        "address_unit": 4,
        "scratch": Region(0x7F_0000_0100, 2048),
        "verify_buffer": 64,
    }


class WidePlace(Firmware):
    """Takes single bytes, but repeats 4 at a time in a single-address command."""

    def place_bytes(self) -> int:
        return max(4, super().place_bytes())


class TestAndSet(Firmware):
    """Combines an RMW's data, mask and old value in a way of its own."""

    rmap: ClassVar = {"rmw_formula": None}

    def combine(self, data: int, mask: int, old: int) -> int:
        return (old | data) ^ mask


class Buffering(Firmware):
    """Stores nothing of a faulty unverified write, unless its fault is surplus data."""

    def store_unverified(self, command: Command, status: int) -> None:
        if status == Status.TOO_MUCH_DATA:
            super().store_unverified(command, status)


class WholeWords(Firmware):
    """Stores the whole words of a faulty unverified write, the last one filled up."""

    rmap: ClassVar = {"word": 4}

    def store_unverified(self, command: Command, status: int) -> None:
        self.store(command, command.data + bytes(-len(command.data) % 4))


class NoZeroLength(Firmware):
    """Refuses a length of 0."""

    def implements(self, command: Command) -> bool:
        return command.length > 0 and super().implements(command)


class GeneralErrors(Firmware):
    """Cannot tell errors apart, and answers each with status 1."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        return super().reply_for(command, min(status, Status.GENERAL_ERROR), data)


class KeepsLength(Firmware):
    """Keeps the command's length in the reply to a refused read."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, length=command.size) if command.operation is Operation.READ else reply


class Unhurried(Firmware):
    """Takes most of `reply_within`, and answers overlapping commands last first."""

    def reaction_ns(self) -> int:
        return self.reply_within_ns * 9 // 10

    def in_order(self, replies: list[Packet]) -> list[Packet]:
        return replies[::-1]


class RmwStatuses(Firmware):
    """Answers an RMW with 7 if EEP comes straight after its header, and with 9 if it is longer than 8."""

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        decoded = super().decode(data, eep)
        is_rmw = decoded.command and decoded.command.operation is Operation.RMW
        return (
            decoded._replace(faults=(Fault.EEP,))
            if is_rmw and Fault.HEADER_EEP in decoded.faults
            else decoded
        )

    def refusal(self, command: Command) -> int:
        too_long = command.operation is Operation.RMW and command.length > max(RMW_LENGTHS)
        return Status.VERIFY_BUFFER_OVERRUN if too_long else super().refusal(command)


class ImplicitReturn(Firmware):
    """As a router's port: puts the number of the port that the command came from before each reply."""

    rmap: ClassVar = {"implicit_return": True}

    def path_for(self, command: Command) -> bytes:
        return b"\x03" + super().path_for(command)


class SecondAddress(Firmware):
    """Has a second logical address, and names that in each reply."""

    rmap: ClassVar = {"other_addresses": (0x55,)}

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        return replace(super().reply_for(command, status, data), target=0x55)


class ShortReads(Firmware):
    """Answers a read beyond its limit with status 0, and as many bytes as the limit allows."""

    def execute(self, command: Command) -> bytes:
        return super().execute(command)[: self.declared.max_read]

    def implements(self, command: Command) -> bool:
        return super().implements(
            replace(command, length=0) if command.operation is Operation.READ else command
        )


class FailsWithEep(Firmware):
    """Where memory fails in a read or an RMW, has sent status 0 already, and ends the reply with EEP."""

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        reply = replace(self.reply_for(command, Status.SUCCESS, b""), length=command.size)
        if status == Status.GENERAL_ERROR and reply.carries_data:
            return [self.broken_off(self.path_for(command) + self.encode(reply)[:-1])]
        return super().answer(command, status, data)

    def broken_off(self, header: bytes) -> Packet:
        return Packet(header, eep=True)


class FailsWithCrc(FailsWithEep):
    """The same, but ends the reply with the CRC of the data so far, and EOP."""

    def broken_off(self, header: bytes) -> Packet:
        return Packet(header + sealed(b""))


class OtherPrecedence(Firmware):
    """Of several errors, reports the one that the ordinary target would report last."""

    _data_statuses: ClassVar = {Fault.DATA_CRC: Status.INVALID_DATA_CRC, Fault.TOO_MUCH: Status.TOO_MUCH_DATA}

    def receive(self, data: bytes, eep: bool) -> list[Packet]:
        self._faults = self.decode(data, eep).faults
        return super().receive(data, eep)

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        late = [each for fault, each in self._data_statuses.items() if fault in self._faults]
        return super().reply_for(
            command, next(iter([*late, *reversed(self.header_errors(command))]), status), data
        )


class Talkative(Firmware):
    """Sends a CCSDS packet and an empty one before every seventh answer."""

    _packets = 0

    def receive(self, data: bytes, eep: bool) -> list[Packet]:
        self._packets += 1
        others = [Packet(b"\x67\x02\x00\x00" + sealed(self._packets.to_bytes(12))), Packet(b"")]
        return (others if self._packets % 7 == 0 else []) + super().receive(data, eep)


class RouterPort(Firmware):
    """As the GR740's router: no unverified write, words of 4 bytes, and reads of up to 128."""

    rmap: ClassVar = {
        "commands": ("read", "verified-write", "rmw"),
        "word": 4,
        "max_read": 128,
        "verify_buffer": 128,
    }


class LinkCore(Firmware):
    """As the GR740's link core: verified writes of 1, 2 or 4 aligned bytes."""

    rmap: ClassVar = {"verified_lengths": (1, 2, 4), "verify_buffer": 4}

    def authorises(self, command: Command) -> bool:
        unaligned = command.operation is Operation.VERIFIED_WRITE and command.address % max(command.length, 1)
        return not unaligned and super().authorises(command)


class SmallRouter(Firmware):
    """Has the SpW-10X's limits: verified writes and RMWs of exactly 4 bytes."""

    rmap: ClassVar = {
        "commands": ("read", "verified-write", "rmw", "single-address"),
        "verified_lengths": (4,),
        "rmw_lengths": (8,),
        "verify_buffer": None,
    }


class ReadOnly(Firmware):
    """Takes reads and nothing else."""

    rmap: ClassVar = {"commands": ("read",), "verify_buffer": None}


ODDITIES: dict[str, type[Firmware]] = {
    "ordinary": Firmware,
    "answers-reserved": AnswersReservedTypes,
    "permissive": Permissive,
    "diverting": Diverting,
    "own-address": OwnAddress,
    "word-addressed": WordAddressed,
    "wide-place": WidePlace,
    "test-and-set": TestAndSet,
    "buffering": Buffering,
    "whole-words": WholeWords,
    "no-zero-length": NoZeroLength,
    "general-errors": GeneralErrors,
    "keeps-length": KeepsLength,
    "unhurried": Unhurried,
    "rmw-statuses": RmwStatuses,
    "implicit-return": ImplicitReturn,
    "second-address": SecondAddress,
    "short-reads": ShortReads,
    "fails-with-eep": FailsWithEep,
    "fails-with-crc": FailsWithCrc,
    "other-precedence": OtherPrecedence,
    "talkative": Talkative,
    "router-port": RouterPort,
    "link-core": LinkCore,
    "small-router": SmallRouter,
    "read-only": ReadOnly,
}
