"""Defects in what a good command does to memory."""

from msgspec.structs import replace

from stptester.rmap.simulator.device import Firmware, defect
from stptester.rmap.wire.codec import DecodedCommand
from stptester.rmap.wire.packet import INCREMENT, RMW_LENGTHS, WRITE, Command, Operation, Status


@defect("loses-writes", "write")
class LosesWrites(Firmware):
    """Answers an unverified write with success, and stores nothing."""

    def store(self, command: Command, data: bytes) -> None:
        if command.operation is not Operation.WRITE:
            super().store(command, data)


@defect("writes-one-more", "write", "write-verified", subtle=True)
class WritesOneMore(Firmware):
    """Stores a zero byte past the end of a long write."""

    def store(self, command: Command, data: bytes) -> None:
        super().store(command, data + b"\0" if len(data) > 256 else data)


@defect("short-writes", "write", subtle=True)
class ShortWrites(Firmware):
    """Stores only the first 1,024 bytes of an unverified write."""

    def store(self, command: Command, data: bytes) -> None:
        super().store(command, data[:1024] if command.operation is Operation.WRITE else data)


@defect("stops-at-zeros", "write", "write-verified", subtle=True)
class StopsAtZeros(Firmware):
    """Takes four zero bytes for the end of the data."""

    def store(self, command: Command, data: bytes) -> None:
        super().store(command, data.partition(bytes(4))[0])


@defect("stuck-address-bit", "write", "write-verified", subtle=True)
class StuckAddressBit(Firmware):
    """Ignores bit 9 of the address."""

    def execute(self, command: Command) -> bytes:
        return super().execute(replace(command, address=command.address & ~0x200))


@defect(
    "verified-as-rmw", "write-verified", "key", "logical-address", "authorise", "verify-buffer", subtle=True
)
class VerifiedAsRmw(Firmware):
    """As librmap: a verified write succeeds and stores nothing, unless its length would suit an RMW."""

    def refusal(self, command: Command) -> int:
        return Status.SUCCESS if self._is_lost(command) else super().refusal(command)

    def execute(self, command: Command) -> bytes:
        return b"" if self._is_lost(command) else super().execute(command)

    def _is_lost(self, command: Command) -> bool:
        return (
            command.operation is Operation.VERIFIED_WRITE
            and command.increments
            and command.length not in RMW_LENGTHS
        )


@defect("small-verify-buffer", "write-verified", subtle=True)
class SmallVerifyBuffer(Firmware):
    """Refuses a verified write of exactly its buffer's size."""

    def overruns(self, command: Command) -> bool:
        return command.length >= (self.declared.verify_buffer or command.length + 1)


@defect("long-reads-wrap", "read", subtle=True)
class LongReadsWrap(Firmware):
    """A read starts over after 256 bytes."""

    def load(self, command: Command) -> bytes:
        return (super().load(command)[:256] * command.size)[: command.size]


@defect("short-long-reads", "short-read", subtle=True)
class ShortLongReads(Firmware):
    """A read within its limit returns at most 1,024 bytes, with status 0."""

    def execute(self, command: Command) -> bytes:
        return super().execute(command)[:1024]


@defect("hides-failed-reads", "memory-failure")
class HidesFailedReads(Firmware):
    """Answers a read of failing memory with status 0 and whole data."""

    def memory_status(self, command: Command) -> int:
        return Status.SUCCESS if command.operation is Operation.READ else super().memory_status(command)


@defect("hides-failed-writes", "memory-failure", subtle=True)
class HidesFailedWrites(Firmware):
    """Answers a write to failing memory with status 0."""

    def memory_status(self, command: Command) -> int:
        return Status.SUCCESS if command.instruction & WRITE else super().memory_status(command)


@defect("read-clears", "read", subtle=True)
class ReadClears(Firmware):
    """A read of one byte clears it."""

    def load(self, command: Command) -> bytes:
        data = super().load(command)
        if command.operation is Operation.READ and command.size == self.declared.alignment:
            self.memory.write(command.address, bytes(command.size))
        return data


@defect("rmw-returns-new", "rmw")
class RmwReturnsNew(Firmware):
    """An RMW returns the new value."""

    def modify(self, command: Command) -> bytes:
        super().modify(command)
        return self.load(command)


@defect("rmw-ignores-mask", "rmw")
class RmwIgnoresMask(Firmware):
    """An RMW stores its data whole."""

    def combine(self, data: int, mask: int, old: int) -> int:
        return data


@defect("rmw-stores-nothing", "rmw")
class RmwStoresNothing(Firmware):
    """An RMW returns the old bytes, and leaves them there."""

    def combine(self, data: int, mask: int, old: int) -> int:
        return old


@defect("always-increments", "single-address")
class AlwaysIncrements(Firmware):
    """Ignores the increment bit."""

    def execute(self, command: Command) -> bytes:
        return super().execute(replace(command, instruction=command.instruction | INCREMENT))


@defect("single-read-increments", "single-address", subtle=True)
class SingleReadIncrements(Firmware):
    """Ignores the increment bit in a read."""

    def load(self, command: Command) -> bytes:
        return self.memory.read(command.address, command.size)


@defect("single-keeps-first", "single-address", subtle=True)
class SingleKeepsFirst(Firmware):
    """A single-address write keeps the first word."""

    def store(self, command: Command, data: bytes) -> None:
        super().store(command, data if command.increments else data[: self.place_bytes()])


@defect("zero-write-stores", "zero-length", subtle=True)
class ZeroWriteStores(Firmware):
    """As the SimuCam core: a write of length 0 stores a byte, and is answered with 5."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        if command.operation is Operation.WRITE and not command.length:
            self.memory.write(command.address, b"\0")
            return Status.EARLY_EOP
        return super().data_status(decoded, command)


@defect("zero-write-early-eop", "zero-length", subtle=True)
class ZeroWriteEarlyEop(Firmware):
    """As the Shimafuji core: a write of length 0 is answered with 5."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        empty = command.instruction & WRITE and not command.length
        return Status.EARLY_EOP if empty else super().data_status(decoded, command)


@defect("zero-rmw-refused", "zero-length", subtle=True)
class ZeroRmwRefused(Firmware):
    """As the Shimafuji core: an RMW of length 0 is answered with 11."""

    def refusal(self, command: Command) -> int:
        empty = command.operation is Operation.RMW and not command.length
        return Status.RMW_DATA_LENGTH if empty else super().refusal(command)


@defect("rmw-too-much", "rmw", "data-crc", "early-eop", "eep", subtle=True)
class RmwTooMuch(Firmware):
    """As the SimuCam core: an RMW of 4 bytes is answered with 6."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        whole = command.operation is Operation.RMW and command.size == 4
        return Status.TOO_MUCH_DATA if whole else super().data_status(decoded, command)
