"""What commands do to the model of scratch, and which command a read confirms or contradicts."""

from collections import deque
from collections.abc import Iterator

from stptester.records import Record
from stptester.rmap.observer.expectation import is_aligned
from stptester.rmap.observer.memory_model import MemoryModel
from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.settings import Characteristics
from stptester.rmap.wire.packet import Command, Operation
from stptester.rmap.wire.wording import format_address
from stptester.text import first_bytes

#: The widths that a target's words may have.
_WIDTHS = (1, 2, 4, 8)
_WIDEST = max(_WIDTHS)
_REMEMBERED = 64
_SHOWN_BYTES = 8


class ScratchWatch:
    def __init__(self, declared: Characteristics) -> None:
        self._declared = declared
        self.model = MemoryModel(declared.scratch.bytes if declared.scratch else 0)
        #: The commands whose effect, or lack of one, no read has shown yet.
        self._unconfirmed: deque[Transaction] = deque(maxlen=_REMEMBERED)
        #: Until written data has been read back once, a wrong first reading may be the read's fault too.
        self._reads_are_proven = False

    def span_of(self, command: Command) -> range | None:
        scratch, unit = self._declared.scratch, self._declared.address_unit
        if scratch is None or not scratch.holds(command.address, command.size, unit):
            return None
        at = scratch.offset_of(command.address, unit)
        return range(at, at + command.size)

    def concluded(self, transaction: Transaction, t: int, executed: bool | None) -> list[Record]:
        """Takes a command that has had its reply, or its time. `executed` is None if nobody can tell.

        Gives a `read_back` state for each command that its data confirms or contradicts.
        """
        command, reply = transaction.expectation.command, transaction.reply
        if not transaction.expectation.correct or command is None:
            self._spoil(transaction, settled=executed is not None)
            self._unconfirmed.append(transaction)
            return []
        has_data = executed and reply and reply.carries_data and len(reply.data) == command.size
        states = list(self._compare(transaction, command, reply.data, t)) if has_data and reply else []
        if command.carries_data and executed is not False:
            self._write(
                transaction,
                command,
                surely=bool(executed),
                old=reply.data if has_data and reply else None,
            )
        if has_data and reply and command.operation is Operation.RMW:
            transaction.replaced = reply.data
        if not command.size or command.carries_data:
            self._unconfirmed.append(transaction)
        return states

    def _spoil(self, transaction: Transaction, settled: bool) -> None:
        command, errors = transaction.expectation.command, transaction.expectation.errors
        if command and transaction.expectation.may_store_despite_errors:
            # With surplus data, it must store its declared length (5.3.3.6.12a).
            surely = settled and errors.keys() == {"too_much"} and not transaction.expectation.optional
            self._write(transaction, command, surely, old=None)
            if (span := transaction.span) and len(command.data) < len(span):
                # The word in which the data broke off may be stored with anything in its rest.
                broken = span.start + len(command.data)
                self.model.forget(
                    range(broken - broken % _WIDEST, min(broken + -broken % _WIDEST, span.stop))
                )

    def _write(self, transaction: Transaction, command: Command, surely: bool, old: bytes | None) -> None:
        span, data = transaction.span, self._stored(command, old)
        transaction.overwrote_known = span is not None and self.model.knows_any(span)
        if span is None:
            # Another address may be an alias of scratch.
            self.model.forget()
        elif not span:
            return
        elif data is None or not is_aligned(command, self._declared) or _contested(transaction, span):
            self.model.forget(self._words_around(span) if not is_aligned(command, self._declared) else span)
        elif command.increments:
            (self.model.learn if surely else self.model.widen)(span.start, data)
        elif surely and not self._misalignment(span):
            self._write_one_place(span.start, data)
        else:
            self.model.forget(range(span.start - self._misalignment(span), span.start + _WIDEST))

    def _stored(self, command: Command, old: bytes | None) -> bytes | None:
        if command.operation is not Operation.RMW:
            return command.data
        if old is None or self._declared.rmw_formula is None:
            return None
        parts = zip(command.data[: command.size], command.data[command.size :], old, strict=True)
        return bytes(data & mask | was & ~mask for data, mask, was in parts)

    def _write_one_place(self, start: int, data: bytes) -> None:
        """Which last bytes remain depends on the width of the place, which is the target's to choose."""
        for index in range(min(_WIDEST, len(data))):
            last = frozenset(data[index::width][-1] for width in _WIDTHS if index < width)
            before = self.model.choices(start + index) if index else frozenset()
            self.model.admit(start + index, None if before is None else before | last)

    def _misalignment(self, span: range) -> int:
        origin = self._declared.scratch.start * self._declared.address_unit if self._declared.scratch else 0
        return (origin + span.start) % _WIDEST

    def _words_around(self, span: range) -> range:
        return range(span.start - self._misalignment(span), span.stop + _WIDEST - 1)

    def _compare(self, read: Transaction, command: Command, data: bytes, t: int) -> Iterator[Record]:
        span = read.span
        if not span or _contested(read, span) or not is_aligned(command, self._declared):
            return
        if not command.increments:
            yield from self._compare_one_place(read, span, data, t)
            return
        wrong: dict[Transaction, list[int]] = {}
        for offset in self.model.contradictions(span.start, data):
            wrong.setdefault(self._culprit(offset, data[offset - span.start], read), []).append(offset)
        changed = [each for each in self._unconfirmed if _has_changed(each, span, data)]
        shown = [each for each in self._unconfirmed if each in changed or self._shows(span, each)]
        if not (shown or wrong) and self.model.knows_any(span):
            shown = [read]
        stores = [each for each in shown if _stores_known_data(each)]
        self._reads_are_proven |= any(each not in wrong for each in stores)
        if stores and not (self._reads_are_proven or stores[0].overwrote_known):
            wrong.setdefault(read, wrong[stores[0]])
        for each in dict.fromkeys([*shown, *wrong]):
            note = self._difference(wrong[each], span, data, read, each) if each in wrong else ""
            facts = {"read_back": True, "as_expected": not note, "changed": each in changed}
            facts["returned"] = each is read
            yield each.label(Record("state", t), *(atom for atom in facts if facts[atom]), note=note)
        for each in [each for each in self._unconfirmed if _covers(span, each.span)]:
            self._unconfirmed.remove(each)
        self.model.learn(span.start, data)

    def _compare_one_place(self, read: Transaction, span: range, data: bytes, t: int) -> Iterator[Record]:
        if self._misalignment(span) or len(data) <= _WIDEST:
            return
        places = [data[:width] for width in _WIDTHS if (data[:width] * len(data)).startswith(data)]
        fits = any(not self.model.contradictions(span.start, place) for place in places)
        note = (
            f"a single-address read must repeat the word at {self._address(span.start)}, but it returned"
            f" {_excerpt(data)}"
        )
        atoms = ("read_back", "as_expected") if fits else ("read_back",)
        yield read.label(Record("state", t), *atoms, note="" if fits else note)

    def _shows(self, span: range, earlier: Transaction) -> bool:
        """Whether a read of this span could have contradicted what the command should have left."""
        named = (
            span
            if earlier.span is None
            else earlier.span or range(earlier.span.start, earlier.span.start + 1)
        )
        return self.model.knows_any(range(max(span.start, named.start), min(span.stop, named.stop)))

    def _culprit(self, offset: int, found: int, read: Transaction) -> Transaction:
        """The likeliest reason why this byte was read wrong. Of equally likely commands, the newest."""

        def had_that_value(each: Transaction) -> bool:
            command, at = each.expectation.command, offset - (each.span or range(0)).start
            return command is not None and command.data[at : at + 1] == bytes([found])

        def distance(each: Transaction) -> float:
            return 0.5 if each.span is None else max(each.span.start - offset, offset + 1 - each.span.stop, 0)

        named = [each for each in reversed(self._unconfirmed) if offset in (each.span or ())]
        suspects = (
            *(each for each in named if not each.expectation.correct and had_that_value(each)),
            *(each for each in named if each.expectation.correct),
            # An RMW may return wrong data by itself.
            read if read.may_write else min(reversed(self._unconfirmed), key=distance, default=read),
        )
        return suspects[0]

    def _difference(
        self, offsets: list[int], span: range, data: bytes, read: Transaction, blamed: Transaction
    ) -> str:
        shown = range(offsets[0], min(offsets[-1] + 1, offsets[0] + _SHOWN_BYTES))
        expected = " ".join(
            "|".join(f"0x{v:02X}" for v in sorted(self.model.choices(at) or ())) or "??" for at in shown
        )
        found = " ".join(f"0x{data[at - span.start]:02X}" for at in shown)
        count = f"; {len(offsets)} bytes differ in all" if len(offsets) > len(shown) else ""
        address, returned = self._address(shown.start), f"(packet {read.number}) returned {found}{count}"
        if _wrote(blamed, shown):
            return f"wrote {expected} to {address}, but reading it back {returned}"
        if "rmw" in read.atoms:
            return f"{address} held {expected} before the RMW, but the RMW {returned}"
        return f"{address} should hold {expected}, but reading it {returned}"

    def _address(self, offset: int) -> str:
        steps, rest = divmod(offset, self._declared.address_unit)
        address = format_address((self._declared.scratch.start if self._declared.scratch else 0) + steps)
        return f"byte {rest} of {address}" if rest else address


def _stores_known_data(transaction: Transaction) -> bool:
    predictable = transaction.expectation.correct and "unknown_formula" not in transaction.atoms
    return predictable and transaction.may_write and bool(transaction.span)


def _wrote(transaction: Transaction, offsets: range) -> bool:
    """Whether it is a correct write whose own data belongs at all these offsets."""
    command, span = transaction.expectation.command, transaction.span
    if not (command and span and _stores_known_data(transaction)):
        return False
    is_plain = command.increments and command.operation is not Operation.RMW
    return is_plain and offsets[0] in span and offsets[-1] in span


def _has_changed(rmw: Transaction, span: range, data: bytes) -> bool:
    """Whether the data of this span differs from what the RMW found there."""
    if rmw.replaced is None or rmw.span is None:
        return False
    found = zip(rmw.span, rmw.replaced, strict=True)
    return any(at in span and data[at - span.start] != old for at, old in found)


def _contested(transaction: Transaction, span: range) -> bool:
    return any(
        each.span is None or (each.span.start < span.stop and span.start < each.span.stop)
        for each in transaction.rivals
    )


def _covers(span: range, named: range | None) -> bool:
    """A long span is read back in pieces, of which the last one covers its end."""
    return named is None or span.start <= max(named.stop - 1, named.start) < span.stop


def _excerpt(data: bytes) -> str:
    return first_bytes(data, 2 * _SHOWN_BYTES)
