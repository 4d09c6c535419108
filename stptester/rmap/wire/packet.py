"""Commands and replies apart from their bytes."""

from enum import IntEnum, StrEnum
from functools import cache

from msgspec import Struct

PROTOCOL_ID = 1
DEFAULT_ADDRESS = 0xFE
FIRST_LOGICAL_ADDRESS = 0x20
MAX_REPLY_ADDRESS_BYTES = 12
#: How long a path of the target's own may be before the longest reply address. The standard sets no limit.
MAX_IMPLICIT_BYTES = 4
MAX_LENGTH = (1 << 24) - 1
#: The extended address and the address together.
ADDRESS_BITS = 40
#: The length field of a read-modify-write counts its data and its mask.
RMW_LENGTHS = (0, 2, 4, 6, 8)

REPLY_TYPE, COMMAND_TYPE = 0b00, 0b01
#: The bits of the instruction byte below its packet type.
WRITE, VERIFY, REPLY, INCREMENT, REPLY_ADDRESS_WORDS = 0x20, 0x10, 0x08, 0x04, 0x03
ECHOED_BITS = 0x3F
COMMAND_CODE = WRITE | VERIFY | REPLY | INCREMENT
INVALID_CODES = (VERIFY | REPLY, 0, INCREMENT, VERIFY, VERIFY | INCREMENT)


class Operation(StrEnum):
    READ = "read"
    WRITE = "write"
    VERIFIED_WRITE = "verified-write"
    RMW = "rmw"


_CODE_OF = {
    Operation.READ: REPLY,
    Operation.WRITE: WRITE,
    Operation.VERIFIED_WRITE: WRITE | VERIFY,
    Operation.RMW: VERIFY | REPLY | INCREMENT,
}


class Status(IntEnum):
    SUCCESS = 0
    GENERAL_ERROR = 1
    UNUSED_TYPE_OR_CODE = 2
    INVALID_KEY = 3
    INVALID_DATA_CRC = 4
    EARLY_EOP = 5
    TOO_MUCH_DATA = 6
    EEP = 7
    VERIFY_BUFFER_OVERRUN = 9
    NOT_AUTHORISED = 10
    RMW_DATA_LENGTH = 11
    INVALID_LOGICAL_ADDRESS = 12


STATUS_WORDS: dict[int, str] = {
    Status.SUCCESS: "success",
    Status.GENERAL_ERROR: "general error",
    Status.UNUSED_TYPE_OR_CODE: "unused packet type or command code",
    Status.INVALID_KEY: "invalid key",
    Status.INVALID_DATA_CRC: "invalid data CRC",
    Status.EARLY_EOP: "early EOP",
    Status.TOO_MUCH_DATA: "too much data",
    Status.EEP: "EEP",
    Status.VERIFY_BUFFER_OVERRUN: "verify buffer overrun",
    Status.NOT_AUTHORISED: "not implemented or not authorised",
    Status.RMW_DATA_LENGTH: "RMW data length",
    Status.INVALID_LOGICAL_ADDRESS: "invalid target logical address",
}


def status_text(status: int) -> str:
    return f"{status} ({STATUS_WORDS.get(status, 'reserved')})"


def instruction_for(operation: Operation, *, increment: bool = True, reply: bool = True) -> int:
    """With no reply address. A read and an RMW always ask for a reply."""
    return COMMAND_TYPE << 6 | _CODE_OF[operation] | (INCREMENT if increment else 0) | (REPLY if reply else 0)


def is_path(data: bytes) -> bool:
    """Whether these bytes are all path addresses. A packet of any protocol begins with a logical address."""
    return all(byte < FIRST_LOGICAL_ADDRESS for byte in data)


@cache
def operation_of(instruction: int) -> Operation | None:
    """None for an invalid command code."""
    if instruction & WRITE:
        return Operation.VERIFIED_WRITE if instruction & VERIFY else Operation.WRITE
    if instruction & COMMAND_CODE in INVALID_CODES:
        return None
    return Operation.RMW if instruction & VERIFY else Operation.READ


def carries_data(instruction: int) -> bool:
    """Whether a command has a data field."""
    return operation_of(instruction) not in (Operation.READ, None)


class Command(Struct, frozen=True):
    target: int
    instruction: int
    key: int
    #: The whole field, with its leading zeros.
    reply_address: bytes
    initiator: int
    transaction: int
    address: int
    length: int
    #: Of an RMW, the data and then the mask.
    data: bytes = b""
    protocol: int = PROTOCOL_ID

    @property
    def packet_type(self) -> int:
        return self.instruction >> 6

    @property
    def operation(self) -> Operation | None:
        return operation_of(self.instruction)

    @property
    def wants_reply(self) -> bool:
        return bool(self.instruction & REPLY)

    @property
    def increments(self) -> bool:
        return bool(self.instruction & INCREMENT)

    @property
    def carries_data(self) -> bool:
        return carries_data(self.instruction)

    @property
    def size(self) -> int:
        """How many bytes it moves to or from memory."""
        return self.length // 2 if self.operation is Operation.RMW else self.length

    @property
    def reply_path(self) -> bytes:
        """Leading zeros are padding, but a field of nothing else stands for one zero."""
        return self.reply_address.lstrip(b"\0") or self.reply_address[:1]


class Reply(Struct, frozen=True):
    initiator: int
    instruction: int
    status: int
    target: int
    transaction: int
    #: This and the next two are absent from the reply to a write.
    reserved: int = 0
    length: int = 0
    data: bytes = b""
    protocol: int = PROTOCOL_ID

    @property
    def carries_data(self) -> bool:
        return not self.instruction & WRITE
