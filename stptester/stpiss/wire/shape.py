"""One form of a shape (message, command, ack): a compiled Construct header of a fixed size, and a CRC."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any, Literal

from construct import BytesInteger, Subconstruct

from stptester.stpiss.wire.crc import crc_function
from stptester.stpiss.wire.fields import Field
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.notation import MEANINGFUL


class _PackedFields(Subconstruct):  # type: ignore[misc]
    """A BitStruct for Construct's compiler, which leaves its own to be interpreted bit by bit.

    The header is one integer, and its fields are shifts of it. Values are a tuple in the order of
    `fields`, where None stands for a field that the header lacks; `constant` holds all other bits.
    """

    def __init__(self, size: int, fields: Sequence[Field | None], constant: int) -> None:
        super().__init__(BytesInteger(size))
        self.size = size
        self.fields = fields
        self.constant = constant

    def _emitparse(self, code: Any) -> str:
        values = [
            " | ".join(f"(bits >> {at} & {mask}) << {low}" for at, low, mask in field.pieces(self.size))
            if field
            else "None"
            for field in self.fields
        ]
        code.append(f"def unpack(bits): return ({', '.join(values)},)".replace(" << 0", ""))
        return f"unpack(int.from_bytes(io.read({self.size})))"

    def _emitbuild(self, code: Any) -> str:
        terms = [
            f"(values[{index}] >> {low} & {mask}) << {at}"
            for index, field in enumerate(self.fields)
            if field
            for at, low, mask in field.pieces(self.size)
        ]
        code.append(f"def pack(values): return {self.constant} | {' | '.join(terms)}".replace(" >> 0", ""))
        return f"io.write(pack(obj).to_bytes({self.size}))"


class Shape:
    """Sizes are in bytes; `smallest` and `largest` are those of the payload."""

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
        header = _PackedFields(self.header_size, [self.field(name) for name in MEANINGFUL], filler).compile()
        # Called directly: parse() and build() spend longer on a context, unused here, than on the header.
        self._parse = header.parsefunc
        self._build = header.buildfunc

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

    def parse_header(self, data: bytes) -> tuple[Any, ...]:
        """Values in the order of MEANINGFUL. Compiled Construct does not check that the header is whole."""
        values: tuple[Any, ...] = self._parse(BytesIO(data), None)
        return values

    def build_header(self, values: tuple[int, ...]) -> bytes:
        stream = BytesIO()
        self._build(values, stream, None)
        return stream.getvalue()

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
