"""The `[layout]` table of the bench file. Its defaults are provisional: ours, not the specification's."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import asdict, force_setattr, replace

from stptester.stpiss.wire.fields import Field, parse_fields
from stptester.text import parse_hex

MAX_PAYLOAD_BYTES = 1 << 19
MAX_EXAMPLES = 1000
CRC_WIDTHS = (8, 16, 32)
SHAPE_OF_KIND = {"command": "command", "urgent": "message", "general": "message", "ack": "ack"}

_START = ("destination:8", "protocol:8", "source:8", "kind:3")
_COMMAND_FIELDS = (*_START, "ack_request:1", "reserved:4", "application:8", "packet_id:16")


class Crc(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    width: int = 16
    poly: int = 0x1021
    init: int = 0xFFFF
    reflect: bool = False
    xor_out: int = 0


class KindCodes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    command: int = 0
    urgent: int = 1
    general: int = 2
    ack: int = 3


class ShapeTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`[layout.message]`. The other two shapes differ from it only in their defaults."""

    fields: tuple[str, ...] = (*_COMMAND_FIELDS, "secondary_header:16", "length:16")
    payload: tuple[int, int] = (1, 2048)
    length_offset: int = 0
    crc: Crc = Crc()


class CommandTable(ShapeTable, frozen=True):
    fields: tuple[str, ...] = _COMMAND_FIELDS
    payload: tuple[int, int] = (2, 2)


class AckTable(ShapeTable, frozen=True):
    fields: tuple[str, ...] = (*_START, "reserved:5", "application:8", "packet_id:16")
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
            with _key(f"{shape}.fields"):
                fields = parse_fields(table.fields, self.byte_order)
            force_setattr(self, shape, replace(table, fields=tuple(map(str, fields))))
            named = {field.name: field for field in fields}
            _check_payload(shape, table, named.get("length"))
            _check_crc(shape, table.crc)
            _check_protocol_id(shape, self.protocol_id, named.get("protocol"))
            kind_fields[shape] = named.get("kind")
        _check_codes(self.kinds, _common_kind_field(kind_fields))

    @property
    def shapes(self) -> dict[str, ShapeTable]:
        return {"message": self.message, "command": self.command, "ack": self.ack}

    @property
    def provisional(self) -> bool:
        """True while nobody has confirmed the default with an example, or changed it."""
        return self == Layout()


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


def _check_payload(shape: str, table: ShapeTable, length: Field | None) -> None:
    smallest, largest = table.payload
    if not 0 <= smallest <= largest:
        raise _refusal(f"{shape}.payload", f"[{smallest}, {largest}] is not [smallest, largest], from 0 up")
    if largest > MAX_PAYLOAD_BYTES:
        raise _refusal(f"{shape}.payload", f"{largest:,} is past the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    if length is None:
        return
    least, most = smallest + table.length_offset, largest + table.length_offset
    if least < 0:
        raise _refusal(f"{shape}.length_offset", f"the smallest payload would have the length {least}")
    if not _fits(most, length.width):
        raise _refusal(
            f"{shape}.fields",
            f"'{length}' is too narrow for {most}, the largest payload plus length_offset;"
            f" widen it, or set {shape}.payload",
        )


def _check_crc(shape: str, crc: Crc) -> None:
    if crc.width not in CRC_WIDTHS:
        raise _refusal(f"{shape}.crc.width", f"{crc.width} is not 8, 16 or 32")
    if crc.poly == 0:
        raise _refusal(f"{shape}.crc.poly", "0 is no polynomial")
    for key in ("poly", "init", "xor_out"):
        value = getattr(crc, key)
        if not _fits(value, crc.width):
            origin = ", the default," if value == getattr(Crc(), key) else ""
            raise _refusal(f"{shape}.crc.{key}", f"{value:#x}{origin} does not fit in {crc.width} bits")


def _check_protocol_id(shape: str, protocol_id: int, field: Field | None) -> None:
    if field and not _fits(protocol_id, field.width):
        raise _refusal("protocol_id", f"{protocol_id:#x} does not fit in '{field}' of {shape}.fields")


def _common_kind_field(kind_fields: dict[str, Field | None]) -> Field:
    found = {}
    for shape, field in kind_fields.items():
        if field is None:
            raise _refusal(f"{shape}.fields", "there is no 'kind', which tells the shapes apart")
        found[shape] = field
        if field != found["message"]:
            raise _refusal(
                f"{shape}.fields",
                f"'{field}' starts at bit {field.offset}, but message.fields has '{found['message']}' at bit"
                f" {found['message'].offset}; kind has the same place and width in all three shapes",
            )
    return found["message"]


def _check_codes(kinds: KindCodes, field: Field) -> None:
    owners: dict[int, str] = {}
    for kind, code in asdict(kinds).items():
        if not _fits(code, field.width):
            raise _refusal(f"kinds.{kind}", f"{code} does not fit in '{field}'")
        if owners.setdefault(code, kind) != kind:
            raise _refusal("kinds", f"{owners[code]} and {kind} have the same code, {code}")
