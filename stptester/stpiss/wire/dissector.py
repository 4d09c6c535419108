"""A Wireshark dissector in Lua, generated from the layout."""

import re

from stptester.stpiss.wire.codec import FAULT_WORDS, codec_for
from stptester.stpiss.wire.fields import Field
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.notation import MAX_SIZED_BYTES, FieldTable
from stptester.stpiss.wire.packet import Kind

_OWN_FIELDS = ("payload", "crc", "status", "fault")


def lua_dissector(layout: Layout) -> str:
    """The protocol `stpiss`, for link type 149 (DLT_USER2), whose frames hold bare packets."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import

    codec = codec_for(layout)
    shapes = {codec.shape(kind).name: codec.shape(kind) for kind in Kind}
    widths: dict[str, int] = {}
    tables = {codec.shape(kind).name: codec.forms(kind).tables for kind in Kind}
    for table in (table for each in tables.values() for table in each):
        width = table.bits or 8 * MAX_SIZED_BYTES
        widths[_filter_name(table)] = max(width, widths.get(_filter_name(table), 0))
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template("dissector.lua.j2").render(
        layout=layout,
        shapes=shapes,
        tables=tables,
        kinds=[(kind, code, codec.shape(kind).name) for kind in Kind for code in codec.codes[kind]],
        common_fields=codec.header_fields(b""),
        widths=widths,
        filter_name=_filter_name,
        words=FAULT_WORDS,
    )


def _filter_name(field: Field | FieldTable) -> str:
    """Only a plain word gets into the script, so a field's name can never be code."""
    is_usable = re.fullmatch("[a-z][a-z0-9_]*", field.name) and field.name not in _OWN_FIELDS
    return field.name if is_usable else "filler"
