"""The `[layout]` table of the bench file. Its defaults are provisional: ours, not the specification's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import msgspec
from msgspec.structs import asdict, force_setattr, replace

from stptester.stpiss.wire.fields import Field, lay_out
from stptester.stpiss.wire.notation import Crc, FieldTable, check_crc, read_fields
from stptester.text import parse_hex

MAX_PAYLOAD_BYTES = 1 << 19
MAX_EXAMPLES = 1000
MAX_CODES = 64
SHAPE_OF_KIND = {"command": "command", "urgent": "message", "general": "message", "ack": "ack"}

_START = ("destination:8", "protocol:8", "source:8", "kind:3")
_COMMAND_FIELDS = (*_START, "ack_request:1", "reserved:4", "application:8", "packet_id:16")


class KindCodes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    command: int | tuple[int, ...] = 0
    urgent: int | tuple[int, ...] = 1
    general: int | tuple[int, ...] = 2
    ack: int | tuple[int, ...] = 3

    def __post_init__(self) -> None:
        for kind, codes in self.by_kind().items():
            force_setattr(self, kind, codes[0] if len(codes) == 1 else codes)

    def by_kind(self) -> dict[str, tuple[int, ...]]:
        """The tester usually sends the first of a kind's codes."""
        return {kind: (each,) if isinstance(each, int) else each for kind, each in asdict(self).items()}


class ShapeTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`[layout.message]`. The other two shapes differ from it only in their defaults."""

    fields: tuple[str | FieldTable, ...] = (*_COMMAND_FIELDS, "secondary_header:16", "length:16")
    payload: tuple[int, int] = (1, 2048)
    length_offset: int = 0
    #: False for none.
    crc: Crc | bool = Crc()

    @property
    def packet_crc(self) -> Crc | None:
        return Crc() if self.crc is True else self.crc or None

    def sizes(self, unit: int) -> range:
        """The payload sizes that a length field with this unit can count."""
        smallest, largest = self.payload
        return range(smallest + -(smallest + self.length_offset) % unit, largest + 1, unit)


class CommandTable(ShapeTable, frozen=True):
    fields: tuple[str | FieldTable, ...] = _COMMAND_FIELDS
    payload: tuple[int, int] = (2, 2)


class AckTable(ShapeTable, frozen=True):
    fields: tuple[str | FieldTable, ...] = (*_START, "reserved:5", "application:8", "packet_id:16")
    payload: tuple[int, int] = (0, 0)


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Checked when it is made, and respelt so that two spellings of one layout are equal."""

    protocol_id: int = 0xFC
    byte_order: str = "big"
    kinds: KindCodes = KindCodes()
    examples: tuple[str, ...] = ()
    message: ShapeTable = ShapeTable()
    command: CommandTable = CommandTable()
    ack: AckTable = AckTable()

    def __post_init__(self) -> None:
        force_setattr(self, "byte_order", _byte_order(self.byte_order))
        force_setattr(self, "examples", _examples(self.examples))
        kind_fields = {}
        for shape, table in self.shapes.items():
            respelt, kind_fields[shape] = _checked(shape, table, self.byte_order, self.protocol_id)
            force_setattr(self, shape, respelt)
        _check_codes(self.kinds, _common_kind_field(kind_fields))

    @property
    def shapes(self) -> dict[str, ShapeTable]:
        return {"message": self.message, "command": self.command, "ack": self.ack}

    @property
    def unconfirmed(self) -> list[str]:
        """The shapes that differ from the default, and of which `examples` has no packet."""
        fields = lay_out(read_fields(self.message.fields), self.byte_order)
        kind = next(field for field in fields if field.name == "kind")
        codes = {kind.read(bytes.fromhex(example)) for example in self.examples}
        shown = {SHAPE_OF_KIND[name] for name, own in self.kinds.by_kind().items() if codes.intersection(own)}
        default = Layout().shapes
        return [name for name, table in self.shapes.items() if name not in shown and table != default[name]]

    @property
    def what_is_unconfirmed(self) -> str:
        """Why it is provisional; empty if it is not."""
        if shapes := self.unconfirmed:
            return (
                f"the layout of your {' or '.join(shapes)} packets has not been checked against a real"
                " packet; add one to `examples` under [layout]"
            )
        if self.examples:
            return ""
        if self == Layout():
            return (
                "the packet layout is our own guess, not the specification's; enter the real one under"
                " [layout], with `examples`"
            )
        return (
            "the layout still has our default fields, and has not been checked against a real packet; add"
            " one to `examples` under [layout]"
        )

    @property
    def provisional(self) -> bool:
        """True until examples confirm it: a layout that was typed in may be as wrong as the default."""
        return not self.examples or bool(self.unconfirmed)


# Each trace that is read holds a layout, nearly always the same one.
@lru_cache(maxsize=64)
def _checked(shape: str, table: ShapeTable, order: str, protocol_id: int) -> tuple[ShapeTable, Field | None]:
    """The table in its one spelling, and its field `kind`."""
    with _key(f"{shape}.fields"):
        tables = read_fields(table.fields)
    named = {field.name: field for field in lay_out(tables, order)}
    _check_payload(shape, table, next((each for each in tables if each.name == "length"), None))
    if table.packet_crc:
        check_crc(f"{shape}.crc", table.packet_crc)
    _check_protocol_id(shape, protocol_id, named.get("protocol"))
    spelt = tuple(each.spelt() for each in tables)
    return replace(table, fields=spelt, crc=table.packet_crc or False), named.get("kind")


def _refusal(key: str, cause: object) -> ValueError:
    return ValueError(f"{key}: {cause}")


@contextmanager
def _key(key: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise _refusal(key, error) from None


def _fits(value: int, width: int) -> bool:
    return 0 <= value < 1 << width


def _byte_order(text: str) -> str:
    order = text.strip().lower()
    if order not in ("big", "little"):
        raise _refusal("byte_order", f"{text[:40]!r} is neither 'big' nor 'little'")
    return order


def _examples(texts: tuple[str, ...]) -> tuple[str, ...]:
    if len(texts) > MAX_EXAMPLES:
        raise _refusal("examples", f"{len(texts)} examples are past the limit of {MAX_EXAMPLES}")
    examples = []
    for number, text in enumerate(texts, 1):
        with _key(f"examples: example {number}"):
            examples.append(parse_hex(text).hex())
    return tuple(examples)


def _check_payload(shape: str, table: ShapeTable, length: FieldTable | None) -> None:
    smallest, largest = table.payload
    if not 0 <= smallest <= largest:
        raise _refusal(f"{shape}.payload", f"[{smallest}, {largest}] is not [smallest, largest], from 0 up")
    if largest > MAX_PAYLOAD_BYTES:
        raise _refusal(f"{shape}.payload", f"{largest:,} is past the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    if length is None:
        return
    sizes = table.sizes(length.unit)
    if not sizes:
        raise _refusal(
            f"{shape}.payload",
            f"no payload size in this range is a multiple of the length field's unit, {length.unit} bytes",
        )
    least, most = ((size + table.length_offset) // length.unit for size in (sizes[0], sizes[-1]))
    if least < 0:
        raise _refusal(f"{shape}.length_offset", f"the smallest payload would have the length {least}")
    if not _fits(most, length.bits):
        raise _refusal(
            f"{shape}.fields",
            f"'length:{length.bits}' is too narrow for {most}, the largest payload plus length_offset;"
            f" widen it, or set {shape}.payload",
        )


def _check_protocol_id(shape: str, protocol_id: int, field: Field | None) -> None:
    if field and not _fits(protocol_id, field.width):
        raise _refusal("protocol_id", f"{protocol_id:#x} does not fit in '{field}' of {shape}.fields")


def _common_kind_field(kind_fields: dict[str, Field | None]) -> Field:
    found = {}
    for shape, field in kind_fields.items():
        if field is None:
            raise _refusal(
                f"{shape}.fields", "a field named 'kind' is needed, to tell messages, commands and acks apart"
            )
        found[shape] = field
        if field != found["message"]:
            raise _refusal(
                f"{shape}.fields",
                f"'{field}' starts at bit {field.offset}, but message.fields has '{found['message']}' at bit"
                f" {found['message'].offset}; kind must have the same position and width in messages,"
                " commands and acks",
            )
    return found["message"]


def _check_codes(kinds: KindCodes, field: Field) -> None:
    owners: dict[int, str] = {}
    for kind, codes in kinds.by_kind().items():
        if not 0 < len(codes) <= MAX_CODES:
            raise _refusal(f"kinds.{kind}", f"a kind has 1 to {MAX_CODES} codes")
        for code in codes:
            if not _fits(code, field.width):
                raise _refusal(f"kinds.{kind}", f"{code} does not fit in '{field}'")
            if owners.setdefault(code, kind) != kind:
                raise _refusal("kinds", f"{owners[code]} and {kind} have the same code, {code}")
