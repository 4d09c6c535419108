"""A capture, which may lack its beginning, hold other nodes' exchanges, and have lost packets."""

from collections import OrderedDict, deque
from collections.abc import Hashable

from stptester.records import Check, Record, Start
from stptester.rmap.describer import Describer
from stptester.rmap.observer.answers import Answer, match
from stptester.rmap.observer.expectation import Expectation
from stptester.rmap.observer.observer import Observer
from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.settings import Characteristics
from stptester.rmap.wire.packet import Command, Operation, Reply
from stptester.rmap.wire.wording import format_address
from stptester.text import first_bytes

_REMEMBERED_ELSEWHERE = 16_384
_REMEMBERED_WRITES = 256
_SHOWN_BYTES = 8
#: A command that was lost in a disturbance, and its reply, may have taken the time of so many bytes.
_LOST_BYTES = 1 << 16

CAPTURE_CHECKS = tuple(
    Check(
        rule,
        "A read returns what was written.",
        f"AG(not_kept & no_scratch & {atom} -> false)",
        doubt=(
            "That is normal for a register. If this address is plain memory, include it in `scratch` under"
            " [rmap], and the difference becomes a failure. If it is a register, set `scratch` to other"
            " memory, and this address is not judged."
        ),
        optional=True,
        invariant=True,
    )
    for rule, atom in (("write", "write"), ("write-verified", "verified_write"), ("read", "read"))
)


class CaptureObserver(Observer):
    """What says nothing about the target stays a `log` record, so that another bench file can claim it."""

    def __init__(self, start: Start, slack_ns: int = 0) -> None:
        super().__init__(start, slack_ns)
        self._describer, self._slack_ns = Describer(self._bench), slack_ns
        self._depth = self._bench.rmap.depth or 1
        self._elsewhere = _Elsewhere()
        self._writes = _Writes(self._bench.rmap)
        self._target_answered = False
        #: The last disturbance, and until when a reply may come to a command that was lost there.
        self._disturbance, self._blind_until_ns = Record("disturbance", -1), -1

    def observe(self, record: Record, /) -> list[Record]:
        self._expire(record.t)
        if record.event == "disturbance":
            return [record, *self._disturbed(record)]
        if record.bytes is None:
            return super().observe(record)
        data = bytes.fromhex(record.bytes)
        identity = self._describer.dissect(data, False, record.dir).identity
        ours = identity.judged and not (record.dir == "in" and self._is_anothers(record.t, identity.exchange))
        if identity.judged and not ours:
            record.note = "it answers a command to another node"
        if record.eep and (record.dir == "in" or not ours):
            cause = Record("disturbance", record.t, note="a packet ends with EEP, as after a link error")
            if ours:
                self._alone(record, "rcv", "spoiled", note=cause.note)
            return [record, *self._disturbed(cause), *(self._spoil_newest(cause) if ours else ())]
        if record.dir == "out" and identity.exchange:
            self._elsewhere.sent(record.t, identity.exchange, record.t + self._patience_ns, ours=ours)
        if not ours:
            return [record]
        return self._command(record) if record.dir == "out" else self._reply(record, identity.exchange)

    @property
    def _patience_ns(self) -> int:
        """How long any reply may take."""
        return self._depth * (self._bench.timing.reply_within + self._longest_transit_ns) + self._slack_ns

    def _expire(self, t: int) -> None:
        super()._expire(t - self._slack_ns)

    def _disturbed(self, disturbance: Record) -> list[Record]:
        self._disturbance = disturbance
        self._blind_until_ns = disturbance.t + self._patience_ns + _LOST_BYTES * self._byte_ns
        # A write to any address may have been lost here.
        self.scratch.model.forget()
        self._writes.forget()
        return self._spoil_waiting(disturbance.t)

    def _spoil_waiting(self, t: int) -> list[Record]:
        """They keep their places in the target's queue, but no longer claim a reply by its id."""
        states = []
        for each in self._waiting:
            if "spoiled" not in each.atoms:
                each.atoms, each.id = (*each.atoms, "spoiled"), None
                self._blind_until_ns = max(self._blind_until_ns, each.deadline_ns + self._slack_ns)
                states.append(each.label(Record("state", t), note=self._disturbance.note))
        return states

    def _spoil_newest(self, cause: Record) -> list[Record]:
        """A cut packet may be the newest command's reply, which a blocked link held up however long."""
        newest = self.recent[-1] if self.recent else None
        if newest is None or newest.answered or "spoiled" in newest.atoms:
            return []
        newest.atoms += ("spoiled",)
        return [newest.label(Record("state", cause.t), note=cause.note)]

    def _command(self, record: Record) -> list[Record]:
        output = super().observe(record)
        transaction = self.recent[-1]
        if self._may_wait_behind_unseen(record.t):
            transaction.deadline_ns = max(transaction.deadline_ns, record.t + self._patience_ns)
        self._writes.sent(transaction)
        if self._disturbance.t >= 0 and record.t <= self._disturbance.t + self._slack_ns:
            # The clock cannot tell which came first.
            output += self._spoil_waiting(record.t)
        return output

    def _atoms_of(self, expectation: Expectation, t: int) -> list[str]:
        atoms = super()._atoms_of(expectation, t)
        return ["behind", *atoms] if self._may_wait_behind_unseen(t) and "behind" not in atoms else atoms

    def _may_wait_behind_unseen(self, t: int) -> bool:
        may_predate = t <= self._patience_ns and not self._target_answered
        return self._depth > 1 and (may_predate or t <= self._blind_until_ns)

    def _reply(self, record: Record, exchange: Hashable) -> list[Record]:
        if not self._awaiting(exchange):
            if record.t <= self._blind_until_ns and self._may_answer_a_lost_command(exchange):
                return self._reply_to_lost_command(record)
            if exchange and record.t <= self._patience_ns and self._may_answer_an_earlier_command(exchange):
                self._alone(record, "stale")
                return [record]
        output = super().observe(record)
        if exchange and self._elsewhere.awaits(record.t, exchange) and "answer" in record.atoms:
            record.atoms += ("ambiguous",)
        return output

    def _awaiting(self, exchange: Hashable) -> list[Transaction]:
        return [each for each in self._waiting if each.id is not None and _exchange_of(each) == exchange]

    def _is_anothers(self, t: int, exchange: Hashable) -> bool:
        """Whether this packet from the target's side answers a command that was left out."""
        if exchange is None:
            # Its header is damaged, so only the times can tell.
            return not self._waiting and self._elsewhere.awaits_any(t)
        return not self._awaiting(exchange) and self._elsewhere.take_reply(exchange)

    def _may_answer_a_lost_command(self, exchange: Hashable) -> bool:
        return exchange is not None or all("spoiled" in each.atoms for each in self._waiting)

    def _may_answer_an_earlier_command(self, exchange: Hashable) -> bool:
        """With one command at a time, an id that the capture shows belongs to that command."""
        same = [each for each in self.recent if _exchange_of(each) == exchange]
        return not same or (self._depth > 1 and all(each.answered for each in same))

    def _reply_to_lost_command(self, record: Record) -> list[Record]:
        self._alone(record, "rcv", "spoiled", note=self._disturbance.note)
        self.scratch.model.forget()
        if spoiled := next((each for each in self._waiting if "spoiled" in each.atoms), None):
            self._waiting.remove(spoiled)
            return [record]
        # They were sent while the target was busy with a command that the capture lacks.
        return [record, *self._spoil_waiting(record.t)]

    def _match(self, record: Record, data: bytes) -> Answer | None:
        """Ids may recur, so the commands that are still open are tried first."""
        waiting = [each for each in self._waiting if "spoiled" not in each.atoms]
        answer = match(data, record.eep, waiting, waiting)
        if answer and answer.decoded and answer.transaction:
            reply = answer.decoded.reply
            if _exchange_of(answer.transaction) == (reply.initiator, reply.transaction):
                return answer
        return match(data, record.eep, self.recent, waiting)

    def _conclude(self, transaction: Transaction, answer: Answer, t: int) -> list[Record]:
        self._target_answered = True
        states = super()._conclude(transaction, answer, t)
        if not answer.ambiguous:
            states += self._writes.compare(transaction, t)
        return states


def _exchange_of(transaction: Transaction) -> Hashable:
    command = transaction.expectation.command
    return command and (command.initiator, command.transaction)


class _Elsewhere:
    """The commands that went to other nodes, whose replies may look just like the target's."""

    def __init__(self) -> None:
        #: Until when each awaits its reply; -1 once it has had one.
        self._due_ns: OrderedDict[Hashable, int] = OrderedDict()

    def sent(self, t: int, exchange: Hashable, due_ns: int, *, ours: bool) -> None:
        if not ours:
            self._due_ns[exchange] = due_ns
            self._due_ns.move_to_end(exchange)
            if len(self._due_ns) > _REMEMBERED_ELSEWHERE:
                self._due_ns.popitem(last=False)
        elif not self.awaits(t, exchange):
            self._due_ns.pop(exchange, None)

    def awaits(self, t: int, exchange: Hashable) -> bool:
        return t <= self._due_ns.get(exchange, -1)

    def awaits_any(self, t: int) -> bool:
        return self.awaits(t, next(reversed(self._due_ns), None))

    def take_reply(self, exchange: Hashable) -> bool:
        if exchange in self._due_ns:
            self._due_ns[exchange] = -1
        return exchange in self._due_ns


class _Writes:
    """Outside scratch, an address may be a register. So a difference there is pointed at, and no failure."""

    def __init__(self, declared: Characteristics) -> None:
        self._unit = declared.address_unit
        self._atoms = ("not_kept",) if declared.scratch else ("not_kept", "no_scratch")
        self._newest_first: deque[tuple[Transaction, Command]] = deque(maxlen=_REMEMBERED_WRITES)

    def forget(self) -> None:
        self._newest_first.clear()

    def sent(self, transaction: Transaction) -> None:
        if transaction.may_write and (command := transaction.expectation.command):
            self._newest_first.appendleft((transaction, command))

    def compare(self, read: Transaction, t: int) -> list[Record]:
        """Each byte that was read is held against the last write to it."""
        command, reply, unit = read.expectation.command, read.reply, self._unit
        if read.span is not None:
            return []
        if not (command and reply and command.operation is Operation.READ and _succeeded(read, reply)):
            return []
        start = command.address * unit
        unmatched = (1 << len(reply.data)) - 1  # A bit for each byte that no later write has named.
        for write, written in self._newest_first:
            offset = written.address * unit - start
            low, high = max(offset, 0), min(offset + written.size, len(reply.data))
            if low >= high:
                continue
            named = (1 << high) - (1 << low)
            stored = written.operation is not Operation.RMW and _succeeded(write, write.reply)
            comparable = stored and write not in read.rivals and unmatched & named == named
            due, found = written.data[low - offset : high - offset], reply.data[low:high]
            if comparable and due != found:
                note = (
                    f"packet {write.number} wrote {first_bytes(due, _SHOWN_BYTES)} to"
                    f" {format_address(command.address + low // unit)}, but packet {read.number} read back"
                    f" {first_bytes(found, _SHOWN_BYTES)}"
                )
                return [each.label(Record("state", t), *self._atoms, note=note) for each in (write, read)]
            unmatched &= ~named
            if not unmatched:
                break
        return []


def _succeeded(transaction: Transaction, reply: Reply | None) -> bool:
    """As a correct command to successive addresses."""
    if not transaction.expectation.correct or "single_address" in transaction.atoms:
        return False
    return reply.status == 0 if reply else "wants_reply" not in transaction.atoms
