"""Hard defects of an RMAP target. Each is registered with its kind."""

from collections import Counter
from functools import cached_property

from msgspec.structs import replace

from spwlink import Item, Packet
from stptester.bench.defects import Catalogue
from stptester.rmap.simulator.device import Firmware, SimulatedTarget
from stptester.rmap.wire.codec import DecodedCommand, Fault, crc
from stptester.rmap.wire.packet import Command, Operation, Reply, Status
from stptester.text import SECOND


class Remembering(Firmware):
    """It knows the command before this one, and what became of it."""

    last: Command | None = None
    last_status = 0
    last_faults: tuple[Fault, ...] = ()
    #: Whether this command came before the last one's reply had left.
    is_queued = False
    #: How long the link was idle before this command.
    idle_ns = 0
    _status = 0

    @cached_property
    def counts(self) -> Counter[object]:
        """Of the packets so far: by operation, by fault and by status."""
        return Counter()

    def receive(self, data: bytes, eep: bool) -> list[Packet]:
        decoded, self._status = self.decode(data, eep), 0
        replies = super().receive(data, eep)
        self.counts.update([*decoded.faults, decoded.command and decoded.command.operation, self._status])
        self.last, self.last_status, self.last_faults = decoded.command, self._status, tuple(decoded.faults)
        self.is_queued = True
        return replies

    def replies_to(self, command: Command, status: int) -> bool:
        self._status = status
        return super().replies_to(command, status)

    def in_order(self, replies: list[Packet]) -> list[Packet]:
        self.is_queued = False
        return replies


class TimedTarget(SimulatedTarget):
    firmware: Remembering
    _last_ns = 0

    def receive(self, item: Item, now_ns: int) -> None:
        self.firmware.idle_ns, self._last_ns = now_ns - self._last_ns, now_ns
        super().receive(item, now_ns)


HARD = Catalogue[Remembering]()
hard = HARD.register


@hard("wrong-key-leaks", "endurance")
class WrongKeyLeaks(Remembering):
    """Each wrong key keeps one of 256 buffers. With none left, it refuses every write."""

    def refusal(self, command: Command) -> int:
        dry = self.counts[Status.INVALID_KEY] >= 256 and command.carries_data
        return super().refusal(command) or (Status.NOT_AUTHORISED if dry else 0)


@hard("header-errors-overflow", "endurance")
class HeaderErrorsOverflow(Remembering):
    """Its 10 bit count of wrong header CRCs carries into the key."""

    def accepts_key(self, key: int) -> bool:
        return key == self.declared.key ^ (self.counts[Fault.HEADER_CRC] >> 10) << 4


@hard("rmw-count-wraps", "endurance")
class RmwCountWraps(Remembering):
    """Every 1,024th RMW stores nothing."""

    def modify(self, command: Command) -> bytes:
        return self.load(command) if self.counts[Operation.RMW] % 1024 == 1023 else super().modify(command)


@hard("reply-count-wraps", "endurance")
class ReplyCountWraps(Remembering):
    """It sends no reply when its 16 bit count of them wraps."""

    replies = 0

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        self.replies += 1
        return super().answer(command, status, data) if self.replies % 65536 else []


@hard("errors-lock-out", "endurance")
class ErrorsLockOut(Remembering):
    """After 20 refusals in a row, it refuses the next command too."""

    in_a_row = 0

    def refusal(self, command: Command) -> int:
        locked, status = self.in_a_row >= 20, super().refusal(command)
        self.in_a_row = self.in_a_row + 1 if status else 0
        return status or (Status.NOT_AUTHORISED if locked else 0)


@hard("crc-not-cleared", "order")
class CrcNotCleared(Remembering):
    """After an early EOP, the data CRC of an RMW starts from the wrong value."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        stale = self.last_status == Status.EARLY_EOP and command.operation is Operation.RMW
        return super().data_status(decoded, command) or (Status.INVALID_DATA_CRC if stale else 0)


@hard("path-left-behind", "order")
class PathLeftBehind(Remembering):
    """The reply address of a write that wants no reply is used for the next reply."""

    def path_for(self, command: Command) -> bytes:
        left = self.last and not self.last.wants_reply and not self.last_faults and self.last.reply_path
        return left or super().path_for(command)


@hard("increment-stays-off", "order")
class IncrementStaysOff(Remembering):
    """A read straight after a refused single-address command does not increment."""

    def load(self, command: Command) -> bytes:
        stale = self.last and self.last_status and not self.last.increments
        is_read = command.operation is Operation.READ
        return super().load(
            replace(command, instruction=command.instruction & ~4) if stale and is_read else command
        )


@hard("verify-buffer-not-emptied", "order")
class VerifyBufferNotEmptied(Remembering):
    """A verified write straight after one with a wrong data CRC stores that one's first byte."""

    def store(self, command: Command, data: bytes) -> None:
        last = self.last if self.last_status == Status.INVALID_DATA_CRC else None
        if last and data and last.operation is command.operation is Operation.VERIFIED_WRITE:
            data = last.data[:1] + data[1:]
        super().store(command, data)


@hard("same-id-is-a-repeat", "order")
class SameIdIsARepeat(Remembering):
    """It takes a write with the id of the write before it for a repeat, and only acknowledges it."""

    def store(self, command: Command, data: bytes) -> None:
        if not (self.last and self.last.carries_data and self.last.transaction == command.transaction):
            super().store(command, data)


@hard("queued-keeps-initiator", "combination")
class QueuedKeepsInitiator(Remembering):
    """The reply to a queued command goes to the initiator of the one before it."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, initiator=self.last.initiator) if self.is_queued and self.last else reply


@hard("queued-behind-a-fault", "combination")
class QueuedBehindAFault(Remembering):
    """A command that is queued behind a refused one gets that one's status."""

    def refusal(self, command: Command) -> int:
        return super().refusal(command) or (self.last_status if self.is_queued else 0)


@hard("long-path-long-read", "combination")
class LongPathLongRead(Remembering):
    """A reply address of over 8 bytes leaves room for only 256 bytes of data."""

    def load(self, command: Command) -> bytes:
        data = super().load(command)
        return data[:256].ljust(len(data), b"\0") if len(command.reply_address) > 8 else data


@hard("silent-verify-unchecked", "combination")
class SilentVerifyUnchecked(Remembering):
    """A single-address verified write that wants no reply is stored whatever its data CRC."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        unchecked = not (command.wants_reply or command.increments) and status == Status.INVALID_DATA_CRC
        return 0 if unchecked else status


@hard("wakes-slowly", "race")
class WakesSlowly(Remembering):
    """The first read after 5 s of silence returns zeros."""

    def load(self, command: Command) -> bytes:
        return bytes(command.size) if self.idle_ns > 5 * SECOND else super().load(command)


@hard("posted-write", "race")
class PostedWrite(Remembering):
    """An RMW straight after a write to its address finds the old content."""

    old = b""

    def store(self, command: Command, data: bytes) -> None:
        self.old = self.memory.read(command.address, 4)
        super().store(command, data)

    def modify(self, command: Command) -> bytes:
        last, old = self.last, self.old
        posted = last and last.operation is Operation.WRITE and last.address == command.address
        found = super().modify(command)
        return (
            old[: len(found)] if posted and not self.last_status and self.idle_ns < SECOND // 500 else found
        )


@hard("restart-loses-rmw", "race")
class RestartLosesRmw(Remembering):
    """It refuses an RMW that is the first command after a link restart."""

    restarted = False

    def link_restarted(self) -> None:
        self.restarted = True

    def refusal(self, command: Command) -> int:
        first, self.restarted = self.restarted and command.operation is Operation.RMW, False
        return super().refusal(command) or (Status.NOT_AUTHORISED if first else 0)


@hard("short-write-wraps", "data")
class ShortWriteWraps(Remembering):
    """A write of up to 16 bytes wraps within its 1 KiB page."""

    def store(self, command: Command, data: bytes) -> None:
        room = -command.address % 1024
        if not (command.increments and 0 < room < len(data) <= 16):
            return super().store(command, data)
        self.memory.write(command.address, data[:room])
        return self.memory.write(command.address + room - 1024, data[room:])


@hard("zero-data-crc", "data")
class ZeroDataCrc(Remembering):
    """It takes a data CRC of zero, after data that is not all zeros, for a wrong one."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        zero = any(command.data) and not crc(command.data)
        return super().data_status(decoded, command) or (Status.INVALID_DATA_CRC if zero else 0)


@hard("odd-tail", "data")
class OddTail(Remembering):
    """A read of 4n + 3 bytes from an address 4n + 3 repeats its last byte but one."""

    def load(self, command: Command) -> bytes:
        data = super().load(command)
        odd = command.increments and command.address % 4 == command.size % 4 == 3 and command.size > 4
        return data[:-1] + data[-2:-1] if odd else data


@hard("signed-id", "data")
class SignedId(Remembering):
    """In the reply to a command that ended in EEP, the top bit of the id is cleared."""

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        reply = super().reply_for(command, status, data)
        return replace(reply, transaction=reply.transaction & 0x7FFF) if status == Status.EEP else reply
