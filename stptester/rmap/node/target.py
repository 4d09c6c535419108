"""The reference target and its memory: one packet in, its replies out."""

from collections.abc import Iterable
from random import Random

from spwlink import Packet
from stptester.rmap.settings import Bench, Region
from stptester.rmap.wire.codec import DecodedCommand, Fault, decode_command, encode_reply
from stptester.rmap.wire.packet import (
    COMMAND_TYPE,
    ECHOED_BITS,
    RMW_LENGTHS,
    Command,
    Operation,
    Reply,
    Status,
)

# Room for a defective target to run over a region's end.
_MARGIN_BYTES = 64

_DROPPED = frozenset({Fault.PROTOCOL, Fault.SHORT_HEADER, Fault.HEADER_CRC, Fault.HEADER_EEP})
_DATA_STATUSES = {
    Fault.EEP: Status.EEP,
    Fault.EARLY_EOP: Status.EARLY_EOP,
    Fault.TOO_MUCH: Status.TOO_MUCH_DATA,
    Fault.DATA_CRC: Status.INVALID_DATA_CRC,
}


class Memory:
    """It starts with noise, as RAM does. A region that lies in an earlier one is part of that."""

    def __init__(self, regions: Iterable[Region], unit: int) -> None:
        self._unit = unit
        self._contents = {
            each: bytearray(Random(each.start).randbytes(each.bytes + _MARGIN_BYTES)) for each in regions
        }

    def holds(self, address: int, size: int) -> bool:
        return any(region.holds(address, size, self._unit) for region in self._contents)

    def read(self, address: int, size: int) -> bytes:
        """Where there is no memory, there are zeros."""
        content, at = self._place(address)
        return bytes(content[at : at + size]).ljust(size, b"\0")

    def write(self, address: int, data: bytes) -> None:
        content, at = self._place(address)
        fitting = data[: max(len(content) - at, 0)]
        content[at : at + len(fitting)] = fitting

    def _place(self, address: int) -> tuple[bytearray, int]:
        for region, content in self._contents.items():
            if region.holds(address, 1, self._unit):
                return content, region.offset_of(address, self._unit)
        return bytearray(), 0


class Target:
    """Each decision is a small method, so that a subclass can differ in exactly one."""

    def __init__(self, bench: Bench) -> None:
        self.address = bench.device.address
        self.declared = declared = bench.rmap
        scratch = [declared.scratch] if declared.scratch else []
        failing = [] if declared.failing is None else [Region(declared.failing, declared.alignment)]
        regions = [*scratch, *declared.writable, *declared.readable, *failing]
        self.memory = Memory(regions, declared.address_unit)

    def receive(self, data: bytes, eep: bool) -> list[Packet]:
        decoded = self.decode(data, eep)
        command = decoded.command
        if command is None or self.drops(decoded, command):
            return []
        refusal = self.refusal(command)
        status = refusal or self.data_status(decoded, command) or self.memory_status(command)
        found = b""
        if not status:
            found = self.execute(command)
        elif not refusal and command.operation is Operation.WRITE:
            self.store_unverified(command, status)
        return self.answer(command, status, found) if self.replies_to(command, status) else []

    # What to do with a packet

    def decode(self, data: bytes, eep: bool) -> DecodedCommand:
        return decode_command(data, eep)

    def drops(self, decoded: DecodedCommand, command: Command) -> bool:
        return not _DROPPED.isdisjoint(decoded.faults) or command.packet_type != COMMAND_TYPE

    def refusal(self, command: Command) -> int:
        """The status that the header alone earns."""
        return next(iter(self.header_errors(command)), Status.SUCCESS)

    def header_errors(self, command: Command) -> list[Status]:
        operation = command.operation
        present = {
            Status.UNUSED_TYPE_OR_CODE: operation is None,
            Status.INVALID_LOGICAL_ADDRESS: not self.is_own(command.target),
            Status.INVALID_KEY: not self.accepts_key(command.key),
            Status.RMW_DATA_LENGTH: operation is Operation.RMW and command.length not in RMW_LENGTHS,
            Status.VERIFY_BUFFER_OVERRUN: operation is Operation.VERIFIED_WRITE and self.overruns(command),
            Status.NOT_AUTHORISED: operation and not (self.implements(command) and self.authorises(command)),
        }
        return [status for status, holds in present.items() if holds]

    def is_own(self, logical_address: int) -> bool:
        return logical_address == self.address

    def accepts_key(self, key: int) -> bool:
        return key == self.declared.key

    def overruns(self, command: Command) -> bool:
        return command.length > (self.declared.verify_buffer or command.length)

    def implements(self, command: Command) -> bool:
        declared = self.declared
        if command.operation not in declared.commands:
            return False
        if not command.increments and "single-address" not in declared.commands:
            return False
        if command.operation is Operation.READ:
            return command.length <= (declared.max_read or command.length)
        if command.operation is Operation.WRITE:
            return command.length <= (declared.max_write or command.length)
        too_long = command.length > (declared.max_verified_write or command.length)
        if command.operation is Operation.VERIFIED_WRITE and too_long:
            return False
        lengths = declared.rmw_lengths if command.operation is Operation.RMW else declared.verified_lengths
        return lengths is None or command.length in lengths

    def authorises(self, command: Command) -> bool:
        word, unit = self.declared.word, self.declared.address_unit
        aligned = command.address * unit % word == 0 and command.size % word == 0
        return aligned and self.memory.holds(command.address, command.size if command.increments else word)

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        return next(
            (status for fault, status in _DATA_STATUSES.items() if fault in decoded.faults), Status.SUCCESS
        )

    # Memory

    def memory_status(self, command: Command) -> int:
        fails = command.size and command.address == self.declared.failing
        return Status.GENERAL_ERROR if fails else Status.SUCCESS

    def execute(self, command: Command) -> bytes:
        """Gives the data for the reply."""
        if command.operation is Operation.READ:
            return self.load(command)
        if command.operation is Operation.RMW:
            return self.modify(command)
        self.store(command, command.data)
        return b""

    def load(self, command: Command) -> bytes:
        if command.increments:
            return self.memory.read(command.address, command.size)
        place = self.memory.read(command.address, self.place_bytes())
        return (place * command.size)[: command.size]

    def store(self, command: Command, data: bytes) -> None:
        step = max(len(data), 1) if command.increments else self.place_bytes()
        for at in range(0, len(data), step):
            self.memory.write(command.address, data[at : at + step])

    def store_unverified(self, command: Command, status: int) -> None:
        """The data of an unverified write is in memory by the time that its fault shows."""
        self.store(command, command.data)

    def modify(self, command: Command) -> bytes:
        old, size = self.load(command), command.size
        new = zip(command.data[:size], command.data[size:], old, strict=False)
        self.store(command, bytes(self.combine(*each) for each in new))
        return old

    def combine(self, data: int, mask: int, old: int) -> int:
        return data & mask | old & ~mask

    def place_bytes(self) -> int:
        """The width of what a single-address command uses again and again."""
        return self.declared.alignment

    # The reply

    def replies_to(self, command: Command, status: int) -> bool:
        return command.wants_reply

    def answer(self, command: Command, status: int, data: bytes) -> list[Packet]:
        return [Packet(self.path_for(command) + self.encode(self.reply_for(command, status, data)))]

    def reply_for(self, command: Command, status: int, data: bytes) -> Reply:
        instruction = command.instruction & ECHOED_BITS
        return Reply(
            command.initiator, instruction, status, command.target, command.transaction, 0, len(data), data
        )

    def path_for(self, command: Command) -> bytes:
        return command.reply_path

    def encode(self, reply: Reply) -> bytes:
        return encode_reply(reply)
