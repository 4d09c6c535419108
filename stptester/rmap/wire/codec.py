"""Commands and replies to bytes, and any bytes back, with all that is wrong with them."""

import struct
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from stptester.rmap.wire.definition import crc as crc
from stptester.rmap.wire.packet import (
    COMMAND_TYPE,
    ECHOED_BITS,
    MAX_LENGTH,
    PROTOCOL_ID,
    REPLY_ADDRESS_WORDS,
    REPLY_TYPE,
    WRITE,
    Command,
    Reply,
)

#: The protocol id 0, and then RMAP's number as an extended id, where it is reserved.
EXTENDED_ID = bytes((0, 0, PROTOCOL_ID))

_PROTOCOL_AT, _INSTRUCTION_AT, _REPLY_TRANSACTION_AT = 1, 2, 5
# The fast path through the headers of `definition`, without their CRCs.
#: One for each size of the reply address. The last 64 bits are the address and the length.
_COMMAND_HEADERS = [struct.Struct(f">4B{4 * words}sBHQ") for words in range(REPLY_ADDRESS_WORDS + 1)]
_WRITE_REPLY_HEADER = struct.Struct(">5BH")
#: The last 32 bits are the reserved byte and the length.
_READ_REPLY_HEADER = struct.Struct(">5BHI")
_LENGTHS = MAX_LENGTH + 1


class Fault(StrEnum):
    """Each value is the fault in words."""

    PROTOCOL = "another protocol id"
    SHORT_HEADER = "incomplete header"
    HEADER_CRC = "wrong header CRC"
    HEADER_EEP = "EEP straight after its header"
    PACKET_TYPE = "wrong packet type"
    RESERVED = "reserved byte not 0"
    EARLY_EOP = "data missing"
    DATA_CRC = "wrong data CRC"
    TOO_MUCH = "extra bytes at the end"
    EEP = "ended by EEP"


class DecodedCommand(NamedTuple):
    #: None if the header is not whole. Its `data` is what came, up to the length.
    command: Command | None
    #: Of the header's faults, only the first is listed, and then none of the data's.
    faults: tuple[Fault, ...]
    #: How many bytes followed the header.
    body_size: int = 0


class DecodedReply(NamedTuple):
    #: Its `data` is all that lies between the header and the last byte, whatever the length says.
    reply: Reply
    faults: tuple[Fault, ...]


def sealed(data: bytes) -> bytes:
    return data + crc(data).to_bytes()


def command_header_size(instruction: int) -> int:
    return _COMMAND_HEADERS[instruction & REPLY_ADDRESS_WORDS].size + 1


def reply_header_size(instruction: int) -> int:
    return (_WRITE_REPLY_HEADER if instruction & WRITE else _READ_REPLY_HEADER).size + 1


def instruction_in(data: bytes) -> int | None:
    return data[_INSTRUCTION_AT] if len(data) > _INSTRUCTION_AT else None


def names_rmap(data: bytes) -> bool:
    return len(data) > _PROTOCOL_AT and data[_PROTOCOL_AT] == PROTOCOL_ID


def without_extended_id(data: bytes) -> bytes | None:
    """What a target would see that took the extended protocol id 0x0001 for RMAP. None for other packets."""
    rest = data[_PROTOCOL_AT:]
    return data[:_PROTOCOL_AT] + rest[len(EXTENDED_ID) - 1 :] if rest.startswith(EXTENDED_ID) else None


def encode_header(command: Command) -> bytes:
    """The instruction's lowest bits follow from the reply address, which is whole words."""
    if not 0 <= command.length <= MAX_LENGTH:
        # It would spill into the address, and send a write to the wrong place.
        raise ValueError(f"the length {command.length} does not fit in 24 bits")
    words = len(command.reply_address) // 4
    instruction = command.instruction & ~REPLY_ADDRESS_WORDS | words
    start = command.target, command.protocol, instruction, command.key, command.reply_address
    rest = command.initiator, command.transaction, command.address * _LENGTHS + command.length
    return sealed(_COMMAND_HEADERS[words].pack(*start, *rest))


def encode_command(command: Command) -> bytes:
    return encode_header(command) + (sealed(command.data) if command.carries_data else b"")


def encode_reply(reply: Reply) -> bytes:
    """Without the reply path."""
    start = reply.initiator, reply.protocol, reply.instruction, reply.status, reply.target, reply.transaction
    if not reply.carries_data:
        return sealed(_WRITE_REPLY_HEADER.pack(*start))
    return sealed(_READ_REPLY_HEADER.pack(*start, reply.reserved * _LENGTHS + reply.length)) + sealed(
        reply.data
    )


# The guard, the observer and a simulated target each read the same packet.
@lru_cache(maxsize=4)
def read_header(data: bytes) -> Command | None:
    """The bytes taken as a command, whatever its protocol id, packet type and CRCs. None if too short."""
    instruction = instruction_in(data)
    if instruction is None or len(data) < (size := command_header_size(instruction)):
        return None
    header = _COMMAND_HEADERS[instruction & REPLY_ADDRESS_WORDS].unpack_from(data)
    target, protocol, _, key, reply_address, initiator, transaction, rest = header
    address, length = divmod(rest, _LENGTHS)
    body = data[size : size + length]
    return Command(
        target, instruction, key, reply_address, initiator, transaction, address, length, body, protocol
    )


@lru_cache(maxsize=4)
def decode_command(data: bytes, eep: bool = False) -> DecodedCommand:
    """Never raises. The packet type and the command code are left to the caller."""
    command = read_header(data)
    if len(data) > _PROTOCOL_AT and not names_rmap(data):
        return DecodedCommand(command, (Fault.PROTOCOL,))
    if command is None:
        return DecodedCommand(None, (Fault.SHORT_HEADER,))
    size = command_header_size(command.instruction)
    body = data[size:]
    if crc(data[:size]):
        return DecodedCommand(command, (Fault.HEADER_CRC,), len(body))
    if eep and not body:
        return DecodedCommand(command, (Fault.HEADER_EEP,))
    due = command.length + 1 if command.carries_data else 0
    applies = {
        Fault.EARLY_EOP: len(body) < due and not eep,
        Fault.DATA_CRC: len(body) >= due > 0 and crc(body[:due]) != 0,
        Fault.TOO_MUCH: len(body) > due,
        Fault.EEP: eep,
    }
    return DecodedCommand(command, tuple(fault for fault, holds in applies.items() if holds), len(body))


def decode_reply(data: bytes, eep: bool = False) -> DecodedReply | None:
    """`data` is without the reply path. None if it is shorter than its header."""
    instruction = instruction_in(data)
    if instruction is None or len(data) < (size := reply_header_size(instruction)):
        return None
    is_write, body = bool(instruction & WRITE), data[size:]
    header = (_WRITE_REPLY_HEADER if is_write else _READ_REPLY_HEADER).unpack_from(data)
    initiator, protocol, _, status, target, transaction = header[:6]
    reserved, length = (0, 0) if is_write else divmod(header[6], _LENGTHS)
    reply = Reply(initiator, instruction, status, target, transaction, reserved, length, body[:-1], protocol)
    # A refusal may keep its command's length, and yet carry no data.
    due = 0 if is_write else 1 if status and len(body) == 1 else length + 1
    applies = {
        Fault.PROTOCOL: protocol != PROTOCOL_ID,
        Fault.HEADER_CRC: crc(data[:size]) != 0,
        Fault.PACKET_TYPE: instruction >> 6 != REPLY_TYPE,
        Fault.RESERVED: reserved != 0,
        Fault.EARLY_EOP: len(body) < due,
        Fault.DATA_CRC: len(body) >= due > 0 and crc(body[:due]) != 0,
        Fault.TOO_MUCH: len(body) > due,
        Fault.EEP: eep,
    }
    return DecodedReply(reply, tuple(fault for fault, holds in applies.items() if holds))


def find_reply(data: bytes, eep: bool, offsets: range) -> tuple[int, DecodedReply] | None:
    """The first of these offsets at which a reply's header is whole and right, and that reply."""
    for offset in offsets:
        decoded = decode_reply(data[offset:], eep) if names_rmap(data[offset : offset + 2]) else None
        if decoded and Fault.HEADER_CRC not in decoded.faults:
            return offset, decoded
    return None


def echoes_transaction(data: bytes, command: Command, implicit_bytes: int = 0) -> bool:
    """Whether the command's id stands where its reply would have it, behind all or part of the reply path."""
    first = _REPLY_TRANSACTION_AT
    return (
        command.transaction.to_bytes(2) in data[first : first + implicit_bytes + len(command.reply_path) + 2]
    )


def resembles_reply(data: bytes, command: Command) -> bool:
    """Whether a packet of any length and CRC is meant as the reply to this command, and not other traffic."""
    other = decode_command(data)
    if (
        other.command
        and other.command.packet_type == COMMAND_TYPE
        and {Fault.PROTOCOL, Fault.HEADER_CRC}.isdisjoint(other.faults)
    ):
        return False
    due = encode_reply(Reply(command.initiator, command.instruction & ECHOED_BITS, 0, 0, command.transaction))
    initiator, instruction, transaction = (
        data[at] == due[at] for at in (slice(0, 1), slice(2, 3), slice(5, 7))
    )
    return (initiator or transaction) if names_rmap(data) else (initiator and instruction and transaction)
