"""One packet to the target, with all that follows from it: a branch of the trace."""

from dataclasses import dataclass, field

from stptester.records import Measured, Record
from stptester.rmap.observer.expectation import Expectation
from stptester.rmap.wire.packet import Reply


@dataclass(eq=False)
class Transaction:
    number: int
    #: Each of its states carries these.
    atoms: tuple[str, ...]
    sent_ns: int
    #: By when any answer has come, allowing for those that it waits behind.
    deadline_ns: int
    expectation: Expectation
    #: The bytes of scratch that it names; None if that cannot be told, or is not all in scratch.
    span: range | None
    #: The data that a scenario expects of a read, and the mask to compare it under.
    expected: tuple[bytes, bytes] | None = None
    #: What its bytes and its reply's take on the link.
    transit_ns: int = 0
    answered: bool = False
    #: Whether its time has passed with no answer, or the target has shown that it is past it.
    is_over: bool = False
    #: Whether a read had shown its place before it wrote there.
    overwrote_known: bool = False
    #: Of an RMW that succeeded, the bytes that it found.
    replaced: bytes | None = None
    #: The first reply, if its header could be read and its data is good.
    reply: Reply | None = None
    #: The commands that may have written while this one was under way, in an order that nobody knows.
    rivals: list["Transaction"] = field(default_factory=list)

    def __post_init__(self) -> None:
        command = self.expectation.command
        #: The transaction id; None if the header is not whole.
        self.id = command.transaction if command else None

    @property
    def reply_due(self) -> bool:
        return "reply_due" in self.atoms

    @property
    def may_write(self) -> bool:
        command = self.expectation.command
        return not self.expectation.dropped and command is not None and command.carries_data

    @property
    def owes_nothing(self) -> bool:
        """Whether a good target need not answer it, and may not store any of it."""
        may_be_executed = self.expectation.correct or self.expectation.may_store_despite_errors
        return not (self.reply_due or may_be_executed or "overlapping" in self.atoms)

    def label(self, record: Record, *atoms: str, note: str = "", measured: Measured | None = None) -> Record:
        """Makes the record a state on this branch."""
        record.event, record.packet, record.atoms = "state", self.number, atoms + self.atoms
        record.note, record.measured = note, measured
        return record
