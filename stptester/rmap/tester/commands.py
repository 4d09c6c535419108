"""The tester's commands on one bench: their usual fields, and the sizes that the target takes."""

from collections.abc import Set
from functools import lru_cache

from msgspec.structs import replace

from stptester.rmap.observer.expectation import (
    SMALLEST_LENGTH_LIMIT,
    SMALLEST_VERIFY_BUFFER,
    expect,
    is_aligned,
)
from stptester.rmap.settings import Bench, Region
from stptester.rmap.wire.codec import encode_command
from stptester.rmap.wire.packet import Command, Operation, instruction_for

#: Places and guards are multiples of this, which every word divides.
GRAIN = 8
#: Enough for a length that needs the top byte of its field.
_MOST_SCRATCH_USED = (1 << 16) + 256
_REMEMBERED = 1024
#: The likeliest to be taken first.
WORD_SIZES = (4, 8, 2, 1)


def scratch_of(bench: Bench) -> Region:
    """With none stated it is empty, so that the guard lets no command name it."""
    return bench.rmap.scratch or Region(0, 0)


def padded(reply_address: bytes) -> bytes:
    return reply_address.rjust(len(reply_address) + -len(reply_address) % 4, b"\0")


class Commands:
    """Offsets count bytes from the start of `area`."""

    def __init__(self, bench: Bench, scratch: Region) -> None:
        self.bench = bench
        self.declared = declared = bench.rmap
        skipped = -scratch.start * declared.address_unit % GRAIN
        size = min(
            scratch.bytes - skipped, max(_MOST_SCRATCH_USED, 256 + min(declared.verify_buffer or 0, 1 << 17))
        )
        #: The part of scratch that is used, if `address_unit` can be confirmed.
        self.usable = Region(scratch.start + skipped // declared.address_unit, size - size % GRAIN)
        #: The part that is used on this bench.
        self.area = self.usable
        #: Where `area` begins in scratch.
        self.origin = skipped
        self._errors_of = lru_cache(_REMEMBERED)(self._find_errors)
        self.read_sizes = self._sure_sizes(Operation.READ)
        writers = [each for each in (Operation.WRITE, Operation.VERIFIED_WRITE) if self._sure_sizes(each)]
        #: What sets memory up, and puts it back. None if the target takes no write that would serve.
        self.writer = next(iter(writers), None)
        self.write_sizes = self._sure_sizes(self.writer) if self.writer else [declared.alignment]
        both = [size for size in WORD_SIZES if size in self.read_sizes and size in self.write_sizes]
        #: The size of the two words by which `address_unit` is confirmed.
        self.step = next(iter(both), self.read_sizes[-1])
        #: What is scratch even if each step of the address is the most bytes that it can be.
        self.near_area = Region(
            self.area.start, self.area.bytes * declared.address_unit // GRAIN // GRAIN * GRAIN
        )
        self.can_confirm_unit = bool(self.writer and both)
        if not self.can_confirm_unit:
            self.area = self.near_area

    def at(
        self, operation: Operation, offset: int, data: bytes, *, increment: bool = True, reply: bool = True
    ) -> Command:
        """Of a read's `data`, only the size counts. The transaction id is left to the sender."""
        bench = self.bench
        return Command(
            bench.device.address,
            instruction_for(operation, increment=increment, reply=reply),
            self.declared.key,
            padded(bytes(self.declared.reply_address)),
            bench.tester.address,
            0,
            self.area.start + offset // self.declared.address_unit,
            len(data),
            b"" if operation is Operation.READ else data,
        )

    def sample(self, operation: Operation, size: int, offset: int = 0) -> Command:
        return self.at(operation, offset, bytes(size * (1 + (operation is Operation.RMW))))

    def boundaries(self) -> list[int]:
        """For each power of two, the first offset whose address is an odd multiple of it, in bytes."""
        origin = self.area.start * self.declared.address_unit
        powers = (1 << power for power in range(3, 43))
        return sorted(at for power in powers if 0 < (at := (power - origin) % (2 * power)) < self.area.bytes)

    def errors_of(self, command: Command) -> Set[str] | None:
        """The atoms of what is wrong with a well-formed command; None if it is not aligned."""
        if not is_aligned(command, self.declared):
            return None
        return self._errors_of(replace(command, transaction=0, data=b""))

    def _find_errors(self, header: Command) -> frozenset[str]:
        packet = encode_command(replace(header, data=bytes(header.length)))
        return frozenset(expect(packet, False, self.bench).errors)

    def _sure_sizes(self, operation: Operation) -> list[int]:
        """Powers of two that no stated or unstated limit rules out, the largest first."""
        declared, most = self.declared, SMALLEST_LENGTH_LIMIT
        if operation is Operation.VERIFIED_WRITE and not declared.limits_verified_writes:
            most = max(SMALLEST_VERIFY_BUFFER, declared.alignment)
        powers = (1 << power for power in reversed(range(most.bit_length())))
        sizes = [size for size in powers if self.errors_of(self.sample(operation, size)) == set()]
        return sizes if sizes and sizes[-1] <= GRAIN else []
