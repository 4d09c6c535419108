"""What a layout leaves without a meaning, told to the user, who may have meant it to have one."""

import re
from difflib import get_close_matches

from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.notation import MEANINGFUL, read_fields

# A pattern for the name, what such a field is likely to be, and how a layout says that.
_LOOKALIKES = (
    ("crc|check_?sum|chk|fcs|parity|(^|_)(hec|pec)(_|$)", "a CRC", "Write it as a table with crc = {...}"),
    (r"length|size|(^|_)len(_|\d|$)", "a length", "Name it length, or name it in another field's size_from"),
    (r"(^|_)(a?p?id|ident\w*|seq\w*|number)(_|\d|$)", "an id", "Name it packet_id, application or protocol"),
)


def filler_names(layout: Layout) -> list[str]:
    names: dict[str, None] = {}
    for shape in layout.shapes.values():
        tables = read_fields(shape.fields)
        in_use = {*MEANINGFUL, *(name for table in tables for name in (table.when, table.size_from))}
        names |= {each.name: None for each in tables if not (each.name in in_use or each.judged or each.crc)}
    return list(names)


def filler_list(layout: Layout) -> str:
    """Empty if there is no filler."""
    names = ", ".join(filler_names(layout))
    return names and (
        "These fields of the layout are treated as spare, so they are sent as constants and never judged:"
        f" {names}."
    )


def filler_warnings(layout: Layout) -> list[str]:
    return [warning for name in filler_names(layout) if (warning := _warning(name))]


def _warning(name: str) -> str:
    likely = [(what, advice) for pattern, what, advice in _LOOKALIKES if re.search(pattern, name)]
    likely += [
        (f"a misspelt {each}", "Correct its name") for each in get_close_matches(name, MEANINGFUL, 1, 0.8)
    ]
    for what, advice in likely:
        return (
            f"The field {name} is treated as spare, but looks like {what}. {advice}; if it really is spare,"
            " call it spare."
        )
    return ""
