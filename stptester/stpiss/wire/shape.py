"""One of a layout's three shapes (message, command, ack): a compiled Construct header, and a CRC."""

from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any, Literal

import anycrc
from construct import BytesInteger, Subconstruct

from stptester.stpiss.wire.fields import MEANINGFUL, Field, parse_fields
from stptester.stpiss.wire.layout import Crc, Layout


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
        return f"unpack({self.subcon._compileparse(code)})"

    def _emitbuild(self, code: Any) -> str:
        terms = [
            f"(values[{index}] >> {low} & {mask}) << {at}"
            for index, field in enumerate(self.fields)
            if field
            for at, low, mask in field.pieces(self.size)
        ]
        code.append(f"def pack(values): return {self.constant} | {' | '.join(terms)}".replace(" >> 0", ""))
        return f"((obj := pack(obj)), {self.subcon._compilebuild(code)})"


def crc_function(crc: Crc) -> Callable[[bytes], int]:
    model = anycrc.CRC(
        width=crc.width,
        poly=crc.poly,
        init=crc.init,
        refin=crc.reflect,
        refout=crc.reflect,
        xorout=crc.xor_out,
    )
    calculate: Callable[[bytes], int] = model.calc
    return calculate


class Shape:
    """Sizes are in bytes; `smallest` and `largest` are those of the payload."""

    def __init__(self, layout: Layout, name: str) -> None:
        table = layout.shapes[name]
        self.name = name
        self.fields = parse_fields(table.fields, layout.byte_order)
        self.header_size = self.fields[-1].end // 8
        self.crc_size = table.crc.width // 8
        self.smallest, self.largest = table.payload
        self.length_offset = table.length_offset
        self.byte_order: Literal["big", "little"] = "big" if layout.byte_order == "big" else "little"
        self.crc = crc_function(table.crc)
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

    def parse_header(self, data: bytes) -> tuple[Any, ...]:
        """Values in the order of MEANINGFUL. Compiled Construct does not check that the header is whole."""
        values: tuple[Any, ...] = self._parse(BytesIO(data), None)
        return values

    def build_header(self, values: tuple[int, ...]) -> bytes:
        stream = BytesIO()
        self._build(values, stream, None)
        return stream.getvalue()

    def seal(self, body: bytes) -> bytes:
        """Header and payload, followed by their CRC."""
        return body + self.crc(body).to_bytes(self.crc_size, self.byte_order)

    def crc_in(self, data: bytes) -> int | None:
        """The CRC that a packet carries, or None if it has no room for one."""
        if len(data) < self.header_size + self.crc_size:
            return None
        return int.from_bytes(data[-self.crc_size :], self.byte_order)

    def with_field(self, data: bytes, field: Field, value: int) -> bytes:
        """The same bytes but for one field of the header."""
        size = self.header_size
        others = int.from_bytes(data[:size]) & ~field.place(-1, size)
        return (others | field.place(value, size)).to_bytes(size) + data[size:]
