"""Finds out which commands and lengths a target takes. Each write stores what its place holds already."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

from msgspec.structs import replace

from stptester.rmap.settings import Characteristics, Feature, Width
from stptester.rmap.tester.backup import Backup
from stptester.rmap.tester.commands import WORD_SIZES, Commands, scratch_of
from stptester.rmap.tester.initiator import Initiator
from stptester.rmap.wire.packet import RMW_LENGTHS, Command, Operation, Status

_WRITES = Operation.WRITE, Operation.VERIFIED_WRITE
_LIMITS = "max_read", "max_write", "verify_buffer", "max_verified_write", "verified_lengths", "rmw_lengths"
_LONGEST_TRIED = 1 << 16
#: A target that takes only some lengths of verified write shows it by this length.
_SHORT_BYTES = 16


class Survey:
    def __init__(self, initiator: Initiator, backup: Backup, status_of: Callable[[Command], int]) -> None:
        #: The longest write that scratch had room for.
        self.tried_bytes = 0
        self._initiator = initiator
        self._backup = backup
        self._status_of = status_of
        #: The start of scratch, as far as it has been saved.
        self._content = b""

    def characteristics(self, shortest_read: Width) -> Characteristics | None:
        """None if the replies to reads are damaged. Raises Unanswered."""
        initiator = self._initiator
        self._learn(word=shortest_read, commands=get_args(Feature), **dict.fromkeys(_LIMITS))
        # A single command from the start of scratch stays inside it, whatever address_unit is.
        most = min(initiator.commands.usable.bytes, _LONGEST_TRIED)
        initiator.guard.reach = initiator.commands.usable
        self._learn(word=self._word(Operation.READ))
        self._learn(max_read=self._longest(Operation.READ, self._found.alignment, most))
        first_size = min(max(WORD_SIZES), initiator.commands.read_sizes[0])
        if (first := self._backup.save(initiator, range(first_size))) is None:
            return None
        self._content = first
        self._assume_short_writes()
        self._backup.make(initiator)
        if self._backup.complete and (content := initiator.read(range(initiator.guard.reach.bytes))):
            self._content, self.tried_bytes = content, min(len(content), most)
            self._try_writes()
        return self._found

    @property
    def _found(self) -> Characteristics:
        return self._initiator.commands.declared

    def _learn(self, **values: Any) -> None:
        bench = replace(self._initiator.commands.bench, rmap=replace(self._found, **values))
        self._initiator.commands = Commands(bench, scratch_of(bench))

    def _status(self, operation: Operation, size: int, offset: int = 0) -> int:
        commands = self._initiator.commands
        if operation is Operation.READ:
            return self._status_of(commands.sample(operation, size, offset))
        mask = bytes(size) if operation is Operation.RMW else b""
        return self._status_of(commands.at(operation, offset, self._content[offset : offset + size] + mask))

    def _taken(self, operation: Operation, sizes: Sequence[int], offset: int = 0) -> tuple[int, ...]:
        aligned = (size for size in sizes if size % self._found.alignment == 0)
        return tuple(size for size in aligned if not self._status(operation, size, offset))

    def _word(self, operation: Operation) -> int:
        """A target may take a short length, and yet not at every address, or not all of its multiples."""
        for width in sorted(each for each in WORD_SIZES if each >= self._found.alignment):
            sizes = range(width, 4 * width + 1, width)
            taken = self._taken(operation, sizes)
            if taken and taken == tuple(sizes[: len(taken)]) == self._taken(operation, sizes, offset=width):
                return width
        return self._found.word

    def _assume_short_writes(self) -> None:
        """Just enough to save scratch, which longer writes have to wait for."""
        sizes = tuple(size for size in WORD_SIZES if size <= len(self._content))
        plain, verified = (self._taken(each, sizes) for each in _WRITES)
        writes = [each.value for each, taken in zip(_WRITES, (plain, verified), strict=True) if taken]
        self._learn(
            commands=("read", *writes),
            word=min(plain, default=self._found.word),
            max_write=max(plain, default=None),
            verified_lengths=verified or None,
        )

    def _try_writes(self) -> None:
        found = self._found
        if found.max_write:
            self._learn(word=self._word(Operation.WRITE))
            self._learn(max_write=self._longest(Operation.WRITE, self._found.alignment, self.tried_bytes))
        if found.verified_lengths:
            self._try_verified_writes()
        further: list[Feature] = []
        sizes = tuple(length // 2 for length in RMW_LENGTHS if length)
        if self._initiator.commands.writer and (taken := self._taken(Operation.RMW, sizes)):
            further.append("rmw")
            if len(taken) < max(sizes) // self._found.alignment:
                self._learn(rmw_lengths=tuple(2 * size for size in taken))
        commands = self._initiator.commands
        if not self._status_of(commands.at(Operation.READ, 0, bytes(commands.step), increment=False)):
            further.append("single-address")
        self._learn(commands=(*found.commands, *further))

    def _try_verified_writes(self) -> None:
        """Only a limit that the target enforces with status 9 is its verify buffer."""
        operation, word = Operation.VERIFIED_WRITE, self._found.alignment
        short = range(word, min(_SHORT_BYTES, self.tried_bytes) + 1, word)
        taken = self._taken(operation, short)
        longest = self._longest(operation, max(taken, default=word), self.tried_bytes)
        has_gaps = taken != tuple(short[: len(taken)])
        if has_gaps:
            beyond = range(short[-1] + word, (longest or self.tried_bytes) + 1, word)
            taken += self._taken(operation, beyond)
        self._learn(verified_lengths=taken if has_gaps else None)
        if longest and self._status(operation, longest + word) == Status.VERIFY_BUFFER_OVERRUN:
            self._learn(verify_buffer=longest)
        elif not has_gaps:
            self._learn(max_verified_write=longest)

    def _longest(self, operation: Operation, taken: int, most: int) -> int | None:
        """By bisection, from a size that is taken. None if even `most` is."""
        word = self._found.alignment
        refused = most - most % word
        if not self._status(operation, refused):
            return None
        while refused - taken > word:
            middle = (taken + refused) // 2 // word * word
            taken, refused = (taken, middle) if self._status(operation, middle) else (middle, refused)
        return taken
