"""Defects in replies."""

from typing import ClassVar

from msgspec.structs import replace

from spwlink import Packet
from stptester.rmap.simulator.device import Firmware, defect
from stptester.rmap.simulator.oddities import FailsWithEep, SecondAddress
from stptester.rmap.wire.codec import reply_header_size, sealed
from stptester.rmap.wire.packet import (
    INCREMENT,
    PROTOCOL_ID,
    REPLY_ADDRESS_WORDS,
    WRITE,
    Command,
    Operation,
    Reply,
    Status,
)


@defect("replies-twice", "reply-once")
class RepliesTwice(Firmware):
    """Sends each reply to an RMW twice."""

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        replies = super().answer(command, status, data)
        return replies * 2 if command.operation is Operation.RMW else replies


@defect("slow-reply", "reply-once", subtle=True)
class SlowReply(Firmware):
    """Takes a quarter longer than `reply_within`."""

    def reaction_ns(self) -> int:
        return self.reply_within_ns * 5 // 4


@defect("drops-overlapping", "reply-once", subtle=True)
class DropsOverlapping(Firmware):
    """Of commands that come back to back, answers only the first."""

    def in_order(self, replies: list[Packet]) -> list[Packet]:
        return replies[:1]


@defect("always-replies", "no-reply")
class AlwaysReplies(Firmware):
    """Answers a write that asks for no reply."""

    def replies_to(self, command: Command, status: int) -> bool:
        return command.operation is not None or command.wants_reply


@defect("replies-to-errors", "no-reply", subtle=True)
class RepliesToErrors(Firmware):
    """Answers a faulty write that asks for no reply."""

    def replies_to(self, command: Command, status: int) -> bool:
        return command.wants_reply or bool(status and command.operation)


@defect("junk-after-write", "no-reply", subtle=True)
class JunkAfterWrite(Firmware):
    """As librmap: sends 12 zero bytes after a write that asks for no reply."""

    device: ClassVar = {"other_traffic": False}

    def replies_to(self, command: Command, status: int) -> bool:
        return command.wants_reply or not status

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        return super().answer(command, status, data) if command.wants_reply else [Packet(bytes(12))]


@defect("silent-writes-lost", "no-reply", subtle=True)
class SilentWritesLost(Firmware):
    """Executes no write that asks for no reply."""

    def store(self, command: Command, data: bytes) -> None:
        if command.wants_reply:
            super().store(command, data)


@defect("wrong-data-crc", "reply-format")
class WrongDataCrc(Firmware):
    """Its replies to reads have a wrong data CRC."""

    def encode(self, reply: Reply) -> bytes:
        data = super().encode(reply)
        return data[:-1] + (data[-1] ^ reply.carries_data).to_bytes()


@defect("wrong-header-crc", "reply-format", subtle=True)
class WrongHeaderCrc(Firmware):
    """Its refusals have a wrong header CRC."""

    def encode(self, reply: Reply) -> bytes:
        data = bytearray(super().encode(reply))
        data[reply_header_size(reply.instruction) - 1] ^= bool(reply.status)
        return bytes(data)


@defect("wrong-protocol-id", "reply-format", subtle=True)
class WrongProtocolId(Firmware):
    """Its refusals have the protocol id 2."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        return replace(super().reply_for(command, status, data), protocol=2 if status else PROTOCOL_ID)


@defect("long-write-replies", "reply-format")
class LongWriteReplies(Firmware):
    """Its reply to a write has a data CRC, as if it had data."""

    def encode(self, reply: Reply) -> bytes:
        return super().encode(reply) + (b"" if reply.carries_data else sealed(b""))


@defect("pads-replies", "reply-format", subtle=True)
class PadsReplies(Firmware):
    """Returns 8 bytes to a read or an RMW of 3."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        return super().reply_for(command, status, data.ljust(8, b"\0") if len(data) == 3 else data)


@defect("refusals-end-in-eep", "reply-format", subtle=True)
class RefusalsEndInEep(Firmware):
    """Ends the refusal of a wrong key with EEP."""

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        replies = super().answer(command, status, data)
        return [Packet(each.data, status == Status.INVALID_KEY) for each in replies]


@defect("reply-as-command", "reply-format")
class ReplyAsCommand(Firmware):
    """Leaves the packet type at 01."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, instruction=command.instruction)


@defect("reserved-byte-set", "reply-format", subtle=True)
class ReservedByteSet(Firmware):
    """Sets the reserved byte in the reply to an RMW."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, reserved=int(command.operation is Operation.RMW))


@defect("short-refusals", "reply-format", subtle=True)
class ShortRefusals(Firmware):
    """Refuses a read in the layout of a write's reply."""

    def encode(self, reply: Reply) -> bytes:
        data = super().encode(reply)
        return sealed(data[:7]) if reply.status else data


@defect("reply-ends-in-eep", "reply-format", subtle=True)
class ReplyEndsInEep(Firmware):
    """Ends the reply to a long read with EEP."""

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        return [Packet(each.data, len(data) > 1024) for each in super().answer(command, status, data)]


@defect("refusal-runs-on", "reply-format", subtle=True)
class RefusalRunsOn(Firmware):
    """As the SimuCam core: a read's refusal has no data CRC and no EOP, and runs into the next reply."""

    _unended = b""

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        data, self._unended = self._unended + super().answer(command, status, data)[0].data, b""
        if status and not command.instruction & WRITE:
            self._unended = data[:-1]
            return []
        return [Packet(data)]


@defect("rmw-keeps-length", "reply-format", subtle=True)
class RmwKeepsLength(Firmware):
    """Keeps the command's length in the reply to a refused RMW, which has no data."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, length=command.size) if command.operation is Operation.RMW else reply


@defect("fails-with-no-end", "reply-format", subtle=True)
class FailsWithNoEnd(FailsWithEep):
    """Where memory fails in a read or an RMW, ends the reply with neither a data CRC nor an EEP."""

    def broken_off(self, header: bytes) -> Packet:
        return Packet(header)


@defect("names-another-address", "reply-echo", subtle=True)
class NamesAnotherAddress(SecondAddress):
    """Names a logical address in each reply that is neither the command's nor its own."""

    rmap: ClassVar = {"other_addresses": ()}


@defect("id-low-byte", "reply-echo", subtle=True)
class IdLowByte(Firmware):
    """Repeats only the low byte of the transaction id."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, transaction=reply.transaction & 0xFF)


@defect("fixed-initiator", "reply-echo", subtle=True)
class FixedInitiator(Firmware):
    """Replies to the first initiator that it heard from."""

    _initiator = 0

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        self._initiator = self._initiator or command.initiator
        return replace(super().reply_for(command, status, data), initiator=self._initiator)


@defect("loses-address-size", "reply-echo", subtle=True)
class LosesAddressSize(Firmware):
    """Clears the instruction's reply address size."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, instruction=reply.instruction & ~REPLY_ADDRESS_WORDS)


@defect("loses-increment-bit", "reply-echo", subtle=True)
class LosesIncrementBit(Firmware):
    """Clears the instruction's increment bit."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, instruction=reply.instruction & ~INCREMENT)


@defect("keeps-leading-zeros", "reply-path")
class KeepsLeadingZeros(Firmware):
    """Puts the whole reply address before the reply."""

    def path_for(self, command: Command) -> bytes:
        return command.reply_address if any(command.reply_address) else command.reply_path


@defect("drops-inner-zeros", "reply-path", subtle=True)
class DropsInnerZeros(Firmware):
    """Drops every zero of the reply address."""

    def path_for(self, command: Command) -> bytes:
        return command.reply_address.replace(b"\0", b"") or command.reply_path


@defect("no-logical-paths", "reply-once", subtle=True)
class NoLogicalPaths(Firmware):
    """As spw_rmap: is silent if a byte of the reply path is 0x20 or more."""

    def replies_to(self, command: Command, status: int) -> bool:
        return command.wants_reply and max(command.reply_path, default=0) < 0x20


@defect("no-zero-path", "reply-path-zero", subtle=True)
class NoZeroPath(Firmware):
    """As the Shimafuji core: sends no path for a reply address of zeros."""

    def path_for(self, command: Command) -> bytes:
        return command.reply_address.lstrip(b"\0")
