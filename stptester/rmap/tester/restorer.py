"""Puts saved bytes back into a target that may lose commands, be slow, or refuse long ones.

Only what is read back counts, whatever the reply to a write said.
"""

from collections import deque
from collections.abc import Callable
from itertools import count

from stptester.rmap.observer.expectation import SMALLEST_LENGTH_LIMIT
from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.tester.commands import GRAIN
from stptester.rmap.tester.initiator import Initiator, Unanswered
from stptester.rmap.wire.packet import Operation
from stptester.text import SECOND

_BLOCK_BYTES = SMALLEST_LENGTH_LIMIT
_TRIES_OF_EACH_FORM = 2
_PASSES = 3
#: After so many blocks that nothing could write, the others are not tried.
_MOST_FAILED_BLOCKS = 3
#: A read is sent at least so often, and for so many long waits, before the target counts as silent.
_FEWEST_READS, _LONG_WAITS_OF_SILENCE = 3, 6

#: A command's operation and length.
Form = tuple[Operation, int]


class _Stuck(Exception):
    """Every form of a command has failed."""


class _Forms:
    """The ways to move bytes, longest first. The one that works is kept."""

    def __init__(self, forms: list[Form]) -> None:
        self._forms = deque(forms)
        self._failures = 0

    @property
    def current(self) -> Form:
        return self._forms[0]

    def worked(self) -> None:
        self._failures = 0

    def failed(self) -> None:
        self._failures += 1
        if self._failures % _TRIES_OF_EACH_FORM == 0:
            self._forms.rotate(-1)
        if self._failures == _TRIES_OF_EACH_FORM * len(self._forms):
            self._failures = 0
            raise _Stuck


class Restorer:
    def __init__(self, initiator: Initiator, before_command: Callable[[bool], None]) -> None:
        """`before_command` is told whether there has been trouble."""
        self._initiator = initiator
        self._commands = commands = initiator.commands
        self._before_command = before_command
        self._troubled = False
        self._within_ns = int(commands.bench.timing.reply_within)
        #: How long a read waits before it is sent again. It grows to suit a slow target.
        self._patience_ns = 3 * self._within_ns
        # In an HDL simulation, a second may take an hour.
        self._long_wait_ns = self._patience_ns + (0 if initiator.station.link.simulator else SECOND)
        writer = commands.writer or Operation.WRITE
        other = Operation.VERIFIED_WRITE if writer is Operation.WRITE else Operation.WRITE
        self._reads = _Forms(self._halving(Operation.READ, commands.read_sizes[0]))
        self._writes = _Forms(self._halving(writer, commands.write_sizes[0]) + self._halving(other, GRAIN))

    def put_back(self, pieces: dict[int, bytes]) -> str:
        """Gives why memory does not read as these pieces, or "" once it does. The oldest is written last."""
        blocks = [
            (start + at, piece[at : at + _BLOCK_BYTES])
            for start, piece in reversed(pieces.items())
            for at in range(0, len(piece), _BLOCK_BYTES)
        ]
        try:
            for _ in range(_PASSES):
                if not self._mend_all(blocks):
                    return "the target refuses the commands, or does not store what it is sent"
                if all(self._read(at, len(content)) == content for at, content in blocks):
                    return ""
        except Unanswered:
            return "the target does not answer"
        except _Stuck:
            return "the target refuses to read the memory back"
        return "the memory changes again after it has been written"

    def _halving(self, operation: Operation, longest: int) -> list[Form]:
        word = self._commands.declared.alignment
        return [(operation, longest >> power) for power in range((longest // word).bit_length())]

    def _mend_all(self, blocks: list[tuple[int, bytes]]) -> bool:
        failed = 0
        for at, content in blocks:
            try:
                self._mend(at, content)
            except _Stuck:
                failed += 1
            if failed == _MOST_FAILED_BLOCKS:
                break
        return not failed

    def _mend(self, start: int, content: bytes) -> None:
        found = bytearray(self._read(start, len(content)))
        while (wrong := _first_difference(found, content)) < len(content):
            operation, size = self._writes.current
            at = wrong - wrong % size
            self._write(operation, start + at, content[at : at + size])
            at -= at % GRAIN
            written = slice(at, at + max(size, GRAIN))
            found[written] = self._read(start + at, len(content[written]))
            if _first_difference(found, content) > wrong:
                self._writes.worked()
            else:
                self._troubled = True
                self._writes.failed()

    def _write(self, operation: Operation, at: int, data: bytes) -> None:
        self._pause()
        write = self._initiator.begin(self._commands.at(operation, at, data))
        self._await([write], max(self._patience_ns, self._long_wait_ns))

    def _read(self, start: int, size: int) -> bytes:
        found = b""
        while len(found) < size:
            length = min(self._reads.current[1], size - len(found))
            reply = self._ask(start + len(found), length).reply
            if reply and not reply.status and len(reply.data) == length:
                found += reply.data
                self._reads.worked()
            else:
                self._troubled = True
                self._reads.failed()
        return found

    def _ask(self, at: int, length: int) -> Transaction:
        """Sends a read again and again, ever more slowly, and takes the reply to any of them."""
        initiator, sent = self._initiator, []
        give_up_ns = initiator.now_ns() + _LONG_WAITS_OF_SILENCE * self._long_wait_ns
        for tries in count():
            if tries >= _FEWEST_READS and initiator.now_ns() > give_up_ns:
                break
            self._pause()
            sent.append(initiator.begin(self._commands.sample(Operation.READ, length, at)))
            wait_ns = max(self._patience_ns, min(self._patience_ns << tries, self._long_wait_ns))
            if answered := self._await(sent, wait_ns):
                self._patience_ns = max(self._patience_ns, 2 * (initiator.now_ns() - answered.sent_ns))
                # A slow target still has the repeats to work through.
                for repeat in sent[sent.index(answered) + 1 :]:
                    self._await([repeat], self._patience_ns)
                return answered
        raise Unanswered

    def _await(self, sent: list[Transaction], wait_ns: int) -> Transaction | None:
        due_ns = sent[-1].deadline_ns - sent[-1].sent_ns
        answered = self._initiator.wait(due_ns + wait_ns, lambda: any(each.answered for each in sent))
        self._troubled |= not answered
        return next((each for each in sent if each.answered), None)

    def _pause(self) -> None:
        """After any trouble, the target gets time to itself between commands."""
        self._before_command(self._troubled)
        if self._troubled:
            self._initiator.wait(self._within_ns)


def _first_difference(found: bytearray, content: bytes) -> int:
    """The length, if there is none."""
    return next((at for at, byte in enumerate(content) if found[at] != byte), len(content))
