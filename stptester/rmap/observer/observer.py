"""Traffic into states. It needs no stimulus of ours, so it judges any initiator's traffic alike."""

from collections import deque
from collections.abc import Callable
from itertools import takewhile

from stptester.records import Measured, Record, Start
from stptester.rmap.observer.answers import Answer, match
from stptester.rmap.observer.expectation import Expectation, expect
from stptester.rmap.observer.replies import facts_of
from stptester.rmap.observer.scratch import ScratchWatch
from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.settings import Bench
from stptester.rmap.wire.codec import Fault, reply_header_size
from stptester.rmap.wire.packet import Command, Operation
from stptester.rmap.wire.wording import read_packet

# Enough for a late reply to find its command; it keeps an endless capture in constant memory.
_REMEMBERED = 300
#: A good write and a good read: some defects show only in the one, and some only in the other.
_COMMANDS_OF_A_RECOVERY = 2
_INHERITED = {"opening": ("probe", "opening"), "closing": ("probe", "closing"), "register": ("register",)}
_LINK_ATOMS = {"restart": "restart", "down": "link_down", "up": "link_up"}


class Observer:
    def __init__(self, start: Start, slack_ns: int = 0) -> None:
        """Every deadline is in a formula's window, so a stall's slack changes no state."""
        self._bench = bench = Bench.of(start.bench)
        self._byte_ns, self._latency_ns = start.byte_ns, start.latency_ns
        self._unprobed = not (start.scenario and start.scenario.probed)
        self.scratch = ScratchWatch(bench.rmap)
        self.recent: deque[Transaction] = deque(maxlen=_REMEMBERED)
        #: Those that are unanswered, and whose time is not over.
        self._waiting: list[Transaction] = []
        self._numbers = self._longest_transit_ns = 0
        self._alive = False
        self._usual_path = b""
        #: Puts the last fault into words, which takes long and is rarely needed.
        self._last_fault: Callable[[], str] = str
        #: How many good commands are still to show a recovery from it.
        self._recovering = 0

    def observe(self, record: Record, /) -> list[Record]:
        output = [record, *self._held_back(record)] if record.ns else [record]
        self._expire(record.t)
        if record.bytes is not None and record.dir == "out":
            output += self._sent(record, bytes.fromhex(record.bytes))
        elif record.bytes is not None and record.dir == "in":
            output += self._received(record, bytes.fromhex(record.bytes))
        elif record.link is not None:
            record.event, record.atoms = "state", ("tester", _LINK_ATOMS[record.link])
            if record.link != "up":
                self._last_fault, self._recovering = lambda: "a link restart", _COMMANDS_OF_A_RECOVERY
        return output

    def deadline_ns(self) -> int:
        """A second reply has as long to come as the first."""
        return max((each.deadline_ns for each in self.recent if "probe" not in each.atoms), default=0)

    def _held_back(self, record: Record) -> list[Record]:
        """The target's flow control has delayed the bytes that are under way."""
        for each in self._waiting or list(self.recent)[-1:]:
            each.deadline_ns += record.ns
            each.transit_ns += record.ns
            self._longest_transit_ns = max(self._longest_transit_ns, each.transit_ns)
        return [Record("delay", record.t, ns=self._longest_transit_ns)]

    def _expire(self, t: int) -> None:
        for each in [each for each in self._waiting if each.deadline_ns < t]:
            self._conclude_silent(each, t)

    def _conclude_silent(self, transaction: Transaction, t: int) -> None:
        self._waiting.remove(transaction)
        transaction.is_over = True
        in_doubt = "overlapping" in transaction.atoms or "spoiled" in transaction.atoms
        sure = not (transaction.reply_due or transaction.expectation.optional or in_doubt)
        if "probe" not in transaction.atoms:
            self.scratch.concluded(transaction, t, executed=True if sure else None)

    # To the target

    def _sent(self, record: Record, data: bytes) -> list[Record]:
        expectation = expect(data, record.eep, self._bench)
        command, transit_ns = expectation.command, self._transit_ns(data, expectation)
        atoms = (*_INHERITED.get(record.role or "", ()), *self._atoms_of(expectation, record.t))
        note = self._note_fault(record, data, expectation, atoms)
        if note:
            atoms += ("recovering",)
        queue = self._waiting[-(self._bench.rmap.depth or 1) :]
        begins_ns = max([record.t, *(each.deadline_ns for each in queue if "overlapping" not in atoms)])
        expected = record.expected or record.labels  # Older traces have it in `labels`.
        transaction = Transaction(
            self._numbers + 1,
            atoms,
            record.t,
            begins_ns + self._bench.timing.reply_within + transit_ns,
            expectation,
            self.scratch.span_of(command) if command and expectation.dropped != "header_crc" else None,
            (bytes.fromhex(expected[0]), bytes.fromhex(expected[1])) if len(expected) == 2 else None,
        )
        transaction.transit_ns = transit_ns
        self._begin(transaction)
        transaction.label(record, "tester", "snd", note=note)
        if transit_ns <= self._longest_transit_ns:
            return []
        self._longest_transit_ns = transit_ns
        return [Record("delay", record.t, ns=transit_ns)]

    def _begin(self, transaction: Transaction) -> None:
        for other in self._waiting:
            if transaction.may_write:
                other.rivals.append(transaction)
            if other.may_write:
                transaction.rivals.append(other)
        self._numbers += 1
        if len(self.recent) == _REMEMBERED:
            # Else each would keep the one before it alive.
            self.recent[0].rivals.clear()
        self.recent.append(transaction)
        self._waiting.append(transaction)
        if len(self._waiting) > _REMEMBERED:
            self.scratch.concluded(self._waiting.pop(0), transaction.sent_ns, executed=None)

    def _atoms_of(self, expectation: Expectation, t: int) -> list[str]:
        command, errors = expectation.command, expectation.errors
        ahead = sum("probe" not in each.atoms for each in self._waiting)
        overlapping = ahead >= (self._bench.rmap.depth or 1)
        atoms = ["behind", "overlapping"] if overlapping else ["behind"] if ahead else []
        if expectation.dropped or command is None:
            return [*atoms, "faulty", expectation.dropped, *expectation.likeness]
        atoms += ["command", "faulty" if errors else "correct", *errors]
        if len(errors) > 1:
            atoms.append("several")
        if errors and expectation.data_is_good and errors.keys() <= {"too_much", "eep"}:
            atoms.append("after_data_crc")
        if command.wants_reply:
            atoms.append("wants_reply")
            if not (overlapping or expectation.may_be_ignored):
                atoms.append("reply_due")
        return [*atoms, *self._kind_atoms(command)]

    def _kind_atoms(self, command: Command) -> list[str]:
        if command.operation is None:
            return []
        facts = {
            command.operation.replace("-", "_"): True,
            "single_address": not command.increments,
            "zero_length": not command.length,
            "reply_address": bool(command.reply_address),
            "padded_reply_address": len(command.reply_path) < len(command.reply_address),
            "zero_reply_address": command.reply_path == b"\0",
            "unknown_formula": command.operation is Operation.RMW and not self._bench.rmap.rmw_formula,
        }
        return [atom for atom, holds in facts.items() if holds]

    def _note_fault(
        self, record: Record, data: bytes, expectation: Expectation, atoms: tuple[str, ...]
    ) -> str:
        """For a good command that follows a fault, gives that fault in words."""
        if "probe" in atoms or expectation.may_be_ignored:
            return ""
        if not expectation.correct:
            errors = ", ".join(expectation.errors) or expectation.dropped
            number, eep = self._numbers + 1, record.eep
            self._last_fault = lambda: (
                f"the faulty packet {number} ({read_packet(data, eep)}; fault: {errors})"
            )
            self._recovering = _COMMANDS_OF_A_RECOVERY
        elif self._recovering:
            self._recovering -= 1
            return f"sent after {self._last_fault()}"
        return ""

    def _transit_ns(self, data: bytes, expectation: Expectation) -> int:
        """The command's bytes and the reply's."""
        command, size = expectation.command, len(data)
        if command and not expectation.dropped:
            size += len(command.reply_path) + reply_header_size(command.instruction) + 1
            if expectation.correct and command.operation is not Operation.WRITE:
                size += command.size
        return size * self._byte_ns + 2 * self._latency_ns

    # From the target

    def _received(self, record: Record, data: bytes) -> list[Record]:
        answer = self._match(record, data)
        if answer and answer.transaction:
            return self._answered(record, data, answer, answer.transaction)
        silent = [each for each in self._waiting if "wants_reply" not in each.atoms]
        others_may_talk = self._bench.device.other_traffic
        to_another = (
            answer and answer.decoded and answer.decoded.reply.initiator != self._bench.tester.address
        )
        if not data:
            self._alone(record, "background")
        elif others_may_talk and (answer is None or (to_another and not self._bench.link.direct)):
            self._alone(record, "background", "other_traffic")
        elif answer is None and silent:
            silent[-1].label(
                record, "tester", "rcv", "junk", note=(f"this is not an RMAP reply: {data[:32].hex(' ')}")
            )
        elif self._may_predate(record):
            self._alone(record, "stale")
        else:
            note = (
                "this reply matches no command that the tester sent"
                if answer
                else f"this is not an RMAP reply: {data[:32].hex(' ')}"
            )
            self._alone(record, "rcv", "unexpected", note=note)
        return []

    def _match(self, record: Record, data: bytes) -> Answer | None:
        return match(data, record.eep, self.recent, self._waiting)

    def _may_predate(self, record: Record) -> bool:
        if self._unprobed:
            return record.t <= self._bench.timings().by_name["queue_within"]
        return not self._alive

    def _alone(self, record: Record, *atoms: str, note: str = "") -> None:
        self._numbers += 1
        record.event, record.packet = "state", self._numbers
        record.atoms, record.note = ("tester", *atoms), note

    def _answered(
        self, record: Record, data: bytes, answer: Answer, transaction: Transaction
    ) -> list[Record]:
        facts = facts_of(answer, transaction, data, self._bench, self._usual_path)
        first = not transaction.answered
        if "correct" in transaction.atoms and "reply_address" not in transaction.atoms:
            self._usual_path = answer.path
        if not first:
            facts["surplus"] = ""
        # In a capture, an EEP may be the link's doing.
        if answer.ambiguous or (record.eep and self._unprobed):
            facts["ambiguous"] = ""
        if "probe" in transaction.atoms:
            facts["alive"], self._alive = "", True
        timed = first and transaction.reply_due and "behind" not in transaction.atoms
        limit_ns = transaction.deadline_ns - transaction.sent_ns
        measured = Measured("reply time", record.t - transaction.sent_ns, 0, limit_ns) if timed else None
        note = "; ".join(filter(None, facts.values()))
        transaction.label(record, "tester", "rcv", *facts, note=note, measured=measured)
        states = self._swallowed_by(transaction, record.t) if facts.keys() & {"malformed", "leaks"} else []
        return states + self._conclude(transaction, answer, record.t) if first else states

    def _swallowed_by(self, earlier: Transaction, t: int) -> list[Record]:
        later = takewhile(lambda each: each is not earlier, reversed(self.recent))
        return [
            each.label(Record("state", t), "swallowed")
            for each in later
            if each.reply_due and not each.answered
        ]

    def _conclude(self, transaction: Transaction, answer: Answer, t: int) -> list[Record]:
        decoded, on_time = answer.decoded, transaction in self._waiting
        transaction.answered = True
        if on_time:
            # The target has read past these, so they take no room in it. A wrong reply to one still counts.
            for each in self._waiting[: self._waiting.index(transaction)]:
                if each.owes_nothing:
                    self._conclude_silent(each, t)
                    each.deadline_ns = min(
                        each.deadline_ns, t + self._bench.timing.reply_within + each.transit_ns
                    )
            self._waiting.remove(transaction)
            # Its turn has come, so a second reply has no queue to wait behind.
            alone_ns = t + self._bench.timing.reply_within + transaction.transit_ns
            transaction.deadline_ns = min(transaction.deadline_ns, alone_ns)
        if decoded and {Fault.EARLY_EOP, Fault.DATA_CRC}.isdisjoint(decoded.faults):
            transaction.reply = decoded.reply
        if "probe" in transaction.atoms:
            return []
        # After a refusal that names no cause, or out of its turn, nothing is sure.
        sure = (
            decoded
            and (on_time or transaction is self.recent[-1])
            and not answer.ambiguous
            and decoded.reply.status != 1
        )
        return self.scratch.concluded(transaction, t, decoded.reply.status == 0 if decoded and sure else None)
