"""Commands and replies in words, and field by field."""

from typing import NamedTuple

from stptester.rmap.wire.codec import (
    DecodedCommand,
    DecodedReply,
    Fault,
    decode_command,
    decode_reply,
    find_reply,
    instruction_in,
    names_rmap,
)
from stptester.rmap.wire.packet import (
    COMMAND_TYPE,
    MAX_REPLY_ADDRESS_BYTES,
    REPLY_TYPE,
    RMW_LENGTHS,
    Operation,
    is_path,
    operation_of,
    status_text,
)
from stptester.text import count_bytes

#: Where a header may begin, behind a path.
OFFSETS = range(MAX_REPLY_ADDRESS_BYTES + 1)

_NAMES = {Operation.VERIFIED_WRITE: "verified write", Operation.RMW: "RMW"}


class Reading(NamedTuple):
    """What a packet is, to somebody who does not know which way it went."""

    what: str
    problems: list[str]
    fields: list[tuple[str, int]]
    path: bytes = b""
    data: bytes = b""
    is_reply: bool = False

    def __str__(self) -> str:
        path = [f"after the path {self.path.hex(' ')}"] if self.path else []
        return ", ".join([self.what, *path, *self.problems])


def format_address(address: int) -> str:
    return f"0x{address:08X}"


def operation_name(instruction: int) -> str:
    operation = operation_of(instruction)
    return "invalid command code" if operation is None else _NAMES.get(operation, operation)


def read_packet(data: bytes, eep: bool) -> Reading:
    """A header with a right CRC decides, at the start or behind a path; failing that, the packet type."""
    for offset in OFFSETS:
        if not names_rmap(data[offset : offset + 2]):
            continue
        reading = _with_right_header(data, eep, offset)
        # Inside another protocol's packet, bytes can make a right header by chance.
        if reading and (is_path(data[:offset]) or not reading.problems):
            return reading._replace(path=data[:offset])
    instruction, reply = instruction_in(data), decode_reply(data, eep)
    if reply and names_rmap(data) and (instruction or 0) >> 6 == REPLY_TYPE:
        return _reply(reply)
    return _command(decode_command(data, eep), len(data), eep)


def _with_right_header(data: bytes, eep: bool, offset: int) -> Reading | None:
    found = find_reply(data, eep, range(offset, offset + 1))
    if found and Fault.PACKET_TYPE not in found[1].faults:
        return _reply(found[1])
    decoded = decode_command(data[offset:], eep)
    if decoded.command and Fault.HEADER_CRC not in decoded.faults:
        return _command(decoded, len(data))
    return _reply(found[1]) if found else None


def _command(decoded: DecodedCommand, size: int, eep: bool = False) -> Reading:
    command, problems = decoded.command, [fault.value for fault in decoded.faults]
    if command is None or Fault.PROTOCOL in decoded.faults:
        return Reading(count_bytes(size), (problems if size else ["empty"]) + [Fault.EEP.value] * eep, [])
    place = f"{count_bytes(command.size)} at {format_address(command.address)}"
    words = [f"{operation_name(command.instruction)} of {place}"]
    if command.operation:
        words += ["one address"] * (not command.increments) + ["no reply asked"] * (not command.wants_reply)
    else:
        words, problems = ["command"], [f"invalid command code 0x{command.instruction:02X}", *problems]
    if command.reply_address:
        words.append(f"reply address {command.reply_address.hex(' ')}")
    if command.packet_type != COMMAND_TYPE:
        problems.insert(0, f"packet type {command.packet_type:02b}")
    if command.operation is Operation.RMW and command.length not in RMW_LENGTHS:
        problems.append(f"RMW length {command.length}")
    names = "target", "protocol", "instruction", "key", "initiator", "transaction", "address", "length"
    fields = [(name, getattr(command, name)) for name in names]
    return Reading(", ".join([*words, f"id {command.transaction}"]), problems, fields, data=command.data)


def _reply(decoded: DecodedReply) -> Reading:
    reply = decoded.reply
    words = [f"reply to {operation_name(reply.instruction)}", f"status {status_text(reply.status)}"]
    names = ["initiator", "protocol", "instruction", "status", "target", "transaction"]
    if reply.carries_data:
        words.append(count_bytes(len(reply.data)))
        names += ["reserved", "length"]
    fields = [(name, getattr(reply, name)) for name in names]
    problems = [fault.value for fault in decoded.faults]
    return Reading(", ".join([*words, f"id {reply.transaction}"]), problems, fields, b"", reply.data, True)
