"""Scratch is read before anything is written to it, and put back when the run ends."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

from stptester.errors import BenchError, BenchLostError
from stptester.files import replacing
from stptester.rmap.tester.case import unlike
from stptester.rmap.tester.initiator import Initiator, Unanswered
from stptester.rmap.wire.packet import Status, status_text
from stptester.rmap.wire.wording import format_address

_ROLE = "set-up"
_RESTORED_AT_ONCE = 128
#: What to check when the very first read is refused.
SUSPECTS: dict[int, str] = {
    Status.INVALID_KEY: "key under [rmap]",
    Status.INVALID_LOGICAL_ADDRESS: "address under [device]",
    Status.NOT_AUTHORISED: "scratch, word, address_unit and max_read under [rmap]",
}


class Backup:
    def __init__(self, folder: Callable[[], Path | None], random: Random, disposable: bool = False) -> None:
        #: Whether all that the tester may write has been saved.
        self.complete = False
        self._folder = folder
        self._random = random
        self._disposable = disposable
        self._saved: dict[range, bytes] = {}
        self._file: Path | None = None

    def make(self, initiator: Initiator) -> None:
        """Raises Unanswered, and BenchLostError if the bench file cannot be right about the target."""
        commands = initiator.commands
        area, initiator.guard.reach = commands.area, commands.near_area
        if commands.can_confirm_unit and self._unit_is_confirmed(initiator):
            initiator.guard.reach = area
        # One word shows that scratch can be read, and simulated time is dear.
        span = range(commands.step if self._disposable else initiator.guard.reach.bytes)
        if (content := self._read(initiator, span)) is not None:
            # A defective target may not have taken its first words back, so their first reading counts.
            first_words = b"".join(self._saved.values())
            content = first_words + content[len(first_words) :]
            self._saved, self.complete = {span: content}, True
            self._keep(content, area.start)

    def restore(self, initiator: Initiator) -> bool:
        """Whether scratch reads as it did at first."""
        with suppress(Unanswered):
            for span, content in reversed(self._saved.items()):
                for at in range(0, len(span), _RESTORED_AT_ONCE):
                    piece, part = span[at : at + _RESTORED_AT_ONCE], content[at : at + _RESTORED_AT_ONCE]
                    if initiator.read(piece) != part:
                        initiator.write(piece.start, part)
            if all(initiator.read(span) == content for span, content in self._saved.items()):
                self._saved = {}
        if self._file and not self._saved:
            self._file.unlink(missing_ok=True)
        return not self._saved

    @property
    def pending(self) -> bool:
        return bool(self._saved)

    def whereabouts(self) -> str:
        if self._file:
            return f"Its first content is in {self._file.name}, in the run's folder."
        first = " ".join(content[:16].hex(" ") for content in self._saved.values())
        return f"It began with {first}."

    def _keep(self, content: bytes, address: int) -> None:
        """On the disk from the start, since a run may be killed."""
        if folder := self._folder():
            self._file = folder / f"scratch-{format_address(address)}.bin"
            try:
                with replacing(self._file) as draft:
                    draft.write_bytes(content)
            except OSError as error:
                raise BenchError(f"cannot write {self._file}: {error.strerror}") from error

    def _read(self, initiator: Initiator, span: range) -> bytes | None:
        content = initiator.read(span, _ROLE)
        reply = initiator.observer.recent[-1].reply
        if content is None and reply and reply.status in SUSPECTS:
            refusal = f"the target refuses to read scratch, with status {status_text(reply.status)}"
            raise BenchLostError(f"{refusal}; check {SUSPECTS[reply.status]}, or ask `stptester doctor`")
        return content

    def _unit_is_confirmed(self, initiator: Initiator) -> bool:
        """Writes two neighbouring words by their addresses, and reads both with one command.

        False if that shows something that only a defect explains.
        """
        commands = initiator.commands
        step = commands.step
        first, second, both = range(step), range(step, 2 * step), range(2 * step)
        before, further = self._read(initiator, both), self._read(initiator, second)
        if before is None or further is None:
            return False
        self._saved = {first: before[:step], second: further}
        one, two = unlike(before[:step], self._random), unlike(further, self._random)
        initiator.write(first.start, one, _ROLE)
        initiator.write(second.start, two, _ROLE)
        after, stored = initiator.read(both, _ROLE) or b"", initiator.read(second, _ROLE) == two
        for span, content in reversed(self._saved.items()):
            initiator.write(span.start, content, _ROLE)
        too_far, too_near = after == one + before[step:], 0 < after.find(two) < step and after[0] == one[0]
        if stored and (too_far or too_near):
            stated = f"address_unit under [rmap] is {commands.declared.address_unit}"
            raise BenchLostError(
                f"{stated}, but a step of the target's addresses is {'more' if too_far else 'fewer'} bytes"
            )
        return after == one + two
