"""Scratch is read, and its copy is on the disk, before anything is written to it."""

from pathlib import Path

from stptester.errors import BenchLostError
from stptester.protocol import RunContext
from stptester.rmap.settings import Bench
from stptester.rmap.tester.case import unlike
from stptester.rmap.tester.initiator import Initiator
from stptester.rmap.tester.saved import Origin, SavedCopy, remove_copy
from stptester.rmap.wire.packet import Status, status_text

_ROLE = "set-up"
#: What to check when the very first read is refused.
SUSPECTS: dict[int, str] = {
    Status.INVALID_KEY: "key under [rmap]",
    Status.INVALID_LOGICAL_ADDRESS: "address under [device]",
    Status.NOT_AUTHORISED: "scratch, word, address_unit and max_read under [rmap]",
}


class Backup:
    def __init__(self, bench: Bench, context: RunContext) -> None:
        #: Whether all that the tester may write has been saved.
        self.complete = False
        self.copy = SavedCopy(Origin.of(bench), {})
        #: Where the copy is stored, once it is.
        self.folder: Path | None = None
        self._context = context

    def make(self, initiator: Initiator) -> None:
        """Raises Unanswered, and BenchLostError if the bench file cannot be right about the target."""
        commands = initiator.commands
        initiator.guard.reach = commands.near_area
        if commands.can_confirm_unit and self._unit_is_confirmed(initiator):
            initiator.guard.reach = commands.area
        # One word shows that scratch can be read, and simulated time is dear.
        span = range(
            commands.step if self._context.traits.fresh_each_scenario else initiator.guard.reach.bytes
        )
        if (content := self._read(initiator, span)) is not None:
            earlier = self.copy.image()
            self._store(initiator, {0: earlier + content[len(earlier) :]})
            self.complete = True

    def save(self, initiator: Initiator, span: range) -> bytes | None:
        """Gives what these bytes hold now. An earlier reading stays, since these may be our own data."""
        if (content := self._read(initiator, span)) is not None:
            earlier = self.copy.pieces.get(span.start, b"")
            self._store(initiator, self.copy.pieces | {span.start: earlier + content[len(earlier) :]})
        return content

    def discard(self, initiator: Initiator) -> None:
        """Once scratch has been put back."""
        if self.folder:
            remove_copy(self.folder, initiator.commands)
        self.complete, self.copy, self.folder = False, SavedCopy(self.copy.origin, {}), None
        initiator.guard.reach = initiator.commands.area

    def _store(self, initiator: Initiator, pieces: dict[int, bytes]) -> None:
        copy = SavedCopy(self.copy.origin, pieces)
        if folder := self._context.folder():
            copy.store(folder, initiator.commands)
        self.copy, self.folder = copy, folder

    def _read(self, initiator: Initiator, span: range) -> bytes | None:
        content = initiator.read(span, _ROLE)
        reply = initiator.observer.recent[-1].reply
        if content is None and reply and reply.status in SUSPECTS:
            refusal = f"the target refuses to read scratch, with status {status_text(reply.status)}"
            raise BenchLostError(f"{refusal}; check {SUSPECTS[reply.status]}, or ask `stptester doctor`")
        return content

    def _unit_is_confirmed(self, initiator: Initiator) -> bool:
        """Writes two neighbouring words by their addresses, and looks where they went.

        False if that shows something that only a defect explains.
        """
        step, unit = initiator.commands.step, initiator.commands.declared.address_unit
        first, second = range(step), range(step, 2 * step)
        across = self._read_across(initiator)
        old_one, old_two = self.save(initiator, first), self.save(initiator, second)
        if old_one is None or old_two is None:
            return False
        one, two = unlike(old_one, self._context.random), unlike(old_two, self._context.random)
        initiator.write(first.start, one, _ROLE)
        initiator.write(second.start, two, _ROLE)
        across_after = self._read_across(initiator)
        found_one, found_two = initiator.read(first, _ROLE), initiator.read(second, _ROLE)
        initiator.write(second.start, old_two, _ROLE)
        initiator.write(first.start, old_one, _ROLE)
        if found_one is None or found_two != two:
            return False
        too_near = found_one != one and any(found_one == one[:at] + two[:-at] for at in range(1, step))
        too_far = found_one == one and across is not None and across_after == across
        if too_near or too_far:
            raise BenchLostError(
                f"address_unit under [rmap] is {unit}, but each address of this target holds"
                f" {'more' if too_far else 'fewer'} bytes; correct it (a target with 32-bit word addresses"
                " has 4)"
            )
        return found_one == one and (across is None) == (across_after is None)

    def _read_across(self, initiator: Initiator) -> bytes | None:
        """Bytes that lie in the first two words, unless address_unit is too small: then they lie between.

        None if no address lies between the two words, or if the target refuses it.
        """
        commands = initiator.commands
        step = commands.step
        if 2 * step in commands.read_sizes:
            both = initiator.read(range(2 * step), _ROLE)
            return both and both[step:]
        if step // 2 < commands.declared.address_unit:
            return None
        return initiator.read(range(step // 2, step // 2 + step), _ROLE)
