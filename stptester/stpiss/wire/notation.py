"""A header's fields and a CRC as a bench file writes them: `name:bits=value`, or a table."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

import anycrc
import msgspec
from msgspec.structs import replace

from stptester.errors import suggest

CRC_WIDTHS = (8, 16, 32)

MEANINGFUL = (
    "destination",
    "protocol",
    "source",
    "kind",
    "ack_request",
    "application",
    "packet_id",
    "length",
)
MAX_FIELDS = 128
MAX_HEADER_BYTES = 256
MAX_SIZED_BYTES = 1024
MAX_NAME_CHARACTERS = 64


class Crc(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    width: int = 16
    poly: int = 0x1021
    init: int = 0xFFFF
    reflect: bool = False
    xor_out: int = 0
    #: All the bytes before it, or only the payload.
    over: Literal["all", "payload"] = "all"


def check_crc(key: str, crc: Crc) -> None:
    """Raises ValueError, which names the part of `key` that is wrong."""
    if crc.width not in CRC_WIDTHS:
        raise ValueError(f"{key}.width: {crc.width} is not 8, 16 or 32")
    if crc.poly == 0:
        raise ValueError(f"{key}.poly: 0 is no polynomial")
    for name in ("poly", "init", "xor_out"):
        value = getattr(crc, name)
        if not 0 <= value < 1 << crc.width:
            origin = ", the default," if value == getattr(Crc(), name) else ""
            raise ValueError(f"{key}.{name}: {value:#x}{origin} does not fit in {crc.width} bits")


@lru_cache(maxsize=512)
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


class FieldTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    bits: int = 0
    #: What the tester sends.
    value: int = 0
    #: Whether any other value makes the packet faulty.
    judged: bool = False
    byte_order: Literal["big", "little"] | None = None
    #: The field is present only if this earlier one is not 0.
    when: str = ""
    #: The earlier field that gives this one's size, in place of `bits`.
    size_from: str = ""
    #: The bytes in one count of `length`, or of the field that `size_from` names.
    unit: int = 1
    #: The field is this CRC of all the bytes before it.
    crc: Crc | None = None

    @property
    def varies(self) -> bool:
        return bool(self.when or self.size_from)

    def is_little_endian(self, layout_order: str) -> bool:
        """A field of varying size is a string of bytes, which has no byte order unless it says so."""
        if self.size_from:
            return self.byte_order == "little"
        return (self.byte_order or layout_order) == "little" and self.bits > 8 and self.bits % 8 == 0

    def spelt(self) -> "str | FieldTable":
        """In the short notation, if that can say it all."""
        if self != FieldTable(self.name, self.bits, self.value):
            return self
        return f"{self.name}:{self.bits}" + (f"={self.value:#x}" if self.value else "")


def tidy_name(written: str) -> str:
    # Were "packet id" taken for filler, the field would silently go unjudged.
    return "_".join(written.lower().replace("-", " ").split())


def read_fields(entries: Sequence[str | FieldTable]) -> tuple[FieldTable, ...]:
    """The fields of one header, each with its `bits` unless its size varies. Raises ValueError."""
    if len(entries) > MAX_FIELDS:
        raise ValueError(f"{len(entries)} fields are past the limit of {MAX_FIELDS}")
    fields: list[FieldTable] = []
    for entry in entries:
        field = _tidy(_parse(entry) if isinstance(entry, str) else entry)
        shown = repr((entry if isinstance(entry, str) else entry.name)[: 2 * MAX_NAME_CHARACTERS])
        if field.name in MEANINGFUL and any(field.name == each.name for each in fields):
            raise ValueError(f"'{field.name}' appears twice; only spare fields may repeat")
        if cause := _flaw(field) or _flaw_in_place(field, fields):
            raise ValueError(f"{shown} {cause}")
        fields.append(field)
        if sum(each.bits for each in fields) > 8 * MAX_HEADER_BYTES:
            raise ValueError(f"the header is past the limit of {MAX_HEADER_BYTES} bytes")
    if cause := _not_whole_bytes(fields):
        raise ValueError(cause)
    widths = {field.name: field.bits for field in fields}
    if (
        sum(each.unit * ((1 << widths[each.size_from]) - 1) for each in fields if each.size_from)
        > MAX_SIZED_BYTES
    ):
        raise ValueError(f"the fields with size_from could pass the limit of {MAX_SIZED_BYTES} bytes")
    return tuple(fields)


def _parse(text: str) -> FieldTable:
    shown = repr(text[: 2 * MAX_NAME_CHARACTERS])
    name, _, rest = text.lower().partition(":")
    bits, equals, value = (part.strip() for part in rest.partition("="))
    if not (tidy_name(name) and tidy_name(name).isprintable() and re.fullmatch("[0-9]{1,9}", bits)):
        raise ValueError(f"{shown} is not name:bits or name:bits=value")
    if not equals:
        return FieldTable(name, int(bits))
    if tidy_name(name) in MEANINGFUL:
        raise ValueError(f"{shown} {_TAKES_NO_VALUE}")
    if not re.fullmatch("[0-9]{1,999}|0x[0-9a-f]+", value):
        raise ValueError(f"{shown} has a value that is neither decimal nor hex with 0x")
    return FieldTable(name, int(bits), int(value, 16 if value.startswith("0x") else 10))


def _tidy(field: FieldTable) -> FieldTable:
    names = {key: tidy_name(getattr(field, key)) for key in ("name", "when", "size_from")}
    if field.crc:
        check_crc(f"{names['name'][:MAX_NAME_CHARACTERS]!r}: crc", field.crc)
    return replace(field, **names, bits=field.bits or (field.crc.width if field.crc else 0))


_TAKES_NO_VALUE = "is filled in by the tester. Remove its value; only spare fields take a fixed value"


def _flaw(field: FieldTable) -> str:
    """What is wrong with the field by itself."""
    meaningful, sized, crc = field.name in MEANINGFUL, bool(field.size_from), field.crc
    too_wide = not sized and field.value.bit_length() > field.bits
    flaws = {
        "is not a valid field name": not (field.name and field.name.isprintable()),
        f"has a name past the limit of {MAX_NAME_CHARACTERS} characters": len(field.name)
        > MAX_NAME_CHARACTERS,
        "has no bits; give them, or leave the field out": field.bits <= 0 and not sized,
        "has both bits and size_from": sized and field.bits,
        _TAKES_NO_VALUE: meaningful and (field.value or field.judged),
        "is filled in by the tester, so it cannot have when, size_from or crc": meaningful
        and (field.varies or crc),
        f"has a value that does not fit in {field.bits} bits": field.value < 0 or too_wide,
        "has a unit, which only length and a field with size_from take": (
            field.unit != 1 and not (sized or field.name == "length")
        ),
        f"has a unit that is not 1 to {MAX_HEADER_BYTES} bytes": not 0 < field.unit <= MAX_HEADER_BYTES,
        "has a byte_order, but is not whole bytes": field.byte_order and field.bits % 8,
        "has size_from, so it cannot be `judged` or a CRC": sized and (field.judged or crc),
        "is a CRC, so it takes neither value nor judged": crc and (field.value or field.judged),
        "must have as many bits as its CRC's width": crc and crc.width != field.bits,
        "is a header CRC, so it must cover all the bytes before it": crc and crc.over != "all",
    }
    return next((flaw for flaw, applies in flaws.items() if applies), "")


def _flaw_in_place(field: FieldTable, earlier: Sequence[FieldTable]) -> str:
    if field.name == "kind" and any(each.varies for each in earlier):
        return (
            "tells messages, commands and acks apart, so it must come before any field with when or size_from"
        )
    if field.crc and (not earlier or _not_whole_bytes(earlier)):
        return "is a CRC, so it must start on a byte boundary"
    for key, name in (("when", field.when), ("size_from", field.size_from)):
        named = [each for each in earlier if each.name == name]
        if name and len(named) != 1:
            hint = "" if named else suggest(name, [each.name for each in earlier])
            return f"has {key} = {name[:MAX_NAME_CHARACTERS]!r}, which must name one earlier field{hint}"
        for source in named:
            has_own_job = name in MEANINGFUL and (key, name) != ("when", "ack_request")
            if has_own_job or source.crc or source.size_from:
                return f"has {key} = {name!r}, but that field already has another purpose"
            if key == "size_from" and field.value.bit_length() > 8 * field.unit * source.value:
                return f"has a value that does not fit; give {name!r} the size as its value"
    return ""


def _not_whole_bytes(fields: Sequence[FieldTable]) -> str:
    """Fields that come and go together are whole bytes too, so that every form of the header is."""
    bits: Counter[str] = Counter()
    for field in fields:
        bits[field.when] += field.bits
    for when, count in bits.items():
        if count % 8:
            what = f"the part with when = {when!r}" if when else "the header"
            return f"{what} is {count} bits, not whole bytes; {-count % 8} more would complete the last byte"
    return ""
