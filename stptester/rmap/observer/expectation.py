"""What a command's bits and the bench file say that the target owes for it."""

from dataclasses import dataclass, field

from stptester.rmap.settings import Bench, Characteristics
from stptester.rmap.wire.codec import DecodedCommand, Fault, decode_command, decode_reply, instruction_in
from stptester.rmap.wire.packet import COMMAND_TYPE, REPLY_TYPE, RMW_LENGTHS, Command, Operation, Status

#: The smallest limits that real targets are known to have. Past them, an unstated limit is no defect.
SMALLEST_VERIFY_BUFFER = 4
SMALLEST_LENGTH_LIMIT = 128

_ANY_REFUSAL = frozenset(range(1, 256))
_DROPPED = {
    Fault.PROTOCOL: "foreign",
    Fault.SHORT_HEADER: "short_header",
    Fault.HEADER_CRC: "header_crc",
    Fault.HEADER_EEP: "header_eep",
}
_DATA_ERRORS = {
    Fault.EARLY_EOP: ("early_eop", Status.EARLY_EOP),
    Fault.DATA_CRC: ("data_crc", Status.INVALID_DATA_CRC),
    Fault.TOO_MUCH: ("too_much", Status.TOO_MUCH_DATA),
    Fault.EEP: ("eep", Status.EEP),
}
DATA_ERROR_ATOMS = frozenset(atom for atom, _ in _DATA_ERRORS.values())


@dataclass
class Expectation:
    #: None if the header is not whole.
    command: Command | None
    #: The atom of a packet that is no command to a target; empty for a command.
    dropped: str = ""
    #: The errors that are surely present, by their atoms, each with the statuses that report it.
    errors: dict[str, frozenset[int]] = field(default_factory=dict)
    #: The statuses with which the target is free to refuse the command besides.
    optional: set[int] = field(default_factory=set)
    #: Whether the command may be for another node, or for another part of this one.
    may_be_ignored: bool = False
    #: Whether a refusal would show a limit that the bench file does not state.
    may_pass_a_limit: bool = False
    #: Whether the data and its CRC came whole and right.
    data_is_good: bool = True

    @property
    def correct(self) -> bool:
        return not (self.dropped or self.errors)

    @property
    def statuses(self) -> set[int]:
        """Those that are right, but for status 1."""
        return self.optional.union(*self.errors.values()) if self.errors else self.optional | {Status.SUCCESS}


def expect(data: bytes, eep: bool, bench: Bench) -> Expectation:
    decoded = decode_command(data, eep)
    command = decoded.command
    if dropped := _why_dropped(data, decoded):
        return Expectation(command, dropped)
    assert command is not None
    expectation = Expectation(command)
    _note_addressing(expectation, command, bench)
    if command.operation is not None:
        _note_length(expectation, command, bench.rmap)
        _note_memory(expectation, command, bench.rmap)
    _note_data(expectation, command, decoded)
    return expectation


def _why_dropped(data: bytes, decoded: DecodedCommand) -> str:
    reply = decode_reply(data) if (instruction_in(data) or 0) >> 6 == REPLY_TYPE else None
    if reply and {Fault.PROTOCOL, Fault.HEADER_CRC, Fault.PACKET_TYPE}.isdisjoint(reply.faults):
        return "stray_reply"
    for fault, atom in _DROPPED.items():
        if fault in decoded.faults:
            return atom
    if decoded.command is None or decoded.command.packet_type == COMMAND_TYPE:
        return ""
    return "stray_reply" if decoded.command.packet_type == REPLY_TYPE else "reserved_type"


def _note_addressing(expectation: Expectation, command: Command, bench: Bench) -> None:
    """A target may take several keys and addresses, so only the bench's wrong ones are surely wrong."""
    errors, declared = expectation.errors, bench.rmap
    if command.target == declared.wrong_address:
        errors["wrong_address"] = frozenset({Status.INVALID_LOGICAL_ADDRESS})
    elif command.target != bench.device.address:
        expectation.optional.add(Status.INVALID_LOGICAL_ADDRESS)
        expectation.may_be_ignored = True
    if command.key == declared.wrong_key:
        errors["wrong_key"] = frozenset({Status.INVALID_KEY})
    elif command.key != declared.key:
        expectation.optional.add(Status.INVALID_KEY)
    lacking = command.operation not in declared.commands or not (
        command.increments or "single-address" in declared.commands
    )
    if command.operation is None:
        errors["invalid_code"] = frozenset({Status.UNUSED_TYPE_OR_CODE})
    elif lacking:
        errors["unsupported"] = frozenset({Status.NOT_AUTHORISED})


def _note_length(expectation: Expectation, command: Command, declared: Characteristics) -> None:
    errors, optional = expectation.errors, expectation.optional
    operation, length = command.operation, command.length
    if operation is Operation.RMW and length not in RMW_LENGTHS:
        errors["rmw_length"] = frozenset({Status.RMW_DATA_LENGTH})
    elif operation is Operation.VERIFIED_WRITE and length > (declared.verify_buffer or length):
        errors["overrun"] = frozenset({Status.VERIFY_BUFFER_OVERRUN})
    if not length:
        optional.add(Status.NOT_AUTHORISED)
    if not _within_limits(command, declared):
        if errors or not length:
            optional |= _ANY_REFUSAL
        else:
            errors["over_limit"] = _ANY_REFUSAL
    elif status := _status_of_unstated_limit(command, declared):
        optional.add(status)
        expectation.may_pass_a_limit = True


def _within_limits(command: Command, declared: Characteristics) -> bool:
    match command.operation:
        case Operation.READ:
            return command.length <= (declared.max_read or command.length)
        case Operation.WRITE:
            return command.length <= (declared.max_write or command.length)
        case Operation.RMW:
            return declared.rmw_lengths is None or command.length in declared.rmw_lengths
    listed = declared.verified_lengths is None or command.length in declared.verified_lengths
    return listed and command.length <= (declared.max_verified_write or command.length)


def _status_of_unstated_limit(command: Command, declared: Characteristics) -> int:
    if command.operation is Operation.VERIFIED_WRITE:
        unstated = not declared.limits_verified_writes
        return Status.VERIFY_BUFFER_OVERRUN if unstated and command.length > SMALLEST_VERIFY_BUFFER else 0
    limit = declared.max_read if command.operation is Operation.READ else declared.max_write
    return Status.NOT_AUTHORISED if limit is None and command.length > SMALLEST_LENGTH_LIMIT else 0


def _note_memory(expectation: Expectation, command: Command, declared: Characteristics) -> None:
    unit = declared.address_unit
    if command.address == declared.forbidden:
        expectation.errors["forbidden"] = frozenset({Status.NOT_AUTHORISED})
    elif not (declared.scratch and declared.scratch.holds(command.address, command.size, unit)):
        expectation.optional |= {Status.NOT_AUTHORISED, Status.GENERAL_ERROR}
    if not is_aligned(command, declared):
        expectation.optional |= _ANY_REFUSAL


def is_aligned(command: Command, declared: Characteristics) -> bool:
    at = command.address * declared.address_unit
    # Targets that take a few lengths of verified write want each at a multiple of itself.
    fussy = (
        command.operation is Operation.VERIFIED_WRITE
        and declared.verified_lengths
        and command.size in (2, 4, 8)
    )
    return not (at % declared.word or command.size % declared.alignment or (fussy and at % command.size))


def _note_data(expectation: Expectation, command: Command, decoded: DecodedCommand) -> None:
    for fault in decoded.faults:
        atom, status = _DATA_ERRORS[fault]
        if fault is Fault.TOO_MUCH and command.operation is Operation.READ:
            atom = "read_extra"
        expectation.errors[atom] = frozenset({status})
    whole = not command.carries_data or decoded.body_size > command.length
    expectation.data_is_good = whole and Fault.DATA_CRC not in decoded.faults
