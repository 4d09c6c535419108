"""Targets that conform, but use a freedom that the standard leaves, or implement only part of it."""

from typing import ClassVar

from msgspec.structs import replace

from spwlink import Packet
from stptester.rmap.settings import Region
from stptester.rmap.simulator.device import Firmware
from stptester.rmap.wire.codec import DecodedCommand, Fault, sealed
from stptester.rmap.wire.packet import COMMAND_TYPE, REPLY_TYPE, Command, Operation, Reply, Status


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
    """Stores nothing of a faulty unverified write."""

    def store_unverified(self, command: Command) -> None:
        pass


class WholeWords(Firmware):
    """Stores the whole words of a faulty unverified write, the last one filled up."""

    rmap: ClassVar = {"word": 4}

    def store_unverified(self, command: Command) -> None:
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
    """Keeps the command's length in the reply to a refused read or RMW."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        return replace(super().reply_for(command, status, data), length=command.size)


class Unhurried(Firmware):
    """Takes most of `reply_within`, and answers overlapping commands last first."""

    def reaction_ns(self) -> int:
        return self.reply_within_ns * 9 // 10

    def in_order(self, replies: list[Packet]) -> list[Packet]:
        return replies[::-1]


class LateErrors(Firmware):
    """Executes a verified command once its data CRC is right, and then reports surplus data or an EEP."""

    device: ClassVar = {"waive": ("verify-end",)}

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        if (
            status
            and command.carries_data
            and decoded.body_size > command.length
            and Fault.DATA_CRC not in decoded.faults
        ):
            self.execute(command)
        return status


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
    """As the SpW-10X: verified writes of exactly 4 bytes, and status 11 for an RMW of any length but 8."""

    rmap: ClassVar = {
        "commands": ("read", "verified-write", "rmw", "single-address"),
        "verified_lengths": (4,),
        "rmw_lengths": (8,),
        "verify_buffer": None,
    }

    def refusal(self, command: Command) -> int:
        status, is_rmw = super().refusal(command), command.operation is Operation.RMW
        return (
            Status.RMW_DATA_LENGTH
            if is_rmw and command.length != 8 and status == Status.NOT_AUTHORISED
            else status
        )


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
    "late-errors": LateErrors,
    "other-precedence": OtherPrecedence,
    "talkative": Talkative,
    "router-port": RouterPort,
    "link-core": LinkCore,
    "small-router": SmallRouter,
    "read-only": ReadOnly,
}
