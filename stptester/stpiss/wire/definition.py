"""What a packet is: a Construct `Struct` for each shape, built from the layout.

It takes tens of microseconds over a header, so `Shape` has a fast path for the link's traffic. A property
test holds the two equal.
"""

from functools import lru_cache
from typing import Any

from construct import (
    BitsInteger,
    BitStruct,
    BytesInteger,
    Construct,
    Container,
    Default,
    GreedyBytes,
    If,
    OffsettedEnd,
    RawCopy,
    Struct,
    this,
)

from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.notation import FieldTable, crc_function, read_fields


@lru_cache(maxsize=64)
def packet_struct(layout: Layout, shape: str) -> Struct:
    """It parses any values, right or wrong. In building, a value that is left out is made right."""
    crc = layout.shapes[shape].packet_crc
    header = "header" / RawCopy(BitStruct(*_header_fields(layout, shape)))
    if crc is None:
        return Struct(header, "payload" / GreedyBytes)

    def right_crc(packet: Container) -> int:
        return crc_function(crc)(packet.header.data + packet.payload if crc.over == "all" else packet.payload)

    return Struct(
        header,
        "payload" / OffsettedEnd(-crc.width // 8, GreedyBytes),
        "crc" / Default(BytesInteger(crc.width // 8, swapped=layout.byte_order == "little"), right_crc),
    )


def _header_fields(layout: Layout, shape: str) -> list[Construct]:
    """A field that this form of the header lacks is None."""
    fields: list[Construct] = []
    keys: dict[str, str] = {}
    for number, table in enumerate(read_fields(layout.shapes[shape].fields), 1):
        bits = 8 * table.unit * this[keys[table.size_from]] if table.size_from else table.bits
        number_field = BitsInteger(bits, swapped=table.is_little_endian(layout.byte_order))
        field = Default(number_field, _usual_value(layout, shape, table, fields[:]))
        for condition in filter(None, (table.size_from, table.when)):
            field = If(this[keys[condition]], field)
        # Filler may repeat, or have a name that Construct uses itself.
        clashes = table.name in keys or table.name.startswith("_") or hasattr(Container, table.name)
        keys[table.name] = f"Field {number}" if clashes else table.name
        fields.append(keys[table.name] / field)
    return fields


def _usual_value(layout: Layout, shape: str, table: FieldTable, earlier: list[Construct]) -> Any:
    if crc := table.crc:
        return lambda header: crc_function(crc)(BitStruct(*earlier).build(header))
    if table.name == "length":
        return lambda header: (len(header._root.payload) + layout.shapes[shape].length_offset) // table.unit
    return layout.protocol_id if table.name == "protocol" else table.value
