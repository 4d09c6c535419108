"""Which command a packet from the target answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.wire.codec import DecodedReply, Fault, find_reply, resembles_reply
from stptester.rmap.wire.packet import (
    COMMAND_CODE,
    ECHOED_BITS,
    Command,
    Reply,
    is_path,
)
from stptester.rmap.wire.wording import OFFSETS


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
    dropped = [each for each in waiting if each.expectation.dropped]
    # A refusal is likelier to be for that than for the good command which follows it.
    candidates = (dropped or alike) if decoded.reply.status else (alike or dropped)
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
