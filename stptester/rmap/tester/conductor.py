"""An RMAP scenario's steps, and the probes around them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import TypeGuard

from stptester import protocol
from stptester.bench.steps import Restart, Wait, duration_ns
from stptester.findings import Finding
from stptester.records import Record, Role
from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.tester import steps
from stptester.rmap.tester.backup import Backup
from stptester.rmap.tester.caller import Caller, ScriptCaller
from stptester.rmap.tester.case import FIRST_PLACE, GUARD_BYTES, RECOVERY, Case, unlike
from stptester.rmap.tester.commands import GRAIN
from stptester.rmap.tester.doctor import TargetCheckup
from stptester.rmap.tester.initiator import Initiator, Unanswered
from stptester.rmap.tester.planner import Planned, count_of
from stptester.rmap.tester.registers import expected_of, register_command
from stptester.rmap.wire.packet import Operation

_PROBES = 2
_BLOCK_BYTES = 128
# Either follows from a set-up command that failed, so the run cannot pass.
_UNSAVED = "writes were not tested, because the tester could not save the contents of scratch first"
_UNCONFIRMED = "only the start of scratch was tested, because the tester could not confirm `address_unit`"


class _Unsaved(Exception):
    """This is no skip, which would hide the replies that kept scratch from being saved."""


@dataclass
class Carryover:
    """What the tester keeps from one scenario to the next."""

    backup: Backup
    random: Random


class Conductor(protocol.Conductor):
    def __init__(self, initiator: Initiator, carryover: Carryover, scripted: bool) -> None:
        self._scripted = scripted
        self.traffic = self._initiator = initiator
        self._commands = initiator.commands
        self._carryover = carryover
        self._random = carryover.random
        self._given_up = self._left_out = self._is_called = False
        #: The bare commands that have not been waited for yet.
        self._open: deque[Transaction] = deque()
        #: The blocks of scratch that bare commands have named.
        self._blocks: set[range] = set()

    def caller(self) -> Caller:
        self._is_called = True
        return (ScriptCaller if self._scripted else Caller)(self, self._initiator, self._carryover.backup)

    def examine(self, records: Sequence[Record]) -> Iterator[Finding]:
        return TargetCheckup(self._initiator, self._carryover.backup, records).findings()

    def perform(self, planned: Iterable[Planned]) -> None:
        """The trace shows the good command that got no reply; the steps after it are not tried."""
        self._given_up &= not self._scripted
        steps_left = list(planned)
        with self._giving_up():
            if not (self._given_up or self._is_called):
                self._fill_blocks([each for each in steps_left if _is_bare(each)])
            for step, following in pairwise([*steps_left, None]):
                if step is not None and not self._given_up:
                    self._perform(step, before_bare=_is_bare(following))

    def finish_steps(self) -> None:
        with self._giving_up():
            if not self._given_up:
                self._await_open(0)
                for block in sorted(self._blocks, key=lambda block: block.start):
                    self._initiator.read(block)

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        try:
            yield
        except Unanswered:
            self._given_up = True
        except _Unsaved:
            self._given_up = True
            self.traffic.note("omitted", _UNSAVED)

    def _perform(self, step: Planned, before_bare: bool) -> None:
        initiator = self._initiator
        if not _is_bare(step):
            self._await_open(0)
        match step:
            case Case():
                for case in step.each(self._commands.area.bytes):
                    (self._send_bare if case.bare else self._try)(case)
            case steps.Sweep():
                self._sweep()
            case steps.Overlap():
                for _ in range(step.overlap):
                    self._overlap()
            case steps.Read() | steps.Write():
                command = register_command(step, self._commands)
                area, unit = self._commands.area, self._commands.declared.address_unit
                if area.holds(command.address, 1, unit) and command.carries_data:
                    self._require_backup()
                initiator.poll(command, count_of(step), expected_of(step))
            case Wait(wait="settled"):
                initiator.settle()
            case Wait():
                initiator.wait(duration_ns(step.wait, self._commands.bench.timings().by_name))
            case Restart():
                self._prepare(range(FIRST_PLACE))
                initiator.settle()
                initiator.restart_link()
                if not before_bare:
                    self._recover()
                    initiator.read(range(FIRST_PLACE))

    def _try(self, case: Case) -> None:
        initiator = self._initiator
        if case.faults or case.operation is not Operation.READ:
            self._require_backup()
        if not self._within_reach(case.watched):
            return
        self._prepare(case.watched)
        transaction = self._send(case)
        # Where the target has room for the next command too, its silence is watched meanwhile.
        overlaps = (
            transaction.owes_nothing and self._commands.writer and (self._commands.declared.depth or 1) > 1
        )
        if not (overlaps or initiator.finish(transaction)) and transaction.reply_due and not case.faults:
            raise Unanswered
        if case.faults:
            self._recover()
        initiator.read(case.watched)

    def _send(self, case: Case) -> Transaction:
        initiator = self._initiator
        old = initiator.known(case.place) or bytes(case.size)
        command = case.command(self._commands, old, self._random, next(initiator.ids))
        forms = case.forms(command, self._commands, initiator.guard)
        role = "addressed" if case.has_own_address else None
        return initiator.send(forms[case.form % len(forms)], role, fault="+".join(case.faults))

    def _send_bare(self, case: Case) -> None:
        if case.faults or case.operation is not Operation.READ:
            self._require_backup()
        named = range(min(case.named.stop, self._commands.area.bytes))
        if not (case.has_own_address or self._within_reach(named)):
            return
        depth, together = self._commands.declared.depth or 1, case.bare and case.bare.together
        # If the target has room for the next command too, a dropped one's silence is watched meanwhile.
        only_silent = all(each.owes_nothing for each in self._open)
        self._await_open(depth - 1 if together or only_silent else 0)
        if together and only_silent and 0 < len(self._open) == depth - 1:
            # Its reply shows that the target is past them, which silence would take reply_within for each.
            self._initiator.read(range(GRAIN))
            self._open.clear()
        self._open.append(transaction := self._send(case))
        if not (together or transaction.owes_nothing):
            self._await_open(0)

    def _await_open(self, most: int) -> None:
        while len(self._open) > most:
            oldest = self._open.popleft()
            if not self._initiator.finish(oldest) and oldest.reply_due and oldest.expectation.correct:
                raise Unanswered

    def _fill_blocks(self, cases: list[Case]) -> None:
        """Whole blocks are written and read, since a defect at a boundary may spoil both in the same way."""
        reach = self._initiator.guard.reach.bytes
        places = {each.place for case in cases if not case.has_own_address for each in case.each(reach)}
        for start in sorted({at for place in places for at in _block_starts(place, reach)}):
            self._blocks.add(block := range(start, min(start + _BLOCK_BYTES, reach)))
            self._prepare(block)

    def _sweep(self) -> None:
        self._require_backup()
        everything = range(self._commands.area.bytes)
        if not self._within_reach(everything):
            everything = range(self._initiator.guard.reach.bytes)
        self._fill(everything)
        # A range check that is off by one shows only in a command that begins at the last word.
        self._fill(everything[-max(self._commands.write_sizes[-1], self._commands.read_sizes[-1]) :])

    def _overlap(self) -> None:
        """Each command has a place of its own, so that their order does not matter."""
        initiator, commands = self._initiator, self._commands
        size = min(GRAIN, commands.write_sizes[0], commands.read_sizes[0])
        watched = range(FIRST_PLACE + GRAIN * (commands.declared.depth or 1))
        self._require_backup()
        if not self._within_reach(watched):
            return
        self._prepare(watched)
        batch = []
        for at in watched[FIRST_PLACE::GRAIN]:
            operation = self._random.choice((Operation.READ, commands.writer or Operation.READ))
            batch.append(commands.at(operation, at, self._new_data(range(at, at + size))))
        begun = [initiator.begin(command) for command in batch]
        answered = [initiator.finish(each) for each in begun]
        if not all(answered):
            raise Unanswered
        initiator.read(watched)

    def _prepare(self, watched: range) -> None:
        """Makes each of these bytes known, so that any change to them shows."""
        if self._initiator.known(watched) is not None:
            return
        unknown = [at for at in watched[::GRAIN] if self._initiator.known(range(at, at + GRAIN)) is None]
        if unknown:
            self._fill(range(unknown[0], unknown[-1] + GRAIN))

    def _fill(self, span: range) -> None:
        if self._commands.writer and self._carryover.backup.complete:
            self._initiator.write(span.start, self._new_data(span))
        self._initiator.read(span)

    def _recover(self) -> None:
        """A good write beside the faulty command's place, so that it hides nothing there."""
        if self._commands.writer and self._carryover.backup.complete:
            size = min(len(RECOVERY), self._commands.write_sizes[0])
            self._initiator.write(RECOVERY.start, self._new_data(RECOVERY[:size]))

    def _new_data(self, span: range) -> bytes:
        return unlike(self._initiator.known(span) or bytes(len(span)), self._random)

    def _require_backup(self) -> None:
        if not self._carryover.backup.complete:
            raise _Unsaved

    def _within_reach(self, watched: range) -> bool:
        within = watched.stop <= self._initiator.guard.reach.bytes
        if not (within or self._left_out):
            self._left_out = True
            self.traffic.note("omitted", _UNCONFIRMED)
        return within

    def open(self, greet: bool, revive: bool) -> bool:
        initiator, carryover = self._initiator, self._carryover
        if greet:
            # An earlier run may have been killed with a reply on its way.
            initiator.wait(self._commands.bench.timing.reply_within)
        alive = self._probe("opening") or (revive and self._revive())
        if alive and not (carryover.backup.complete or self._scripted):
            with suppress(Unanswered):
                carryover.backup.make(initiator)
        return alive

    def _revive(self) -> bool:
        return try_restart(self._initiator) and self._probe("opening")

    def close(self, alive: bool, cut_short: bool) -> None:
        self._initiator.settle()
        if alive:
            self._probe("closing")

    def _probe(self, role: Role) -> bool:
        initiator = self._initiator
        probe = self._commands.sample(Operation.READ, self._commands.read_sizes[-1])
        return any(initiator.finish(initiator.begin(probe, role)) for _ in range(_PROBES))


def _is_bare(step: Planned | None) -> TypeGuard[Case]:
    return isinstance(step, Case) and step.bare is not None


def _block_starts(place: range, reach: int) -> range:
    """Of the blocks that hold the place and its guards."""
    start = max(place.start - GUARD_BYTES, 0)
    return range(start - start % _BLOCK_BYTES, min(place.stop + GUARD_BYTES, reach), _BLOCK_BYTES)


def try_restart(initiator: Initiator) -> bool:
    """Restarts the link, if it can and may be."""
    if possible := not initiator.guard.permissions.why_no_restart():
        initiator.restart_link()
    return possible
