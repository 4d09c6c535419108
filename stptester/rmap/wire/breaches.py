"""Which requirements of ECSS-E-ST-50-52C a packet breaks, by its own bytes alone."""

from collections.abc import Iterator

from stptester.rmap.wire.codec import (
    DecodedCommand,
    DecodedReply,
    Fault,
    crc,
    instruction_in,
    reply_header_size,
)
from stptester.rmap.wire.packet import (
    COMMAND_TYPE,
    REPLY_TYPE,
    RMW_LENGTHS,
    STATUS_WORDS,
    Operation,
    Status,
    operation_of,
)

#: Each has the clause for a write, a read and an RMW.
_OF_A_COMMAND = {
    Fault.SHORT_HEADER: ("5.3.1.1a", "5.4.1.1a", "5.5.1.1a"),
    Fault.HEADER_CRC: ("5.3.1.13a", "5.4.1.13a", "5.5.1.13a"),
    Fault.HEADER_EEP: ("5.3.1.16a", "5.4.1.14a", "5.5.1.17a"),
    Fault.PACKET_TYPE: ("5.3.1.5.2a", "5.4.1.5.2a", "5.5.1.5.2a"),
    Fault.EARLY_EOP: ("5.3.1.12a", "", "5.5.1.12b"),
    Fault.DATA_CRC: ("5.3.1.15a", "", "5.5.1.16a"),
    Fault.TOO_MUCH: ("5.3.1.12a", "5.4.1.1a", "5.5.1.12b"),
    Fault.EEP: ("5.3.1.16a", "5.4.1.14a", "5.5.1.17a"),
}
_OF_A_REPLY = {
    Fault.SHORT_HEADER: ("5.3.2.1a", "5.4.2.2a", "5.5.2.2a"),
    Fault.PROTOCOL: ("5.3.2.4a", "5.4.2.5a", "5.5.2.5a"),
    Fault.HEADER_CRC: ("5.3.2.9a", "5.4.2.11a", "5.5.2.11a"),
    Fault.PACKET_TYPE: ("5.3.2.5b", "5.4.2.6b", "5.5.2.6b"),
    Fault.RESERVED: ("", "5.4.2.2a", "5.5.2.2a"),
    Fault.EARLY_EOP: ("", "5.4.2.13a", "5.5.2.13a"),
    Fault.DATA_CRC: ("", "5.4.2.13a", "5.5.2.13a"),
    Fault.TOO_MUCH: ("5.3.2.1a", "5.4.2.2a", "5.5.2.2a"),
    Fault.EEP: ("5.3.2.10a", "5.4.2.14a", "5.5.2.14a"),
}
_COLUMN = {Operation.WRITE: 0, Operation.VERIFIED_WRITE: 0, Operation.READ: 1, Operation.RMW: 2, None: 1}


def command_breaches(decoded: DecodedCommand, raw: bytes) -> Iterator[str]:
    """A packet of another protocol breaks none. In a damaged header, no field can be believed."""
    instruction, command = instruction_in(raw), decoded.command
    if instruction is None or Fault.PROTOCOL in decoded.faults:
        return
    column = _COLUMN[operation_of(instruction)]
    if command is None and instruction >> 6 == REPLY_TYPE:
        yield _OF_A_REPLY[Fault.SHORT_HEADER][column]
        return
    if command and Fault.HEADER_CRC not in decoded.faults:
        if command.packet_type != COMMAND_TYPE:
            yield _OF_A_COMMAND[Fault.PACKET_TYPE][column]
        if command.operation is None:
            yield "5.1.4.3b"
        if command.operation is Operation.RMW and command.length not in RMW_LENGTHS:
            yield "5.5.1.12d"
    yield from (_OF_A_COMMAND[fault][column] for fault in decoded.faults)


def reply_breaches(decoded: DecodedReply, raw: bytes) -> Iterator[str]:
    reply, faults = decoded.reply, decoded.faults
    operation, body = operation_of(reply.instruction), raw[reply_header_size(reply.instruction) :]
    if Fault.HEADER_CRC in faults:
        yield _OF_A_REPLY[Fault.HEADER_CRC][_COLUMN[operation]]
        return
    # Data may break off, if an EEP or the CRC of what came ends it (5.4.2.12b, 5.4.3.10c, 5.5.3.11c).
    breaks_off = Fault.EARLY_EOP in faults and (Fault.EEP in faults or (body and not crc(body)))
    excused = (Fault.EARLY_EOP, Fault.EEP) if breaks_off else ()
    yield from (_OF_A_REPLY[fault][_COLUMN[operation]] for fault in faults if fault not in excused)
    if operation is Operation.RMW and 2 * reply.length not in RMW_LENGTHS:
        yield "5.5.2.10c"
    elif (
        operation is Operation.RMW and reply.status > Status.GENERAL_ERROR and reply.length and len(body) == 1
    ):
        yield "5.5.2.10b"
    if reply.status not in STATUS_WORDS:
        yield "5.6.1a"
