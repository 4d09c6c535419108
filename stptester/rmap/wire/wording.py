"""Commands and replies in words, and field by field."""

from functools import lru_cache
from typing import Any, NamedTuple

from stptester.rmap.wire.breaches import command_breaches, reply_breaches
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
from stptester.rmap.wire.definition import COMMAND_STRUCT, REPLY_STRUCT
from stptester.rmap.wire.packet import (
    COMMAND_TYPE,
    MAX_IMPLICIT_BYTES,
    MAX_REPLY_ADDRESS_BYTES,
    REPLY_TYPE,
    RMW_LENGTHS,
    Command,
    Operation,
    Reply,
    is_path,
    operation_of,
    status_text,
)
from stptester.text import count_bytes, plural

#: Where a header may begin, behind a path.
OFFSETS = range(MAX_IMPLICIT_BYTES + MAX_REPLY_ADDRESS_BYTES + 1)

_NAMES = {Operation.VERIFIED_WRITE: "verified write", Operation.RMW: "RMW"}


class Reading(NamedTuple):
    """What a packet is, to somebody who does not know which way it went."""

    #: None if it has no whole RMAP header.
    packet: Command | Reply | None
    problems: list[str]
    #: All that follows the path.
    raw: bytes
    path: bytes = b""
    #: The requirements of the standard that it breaks.
    clauses: tuple[str, ...] = ()

    @property
    def is_reply(self) -> bool:
        return isinstance(self.packet, Reply)

    def parse(self) -> tuple[dict[str, Any], bytes]:
        """The header's values and the data: by Construct, for what people read."""
        return _parse(self.raw, self.is_reply) if self.packet else ({}, b"")

    def fields(self) -> list[tuple[str, int]]:
        return [(name, value) for name, value in self.parse()[0].items() if isinstance(value, int)]

    def with_clauses(self, *further_words: str) -> str:
        breaks = [f"breaks {plural('clause', len(self.clauses))} {' and '.join(self.clauses)}"]
        return ", ".join([str(self), *further_words, *(breaks if self.clauses else ())])

    def __str__(self) -> str:
        header, data = self.parse()
        if not header:
            words = [count_bytes(len(self.raw))]
        else:
            words = (
                _reply_words(Reply(**header, data=data))
                if self.is_reply
                else _command_words(Command(**header))
            )
        if self.path:
            words.append(f"after the path {self.path.hex(' ')}")
        return ", ".join(words + self.problems)


# A timeline asks for a packet's words, and then for its fields.
@lru_cache(maxsize=4)
def _parse(raw: bytes, is_reply: bool) -> tuple[dict[str, Any], bytes]:
    packet = (REPLY_STRUCT if is_reply else COMMAND_STRUCT).parse(raw)
    header = {
        name: value for name, value in packet.header.value.items() if name != "_io" and value is not None
    }
    return header, packet.data or b""


def format_address(address: int) -> str:
    return f"0x{address:08X}"


def operation_name(instruction: int) -> str:
    operation = operation_of(instruction)
    return "invalid command code" if operation is None else _NAMES.get(operation, operation)


def read_packet(data: bytes, eep: bool) -> Reading:
    """A header with a right CRC decides, at the start or behind a path; failing that, the packet type."""
    faulty = None
    for offset in OFFSETS:
        if not names_rmap(data[offset : offset + 2]) or (faulty and not is_path(data[:offset])):
            continue
        reading = _with_right_header(data[offset:], eep)
        if reading and not reading.problems:
            return reading._replace(path=data[:offset])
        # A path such as 01 01, or another protocol's bytes, can begin a right header by chance.
        if reading and not faulty and is_path(data[:offset]):
            faulty = reading._replace(path=data[:offset])
    if faulty:
        return faulty
    instruction, reply = instruction_in(data), decode_reply(data, eep)
    if reply and names_rmap(data) and (instruction or 0) >> 6 == REPLY_TYPE:
        return _reply(reply, data)
    return _command(decode_command(data, eep), data, eep)


def _with_right_header(data: bytes, eep: bool) -> Reading | None:
    found = find_reply(data, eep, range(1))
    if found and Fault.PACKET_TYPE not in found[1].faults:
        return _reply(found[1], data)
    decoded = decode_command(data, eep)
    if decoded.command and Fault.HEADER_CRC not in decoded.faults:
        return _command(decoded, data, eep)
    return _reply(found[1], data) if found else None


def _command(decoded: DecodedCommand, raw: bytes, eep: bool) -> Reading:
    command, problems = decoded.command, [fault.value for fault in decoded.faults]
    clauses = tuple(dict.fromkeys(command_breaches(decoded, raw)))
    if command is None or Fault.PROTOCOL in decoded.faults:
        problems = problems if raw else ["empty"]
        return Reading(None, [*problems, Fault.EEP.value] if eep else problems, raw, clauses=clauses)
    if command.operation is None:
        problems.insert(0, f"invalid command code 0x{command.instruction:02X}")
    if command.packet_type != COMMAND_TYPE:
        problems.insert(0, f"packet type {command.packet_type:02b}")
    if command.operation is Operation.RMW and command.length not in RMW_LENGTHS:
        problems.append(f"RMW length {command.length}")
    return Reading(command, problems, raw, clauses=clauses)


def _reply(decoded: DecodedReply, raw: bytes) -> Reading:
    clauses = tuple(dict.fromkeys(reply_breaches(decoded, raw)))
    return Reading(decoded.reply, [fault.value for fault in decoded.faults], raw, clauses=clauses)


def _command_words(command: Command) -> list[str]:
    words = ["command"]
    if command.operation:
        place = f"{count_bytes(command.size)} at {format_address(command.address)}"
        words = [f"{operation_name(command.instruction)} of {place}"]
        if not command.increments:
            words.append("one address")
        if not command.wants_reply:
            words.append("no reply requested")
    if command.reply_address:
        words.append(f"reply address {command.reply_address.hex(' ')}")
    return [*words, f"id {command.transaction}"]


def _reply_words(reply: Reply) -> list[str]:
    words = [f"reply to {operation_name(reply.instruction)}", f"status {status_text(reply.status)}"]
    if reply.carries_data:
        words.append(count_bytes(len(reply.data)))
    return [*words, f"id {reply.transaction}"]
