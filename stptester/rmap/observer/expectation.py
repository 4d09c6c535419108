"""What a command's bits and the bench file say that the target owes for it."""

from dataclasses import dataclass, field

from stptester.rmap.settings import Bench, Characteristics
from stptester.rmap.wire.codec import (
    DecodedCommand,
    Fault,
    decode_command,
    decode_reply,
    instruction_in,
    without_extended_id,
)
from stptester.rmap.wire.packet import (
    COMMAND_TYPE,
    REPLY_TYPE,
    RMW_LENGTHS,
    Command,
    Operation,
    Status,
    operation_of,
)

#: The smallest limits that real targets are known to have. Past them, an unstated limit is no defect.
SMALLEST_VERIFY_BUFFER = 4
SMALLEST_LENGTH_LIMIT = 128

#: For a command that the target does not take, for a reason that has no status of its own (5.x.3.5.4a).
_REJECTIONS = frozenset({Status.NOT_AUTHORISED, Status.GENERAL_ERROR})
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
    #: Of a packet that is dropped, the atoms that tell what it would have been.
    likeness: tuple[str, ...] = ()

    @property
    def correct(self) -> bool:
        return not (self.dropped or self.errors)

    @property
    def may_store_despite_errors(self) -> bool:
        """Of all faulty commands, only an unverified write with nothing wrong but its data may write."""
        is_write = self.command is not None and self.command.operation is Operation.WRITE
        return is_write and bool(self.errors) and self.errors.keys() <= DATA_ERROR_ATOMS

    @property
    def statuses(self) -> set[int]:
        """Those that are right, but for status 1."""
        return self.optional.union(*self.errors.values()) if self.errors else self.optional | {Status.SUCCESS}


def expect(data: bytes, eep: bool, bench: Bench) -> Expectation:
    decoded = decode_command(data, eep)
    command = decoded.command
    if dropped := _why_dropped(data, decoded):
        if plain := without_extended_id(data):
            command = decode_command(plain).command
        optional = _answers_to_dropped(dropped, command, bench)
        likeness = ("extended_id",) if plain else () if dropped == "foreign" else _likeness(data)
        return Expectation(command, dropped, optional=optional, likeness=likeness)
    assert command is not None
    expectation = _expect_of_header(command, bench)
    _note_data(expectation, command, decoded)
    return expectation


def _likeness(data: bytes) -> tuple[str, ...]:
    operation = operation_of(instruction_in(data) or 0)
    return (f"like_{operation.removeprefix('verified-')}",) if operation else ()


def _expect_of_header(command: Command, bench: Bench) -> Expectation:
    expectation = Expectation(command)
    _note_addressing(expectation, command, bench)
    if command.operation is not None:
        _note_length(expectation, command, bench.rmap)
        _note_memory(expectation, command, bench.rmap)
    return expectation


def _answers_to_dropped(dropped: str, command: Command | None, bench: Bench) -> set[int]:
    """The statuses that the target may send in place of silence."""
    if command is None or not command.wants_reply:
        return set()
    if dropped == "reserved_type":
        return {Status.UNUSED_TYPE_OR_CODE, Status.GENERAL_ERROR}
    if dropped == "header_eep" and command.operation is Operation.RMW:
        # Silence is only recommended here (5.5.3.4.3b), and 5.5.3.4.14a asks for status 7.
        others = _expect_of_header(command, bench).statuses - {Status.SUCCESS}
        return others | {Status.EEP, Status.GENERAL_ERROR}
    return set()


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
        if length > max(RMW_LENGTHS):
            optional.add(Status.VERIFY_BUFFER_OVERRUN)
    elif operation is Operation.VERIFIED_WRITE and length > (declared.verify_buffer or length):
        errors["overrun"] = frozenset({Status.VERIFY_BUFFER_OVERRUN})
    if not length:
        optional.add(Status.NOT_AUTHORISED)
    if not _within_limits(command, declared):
        refusals = {Status.NOT_AUTHORISED}
        if _may_overrun(command, declared):
            refusals.add(Status.VERIFY_BUFFER_OVERRUN)
        if errors or not length:
            optional |= refusals | _REJECTIONS
        else:
            errors["over_limit"] = frozenset(refusals)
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


def _may_overrun(command: Command, declared: Characteristics) -> bool:
    """Whether a buffer of unstated size may be the reason for a limit: nothing longer is taken either."""
    if command.operation is Operation.RMW:
        return command.length > max(declared.rmw_lengths or (0,))
    if command.operation is not Operation.VERIFIED_WRITE or declared.verify_buffer:
        return False
    limits = declared.max_verified_write, max(declared.verified_lengths or (0,))
    return any(limit and command.length > limit for limit in limits)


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
    elif command.address == declared.failing and command.size:
        # Only for a write does the standard name the status (5.3.3.10c).
        is_write = command.operation in (Operation.WRITE, Operation.VERIFIED_WRITE)
        expectation.errors["failing"] = frozenset({Status.GENERAL_ERROR}) if is_write else _REJECTIONS
    elif not (declared.scratch and declared.scratch.holds(command.address, command.size, unit)):
        expectation.optional |= _REJECTIONS
    if not is_aligned(command, declared):
        expectation.optional |= _REJECTIONS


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
