"""Which command a packet from the target answers, and how it compares with what was due."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.settings import Bench
from stptester.rmap.wire.codec import DecodedReply, Fault, find_reply, reply_header_size, resembles_reply
from stptester.rmap.wire.packet import (
    COMMAND_CODE,
    DEFAULT_ADDRESS,
    ECHOED_BITS,
    STATUS_WORDS,
    Command,
    Operation,
    Reply,
    Status,
    is_path,
    status_text,
)
from stptester.rmap.wire.wording import OFFSETS
from stptester.text import first_bytes

_SHOWN_BYTES = 32
_MOST_STATUSES_NAMED = 6

#: Atoms, each with what a reader should know about it.
Facts = dict[str, str]


class Answer(NamedTuple):
    #: None for a reply to nothing that was sent.
    transaction: Transaction | None
    #: None if the header is cut or damaged.
    decoded: DecodedReply | None
    path: bytes = b""
    #: Whether it could answer another command as well.
    ambiguous: bool = False


def match(
    data: bytes, eep: bool, recent: Sequence[Transaction], waiting: Sequence[Transaction]
) -> Answer | None:
    """None for a packet that is no reply. `waiting` are those of `recent` whose time is not over."""
    headers = list(_right_headers(data, eep))
    for path, header in headers:
        same_id = _with_id(header.reply, recent, waiting)
        if same_id and (_explains(same_id[0], path) or _repeats(header.reply, same_id[0])):
            return Answer(same_id[0], header, path, ambiguous=len(same_id) > 1)
    placed = (each for each in headers if is_path(each[0]) or any(_explains(one, each[0]) for one in waiting))
    path, decoded = next(placed, (b"", None))
    alike = [each for each in waiting if _resembles(data, len(path), each.expectation.command)]
    if decoded is None or Fault.PACKET_TYPE in decoded.faults:
        return Answer(alike[-1], None, ambiguous=len(alike) > 1) if alike else None
    # A target that answers a cut header has no id to repeat.
    candidates = alike or [each for each in waiting if each.expectation.dropped]
    if candidates:
        return Answer(candidates[-1], decoded, path, ambiguous=len(candidates) > 1)
    return None if path else Answer(None, decoded)


def _right_headers(data: bytes, eep: bool) -> Iterator[tuple[bytes, DecodedReply]]:
    """Each with the bytes before it. Those of a path or of another protocol can make one by chance."""
    at = -1
    while found := find_reply(data, eep, OFFSETS[at + 1 :]):
        at, header = found
        yield data[:at], header


def _explains(transaction: Transaction, path: bytes) -> bool:
    """Whether these bytes before a reply are path addresses, or what routers left of the command's own."""
    command = transaction.expectation.command
    return is_path(path) or (command is not None and command.reply_address.endswith(path))


def _repeats(reply: Reply, transaction: Transaction) -> bool:
    """Besides the id. That is too much to be chance, whatever bytes come before the reply."""
    command = transaction.expectation.command
    assert command is not None
    same_code = not (command.instruction ^ reply.instruction) & COMMAND_CODE
    return same_code and command.initiator == reply.initiator


def _with_id(
    reply: Reply, recent: Sequence[Transaction], waiting: Sequence[Transaction]
) -> list[Transaction]:
    """Those that fit best. An initiator may use one id for every command."""

    def fit(each: Transaction) -> tuple[bool, ...]:
        command = each.expectation.command
        assert command is not None
        echoes = (command.instruction ^ reply.instruction) & ECHOED_BITS == 0
        return (
            command.initiator == reply.initiator,
            each in waiting,
            each.reply_due and not each.answered,
            echoes,
        )

    wanted = reply.transaction
    same = [each for each in recent if each.id == wanted]
    if len(same) < 2:
        return same
    best = max(map(fit, same))
    fitting = [each for each in same if fit(each) == best]
    return fitting if fitting[0] in waiting else fitting[-1:]


def _resembles(data: bytes, offset: int, command: Command | None) -> bool:
    if command is None:
        return False
    rests = data, data[offset:], data.removeprefix(command.reply_path)
    return any(resembles_reply(rest, command) for rest in rests)


def facts_of(answer: Answer, transaction: Transaction, data: bytes, bench: Bench) -> Facts:
    shown = first_bytes(data, _SHOWN_BYTES)
    if answer.decoded is None:
        return {"answer": "", "malformed": f"its header is cut or damaged: {shown}"}
    reply, command = answer.decoded.reply, transaction.expectation.command
    facts = {"answer": "", "reply": "", **_status_facts(reply, transaction)}
    if problems := list(_format_problems(answer.decoded, transaction, data[len(answer.path) :])):
        facts["malformed"] = f"{', '.join(problems)}: {shown}"
    if command and not transaction.expectation.dropped:
        facts |= _echo_facts(reply, command, bench)
        if bench.link.direct:
            due = command.reply_path
            wrong = f"the path is {answer.path.hex(' ') or 'missing'}, expected {due.hex(' ') or 'none'}"
            facts |= {"right_path": ""} if answer.path == due else {"wrong_path": wrong}
    if transaction.expected:
        facts |= _data_facts(reply.data, *transaction.expected)
    return facts


def _status_facts(reply: Reply, transaction: Transaction) -> Facts:
    expectation, status = transaction.expectation, reply.status
    facts = {f"status_{status}" if status in STATUS_WORDS else "reserved_status": ""}
    if status in expectation.statuses:
        facts["fitting_status"] = ""
    elif "wants_reply" in transaction.atoms:
        due = sorted(expectation.statuses)
        named = " or ".join(map(status_text, due)) if len(due) <= _MOST_STATUSES_NAMED else "a refusal"
        facts[next(iter(facts))] = f"expected {named}"
    if status in expectation.optional:
        facts["optional_refusal"] = ""
        if expectation.may_pass_a_limit and not expectation.errors:
            facts["unstated_limit"] = ""
    elif status == Status.GENERAL_ERROR and not expectation.correct:
        facts["unspecific"] = ""
    if status and reply.carries_data:
        facts |= {"leaks": "the refusal carries data"} if any(reply.data) else {}
        facts |= {"refusal_length": ""} if reply.length else {}
    return facts


def _format_problems(decoded: DecodedReply, transaction: Transaction, data: bytes) -> Iterator[str]:
    reply, command = decoded.reply, transaction.expectation.command
    # Memory that fails in a read may cut the reply short. Scratch is plain RAM, and does not fail.
    may_fail = reply.carries_data and transaction.span is None
    excused = {Fault.EARLY_EOP, Fault.EEP} if may_fail else set()
    yield from (fault.value for fault in decoded.faults if fault not in excused)
    size = reply_header_size(reply.instruction)
    if Fault.TOO_MUCH in decoded.faults and find_reply(data[size:], False, OFFSETS):
        yield "it has no end, and runs into the next reply"
    succeeded = not reply.status and transaction.expectation.correct
    if not (command and succeeded and command.operation in (Operation.READ, Operation.RMW)):
        return
    if reply.length > command.size or (reply.length < command.size and not may_fail):
        yield f"length {reply.length} in place of {command.size}"


def _echo_facts(reply: Reply, command: Command, bench: Bench) -> Facts:
    compared = (
        ("initiator", reply.initiator, command.initiator),
        ("transaction id", reply.transaction, command.transaction),
        ("instruction", reply.instruction & ECHOED_BITS, command.instruction & ECHOED_BITS),
    )
    wrong = [f"{name} 0x{got:02X} in place of 0x{due:02X}" for name, got, due in compared if got != due]
    facts = {"wrong_echo": "; ".join(wrong)} if wrong else {}
    if reply.target not in (command.target, bench.device.address, DEFAULT_ADDRESS):
        facts["other_target"] = ""
    return facts


def _data_facts(found: bytes, expected: bytes, mask: bytes) -> Facts:
    if len(found) == len(expected) and not (
        int.from_bytes(found) ^ int.from_bytes(expected)
    ) & int.from_bytes(mask):
        return {"matches": ""}
    under = "" if set(mask) == {0xFF} else f" under the mask {mask[:_SHOWN_BYTES].hex(' ')}"
    read = found[:_SHOWN_BYTES].hex(" ") or "nothing"
    return {"differs": f"read {read}, expected {expected[:_SHOWN_BYTES].hex(' ')}{under}"}
