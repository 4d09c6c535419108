"""The forms of one shape, whose header may have optional fields and fields of varying size."""

from collections.abc import Mapping
from functools import lru_cache

from stptester.stpiss.wire.fields import Field, lay_out, usual_value
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.notation import MEANINGFUL, read_fields
from stptester.stpiss.wire.shape import Shape

_KEPT_COMPILED = 512


class Forms:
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
