"""What a Python script gets back from the RMAP tester."""

from collections.abc import Sequence
from contextlib import suppress

from stptester import protocol
from stptester.bench.steps import Restart, Wait
from stptester.errors import NoReply, Refused
from stptester.rmap.tester.backup import Backup
from stptester.rmap.tester.initiator import Initiator, Unanswered
from stptester.rmap.tester.planner import Planned, count_of
from stptester.rmap.tester.registers import expected_of, register_command
from stptester.rmap.tester.restorer import Restorer
from stptester.rmap.tester.steps import Read, Write
from stptester.rmap.wire.packet import status_text
from stptester.rmap.wire.wording import format_address


class Caller(protocol.Caller):
    """For a test, which leaves a refusal or a missing reply to its checks."""

    def __init__(self, conductor: protocol.Conductor, initiator: Initiator, backup: Backup) -> None:
        super().__init__(conductor)
        self._initiator = initiator
        self._backup = backup

    def call(self, planned: Sequence[Planned]) -> object:
        recent = self._initiator.observer.recent
        before = recent[-1] if recent else None
        self.conductor.perform(planned)
        reply = recent[-1].reply if isinstance(planned[0], Read) and recent[-1] is not before else None
        return reply.data if reply and not reply.status else None


class ScriptCaller(Caller):
    """For a script: each call sends what it says and no more."""

    def call(self, planned: Sequence[Planned]) -> object:
        match step := planned[0]:
            case Read() | Write():
                return self._transact(step)
            case Wait():
                self.conductor.perform(planned)
            case Restart():
                self._initiator.settle()
                self._initiator.restart_link()
            case _:
                self._in_scratch(planned)
        return None

    def _transact(self, step: Read | Write) -> bytes | Exception | None:
        initiator = self._initiator
        command = register_command(step, initiator.commands)
        what = f"the {command.operation} at {format_address(command.address)}"
        try:
            initiator.poll(command, count_of(step), expected_of(step))
        except Unanswered:
            return NoReply(f"{what} got no reply")
        reply = initiator.observer.recent[-1].reply
        if reply is None:
            return NoReply(f"the reply to {what} is damaged")
        if reply.status:
            return Refused(
                f"the target refused {what}, with status {status_text(reply.status)}", reply.status
            )
        return reply.data if isinstance(step, Read) else None

    def _in_scratch(self, planned: Sequence[Planned]) -> None:
        """Scratch is put back at once. Doing it later would undo what the script has written since."""
        initiator, backup = self._initiator, self._backup
        with suppress(Unanswered):
            backup.make(initiator)
        self.conductor.perform(planned)
        if not Restorer(initiator, lambda _: None).put_back(backup.copy.pieces):
            backup.discard(initiator)
