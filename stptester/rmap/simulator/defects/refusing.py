"""Defects in the checks of a header's fields."""

from typing import ClassVar

from msgspec.structs import replace

from spwlink import Packet
from stptester.rmap.simulator.device import Firmware, defect
from stptester.rmap.wire.codec import DecodedCommand
from stptester.rmap.wire.packet import VERIFY, Command, Operation, Reply, Status


class Misnaming(Firmware):
    """Answers with the second status in place of the first."""

    statuses: tuple[Status, Status]

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        return super().reply_for(command, self.statuses[1] if status == self.statuses[0] else status, data)


@defect("invalid-code-reads", "command-code")
class InvalidCodeReads(Firmware):
    """Takes the code 0x58 for a read."""

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        decoded = super().decode(data, eep)
        command = decoded.command
        if command is None or command.operation or not command.wants_reply:
            return decoded
        return decoded._replace(command=replace(command, instruction=command.instruction & ~VERIFY))


@defect("answers-invalid-codes", "command-code", subtle=True)
class AnswersInvalidCodes(Firmware):
    """Answers the invalid codes that lack the reply bit."""

    def replies_to(self, command: Command, status: int) -> bool:
        return command.wants_reply or command.operation is None


@defect("any-key", "key")
class AnyKey(Firmware):
    """Takes any key."""

    def accepts_key(self, key: int) -> bool:
        return True


@defect("reads-unchecked", "key", "logical-address", subtle=True)
class ReadsUnchecked(Firmware):
    """As the SimuCam core: a read with a wrong key or logical address succeeds."""

    def refusal(self, command: Command) -> int:
        checked = replace(command, key=self.declared.key, target=self.address)
        return super().refusal(checked if command.operation is Operation.READ else command)


@defect("refuses-and-writes", "key", subtle=True)
class RefusesAndWrites(Firmware):
    """Refuses a write with a wrong key, and stores it."""

    def refusal(self, command: Command) -> int:
        status = super().refusal(command)
        if status == Status.INVALID_KEY and command.operation is Operation.WRITE:
            self.store(command, command.data)
        return status


@defect("refusal-leaks", "refusal-data", subtle=True)
class RefusalLeaks(Firmware):
    """Refuses a read with a wrong key, and sends the data."""

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        leaks = status == Status.INVALID_KEY and command.operation is Operation.READ
        return super().answer(command, status, self.load(command) if leaks else data)


@defect("stale-rmw-refusals", "refusal-data", subtle=True)
class StaleRmwRefusals(Firmware):
    """The refusal of an RMW carries 4 bytes that were left in a buffer."""

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        stale = status and command.operation is Operation.RMW
        return super().answer(command, status, b"\xde\xad\xbe\xef" if stale else data)


@defect("any-address", "logical-address")
class AnyAddress(Firmware):
    """Takes any logical address."""

    def is_own(self, logical_address: int) -> bool:
        return True


@defect("no-authorisation", "authorise")
class NoAuthorisation(Firmware):
    """Answers a command outside its memory with success."""

    def authorises(self, command: Command) -> bool:
        return True


@defect(
    "refuses-in-silence",
    "command-code",
    "key",
    "logical-address",
    "authorise",
    "unsupported",
    "verify-buffer",
    "data-crc",
    "early-eop",
    "too-much",
    "eep",
    "read-extra",
    "rmw-length",
    "memory-failure",
)
class RefusesInSilence(Firmware):
    """As spw_rmap: cannot return a status, and is silent instead."""

    def replies_to(self, command: Command, status: int) -> bool:
        return command.wants_reply and not status


@defect("ignores-its-limits", "unsupported")
class IgnoresItsLimits(Firmware):
    """Executes the commands that its bench file leaves out."""

    rmap: ClassVar = {"commands": ("read", "write", "verified-write")}

    def implements(self, command: Command) -> bool:
        return True


@defect("executes-undeclared", "unsupported")
class ExecutesUndeclared(Firmware):
    """Executes an RMW, although its maker says that it has none."""

    rmap: ClassVar = {"commands": ("read", "write", "verified-write", "single-address")}

    def implements(self, command: Command) -> bool:
        return command.operation is Operation.RMW or super().implements(command)


@defect("refuses-odd-reads", "read", subtle=True)
class RefusesOddReads(Firmware):
    """Refuses a read of 3 bytes, although its words are single bytes."""

    def implements(self, command: Command) -> bool:
        return super().implements(command) and (command.operation, command.length) != (Operation.READ, 3)


@defect("reserved-limit-status", "unsupported", subtle=True)
class ReservedLimitStatus(Firmware):
    """Refuses a length beyond its limit with the reserved status 8."""

    def refusal(self, command: Command) -> int:
        status = super().refusal(command)
        return 8 if status == Status.NOT_AUTHORISED and not self.implements(command) else status


@defect("short-rmw-as-invalid", "unsupported", "zero-length", subtle=True)
class ShortRmwAsInvalid(Firmware):
    """As the SpW-10X: takes RMWs of length 8 only, and answers the other valid lengths with 11."""

    rmap: ClassVar = {"rmw_lengths": (8,)}

    def refusal(self, command: Command) -> int:
        status = super().refusal(command)
        lacking = command.operation is Operation.RMW and not self.implements(command)
        return Status.RMW_DATA_LENGTH if lacking and status == Status.NOT_AUTHORISED else status


@defect("silent-single-overruns", "verify-buffer", subtle=True)
class SilentSingleOverruns(Firmware):
    """Takes a verified write of any length, if it has no reply and no increment."""

    def overruns(self, command: Command) -> bool:
        return (command.wants_reply or command.increments) and super().overruns(command)


@defect("no-verify-buffer", "verify-buffer")
class NoVerifyBuffer(Firmware):
    """Takes a verified write of any length."""

    def overruns(self, command: Command) -> bool:
        return False


@defect("overrun-unauthorised", "verify-buffer", subtle=True)
class OverrunUnauthorised(Misnaming):
    """Answers an overrun with 10."""

    statuses = Status.VERIFY_BUFFER_OVERRUN, Status.NOT_AUTHORISED


@defect("rmw-length-unauthorised", "rmw-length", subtle=True)
class RmwLengthUnauthorised(Misnaming):
    """Answers a wrong RMW length with 10."""

    statuses = Status.RMW_DATA_LENGTH, Status.NOT_AUTHORISED


@defect("long-rmw", "rmw-length", subtle=True)
class LongRmw(Firmware):
    """Takes an RMW of any even length."""

    def header_errors(self, command: Command) -> list[Status]:
        errors = super().header_errors(command)
        return errors if command.length % 2 else [each for each in errors if each != Status.RMW_DATA_LENGTH]


@defect("statuses-add-up", "several-errors", subtle=True)
class StatusesAddUp(Firmware):
    """Answers a wrong key and logical address together with the sum of their statuses."""

    def refusal(self, command: Command) -> int:
        errors = self.header_errors(command)
        both = {Status.INVALID_KEY, Status.INVALID_LOGICAL_ADDRESS}
        return sum(both) if both.issubset(errors) else super().refusal(command)
