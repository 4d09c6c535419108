"""The tables of product characteristics that clause 5.8 asks for, from a run and its bench file."""

from collections.abc import Hashable, Iterable, Iterator

from stptester.records import Record
from stptester.rmap.settings import Bench
from stptester.rmap.wire.codec import read_header
from stptester.rmap.wire.packet import RMW_LENGTHS, Command, Operation, Reply
from stptester.rmap.wire.wording import format_address, read_packet
from stptester.standard import Cell, Observed, ProductTable

_WIDTHS = (1, 2, 4, 8)
_TABLES = {
    "Write command (clause 5.8.2.3b)": (Operation.WRITE, Operation.VERIFIED_WRITE),
    "Read command (clause 5.8.2.4b)": (Operation.READ,),
    "Read-modify-write command (clause 5.8.2.5b)": (Operation.RMW,),
}
_COLUMNS = "Supported", "Longest data, in bytes", "Unaligned access"
#: A reply with one of these atoms is no evidence of what the target does with its command.
_UNSOUND = frozenset({"malformed", "wrong_echo", "ambiguous", "surplus"})
#: A command with one of these atoms was not done in full, even if its status is 0.
_NOT_DONE = frozenset({"short_data", "zero_length", "failing", "rmw_length", "early_eop", "eep", "too_much"})
_REMEMBERED = 300
_NO = Cell("no", "declared")


def observe_product(records: Iterable[Record], bench: Bench) -> Iterator[tuple[Hashable, int]]:
    """Each key is an operation, a topic and a detail."""
    sent: dict[int, str] = {}
    for record in records:
        if "command" not in record.atoms or record.bytes is None or record.packet is None:
            continue
        slot = record.packet % _REMEMBERED
        if record.dir == "out":
            sent[slot] = record.bytes
        elif "reply" in record.atoms and _UNSOUND.isdisjoint(record.atoms) and slot in sent:
            command = read_header(bytes.fromhex(sent[slot]))
            reply = read_packet(bytes.fromhex(record.bytes), record.eep).packet
            if command and isinstance(reply, Reply):
                done = not reply.status and _NOT_DONE.isdisjoint(record.atoms)
                facts = [*_of_reply(command, reply), *(_of_success(command, bench) if done else ())]
                yield from (((command.operation, topic, detail), value) for topic, detail, value in facts)


def _of_reply(command: Command, reply: Reply) -> Iterator[tuple[str, int, int]]:
    yield "status", reply.status, 0
    yield "repeats address" if reply.target == command.target else "names address", reply.target, 0


def _of_success(command: Command, bench: Bench) -> Iterator[tuple[str, int, int]]:
    scratch, unit = bench.rmap.scratch, bench.rmap.address_unit
    yield "logical address", command.target, 0
    yield "key", command.key, 0
    yield "increments", command.increments, 0
    for width in _WIDTHS:
        if command.size % width == 0:
            yield "length", width, command.size
            if command.address * unit % width:
                yield "unaligned", width, 0
    if scratch and command.increments and scratch.holds(command.address, command.size, unit):
        yield "address", 0, command.address
        yield "address", 0, command.address + (command.size - 1) // unit


def product_tables(observed: Observed, bench: Bench) -> tuple[ProductTable, ...]:
    return tuple(
        ProductTable(title, _COLUMNS, _Table(operations, observed, bench).rows())
        for title, operations in _TABLES.items()
    )


class _Table:
    def __init__(self, operations: tuple[Operation, ...], observed: Observed, bench: Bench) -> None:
        self._operations, self._observed, self._bench = operations, observed, bench
        self._declared = bench.rmap
        self._offered = [each for each in operations if each in bench.rmap.commands]

    def rows(self) -> dict[str, tuple[Cell, ...]]:
        rows = {f"{8 * width}-bit access": self._access(width) for width in _WIDTHS}
        if Operation.VERIFIED_WRITE in self._operations:
            verified = _Table((Operation.VERIFIED_WRITE,), self._observed, self._bench)
            rows["Verified write"] = verified._access(
                min(verified._details("length"), default=0), any_size=True
            )
        if not (self._offered or self._details("length")):
            return rows
        unit = self._declared.address_unit
        cells = {
            "Word or byte addresses": Cell("bytes" if unit == 1 else f"words of {unit} bytes", "declared"),
            "Byte order": Cell("the link does not show it"),
            "Logical addresses accepted": self._accepted("logical address", self._bench.own_addresses),
            "Logical address in a reply": self._address_in_reply(),
            "Keys accepted": self._accepted("key", (self._declared.key,)),
            "Addresses accepted": self._addresses(),
            "Incrementing": self._incrementing(),
            "Statuses returned": _measured(", ".join(map(str, self._details("status")))),
        }
        if Operation.RMW in self._operations:
            del cells["Incrementing"]
        return rows | {name: (cell,) for name, cell in cells.items()}

    def _values(self, topic: str, detail: int) -> list[int]:
        return [value for each in self._operations for value in self._observed.get((each, topic, detail), ())]

    def _details(self, topic: str) -> list[int]:
        return [detail for detail in range(256) if self._values(topic, detail)]

    def _access(self, width: int, any_size: bool = False) -> tuple[Cell, ...]:
        """A width counts as supported if a command of just that many bytes succeeded."""
        lengths, limit = self._values("length", width), self._limit()
        if not (lengths and (any_size or width in lengths)):
            ruled_out = not self._offered or 0 < width < self._declared.alignment or 0 < limit < width
            return (_NO if ruled_out else Cell(),)
        if not limit or max(lengths) > limit:
            longest = _measured(f"{max(lengths):,} or more")
        elif max(lengths) + width > limit:
            longest = _measured(f"{max(lengths):,}")
        else:
            longest = Cell(f"{limit - limit % width:,} ({max(lengths):,} seen)", "declared")
        if self._details("unaligned") if any_size else self._values("unaligned", width):
            unaligned = _measured("yes")
        elif width == 1 and not any_size:
            unaligned = _measured("every address is aligned")
        else:
            unaligned = _NO if 1 < self._declared.alignment >= width else Cell()
        return _measured("yes"), longest, unaligned

    def _limit(self) -> int:
        """The most bytes that the bench file lets a command move; 0 if it does not say."""
        declared = self._declared
        verified = declared.verify_buffer, declared.max_verified_write, max(declared.verified_lengths or (0,))
        limits = {
            Operation.READ: declared.max_read or 0,
            Operation.WRITE: declared.max_write or 0,
            Operation.VERIFIED_WRITE: min(filter(None, verified), default=0),
            Operation.RMW: max(declared.rmw_lengths or RMW_LENGTHS) // 2,
        }
        offered = [limits[each] for each in self._offered]
        return max(offered, default=0) if all(offered) else 0

    def _accepted(self, topic: str, declared: tuple[int, ...]) -> Cell:
        seen = self._details(topic)
        if untried := [each for each in declared if each not in seen]:
            return Cell(_in_hex([*seen, *untried]), "declared")
        return _measured(_in_hex(seen))

    def _address_in_reply(self) -> Cell:
        if named := self._details("names address"):
            return _measured(f"its own, {_in_hex(named)}")
        repeated = self._details("repeats address")
        # While every command has the same address, a reply does not tell which of the two it names.
        return _measured("the command's") if len(repeated) > 1 else Cell("the command's or its own")

    def _addresses(self) -> Cell:
        seen = self._values("address", 0)
        return _measured(
            f"at least {format_address(min(seen))} to {format_address(max(seen))}" if seen else ""
        )

    def _incrementing(self) -> Cell:
        if len(self._details("increments")) > 1:
            return _measured("incrementing and single addresses")
        if "single-address" in self._declared.commands:
            return Cell("incrementing and single addresses", "declared")
        return Cell("incrementing addresses only", "declared")


def _measured(text: str) -> Cell:
    return Cell(text, "measured") if text else Cell()


def _in_hex(values: Iterable[int]) -> str:
    return ", ".join(f"0x{value:02X}" for value in values)
