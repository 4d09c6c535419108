"""The forms of a shape (message, command, ack), with the fast path that the link's traffic takes."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from stptester.stpiss.wire.fields import Field, lay_out, usual_value
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.notation import MEANINGFUL, crc_function, read_fields

_KEPT_COMPILED = 512


def _header_parser(size: int, fields: Sequence[Field | None]) -> Callable[[bytes], tuple[Any, ...]]:
    """The header is one integer, and its fields are shifts of it. A field that it lacks is None."""
    values = [
        " | ".join(f"(bits >> {at} & {mask}) << {low}" for at, low, mask in field.pieces(size))
        if field
        else "None"
        for field in fields
    ]
    return _function("data", f"bits = from_bytes(data[:{size}]); return {', '.join(values)},")


def _header_builder(
    size: int, fields: Sequence[Field | None], filler: int
) -> Callable[[tuple[int, ...]], bytes]:
    terms = [
        f"(values[{index}] >> {low} & {mask}) << {at}"
        for index, field in enumerate(fields)
        if field
        for at, low, mask in field.pieces(size)
    ]
    return _function("values", f"return ({filler} | {' | '.join(terms)}).to_bytes({size})")


def _function(argument: str, body: str) -> Callable[[Any], Any]:
    """A loop over the fields would be slower. Of the layout, only numbers get into the code."""
    names: dict[str, Callable[[Any], Any]] = {"from_bytes": int.from_bytes}
    exec(f"def function({argument}): {body}".replace(" << 0", "").replace(" >> 0", ""), names)
    return names["function"]


class Shape:
    """One form, of a fixed size. Sizes are in bytes; `smallest` and `largest` are those of the payload."""

    def __init__(self, layout: Layout, name: str, fields: tuple[Field, ...], length_unit: int) -> None:
        table = layout.shapes[name]
        crc = table.packet_crc
        self.name = name
        self.fields = fields
        self.header_size = fields[-1].end // 8
        self.crc_size = crc.width // 8 if crc else 0
        self.sizes = table.sizes(length_unit)
        self.smallest, self.largest = self.sizes[0], self.sizes[-1]
        self.length_offset, self.length_unit = table.length_offset, length_unit
        self.byte_order: Literal["big", "little"] = "big" if layout.byte_order == "big" else "little"
        #: With no CRC, a packet carries 0 in no bytes, and that is right.
        self.crc = crc_function(crc) if crc else lambda _: 0
        #: Where a packet has its payload, and what its CRC is over.
        self.payload = slice(self.header_size, -self.crc_size or None)
        self.covered = self.payload if crc and crc.over == "payload" else slice(0, self.payload.stop)
        self._uncovered: int = self.covered.start
        self.header_crcs = {field: crc_function(field.crc) for field in fields if field.crc}
        #: The fields that are judged by their values.
        self.guards = tuple(field for field in fields if field.judged or field.crc)
        self._named = {field.name: field for field in reversed(self.fields)}
        filler = sum(field.place(field.fill, self.header_size) for field in self.fields)
        meaningful = [self.field(name) for name in MEANINGFUL]
        #: Values are in the order of MEANINGFUL. The parser does not check that the header is whole.
        self.parse_header = _header_parser(self.header_size, meaningful)
        self.build_header = _header_builder(self.header_size, meaningful, filler)

    def field(self, name: str) -> Field | None:
        """The first field of that name."""
        return self._named.get(name)

    def width(self, field_name: str) -> int:
        """In bits; 0 if the shape lacks the field."""
        field = self.field(field_name)
        return field.width if field else 0

    def splits_a_word(self, payload_size: int) -> bool:
        return (payload_size + self.length_offset) % self.length_unit != 0

    def sizes_in_words(self) -> str:
        steps = f", in steps of {self.length_unit}" if self.length_unit > 1 else ""
        return f"{self.smallest} to {self.largest} bytes{steps}"

    def due(self, field: Field, data: bytes) -> int:
        """What one of the `guards` must hold in this packet."""
        return self.header_crcs[field](data[: field.offset // 8]) if field.crc else field.fill

    def seal(self, body: bytes, values: Mapping[str, int] | None = None) -> bytes:
        """Header and payload as a packet, with these values in their fields and every other CRC right."""
        if values or self.header_crcs:
            body = self._with_values(body, values or {})
        covered = body[self._uncovered :] if self._uncovered else body
        return body + self.crc(covered).to_bytes(self.crc_size, self.byte_order)

    def _with_values(self, body: bytes, values: Mapping[str, int]) -> bytes:
        for field in self.fields:
            if field.name in values:
                body = self.with_field(body, field, values[field.name])
            elif field.crc:
                body = self.with_field(body, field, self.due(field, body))
        return body

    def body(self, data: bytes) -> bytes:
        """Header and payload."""
        return data[: self.payload.stop]

    def crc_in(self, data: bytes) -> int | None:
        """The CRC that a packet carries, or None if it has no room for one."""
        at = len(data) - self.crc_size
        return int.from_bytes(data[at:], self.byte_order) if at >= self.header_size else None

    def with_field(self, data: bytes, field: Field, value: int) -> bytes:
        """The same bytes but for one field of the header."""
        size = self.header_size
        others = int.from_bytes(data[:size]) & ~field.place(-1, size)
        return (others | field.place(value, size)).to_bytes(size) + data[size:]


class Forms:
    """A header has several forms if it has optional fields, or fields of varying size."""

    def __init__(self, layout: Layout, name: str) -> None:
        self.tables = tables = read_fields(layout.shapes[name].fields)
        self.varies = any(table.varies for table in tables)
        self._byte_order = layout.byte_order
        unit = next((table.unit for table in tables if table.name == "length"), 1)
        self._shape = lru_cache(_KEPT_COMPILED)(lambda fields: Shape(layout, name, fields, unit))
        #: The form that the layout's own values give.
        self.usual = self.with_values({})

    def with_values(self, values: Mapping[str, int]) -> Shape:
        return self._shape(
            lay_out(self.tables, self._byte_order, lambda field: values.get(field.name, usual_value(field)))
        )

    def of(self, data: bytes) -> Shape:
        """The form that these bytes say they have."""
        if not self.varies:
            return self.usual
        return self._shape(lay_out(self.tables, self._byte_order, lambda field: field.read(data) or 0))

    def leading_fields(self) -> tuple[Field, ...]:
        """Those that have one place in every form."""
        count = next((at for at, table in enumerate(self.tables) if table.varies), None)
        return self.usual.fields[:count]

    def other_forms(self) -> list[dict[str, int]]:
        """Values that show each optional field both present and absent. Sizes stay as the layout has them."""
        if not self.varies:
            return []
        sizes = {table.size_from for table in self.tables}
        flags = {table.when for table in self.tables}.difference(MEANINGFUL, sizes)
        usual = {table.name: table.value for table in self.tables if table.name in flags and not table.judged}
        candidates = [
            {},
            *({name: int(not value)} for name, value in usual.items()),
            {name: value or 1 for name, value in usual.items()},
            dict.fromkeys(usual, 0),
        ]
        distinct: dict[Shape, dict[str, int]] = {}
        for values in candidates:
            distinct.setdefault(self.with_values(values), values)
        return list(distinct.values())[1:]
