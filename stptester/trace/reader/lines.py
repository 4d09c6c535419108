"""One line of a trace as a record. Other programs write traces too, and may use our keys for other things."""

from codecs import BOM_UTF8
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Raw
from msgspec.json import Decoder

from stptester.records import Record, Start

#: About 146 years, which leaves room to add a window to a time in 64 bits.
MAX_TIME_NS = 1 << 62
_LARGEST_EXACT_FLOAT = 1 << 53

Time = Annotated[int, Meta(ge=0, le=MAX_TIME_NS)]
PacketNumber = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]

#: What msgspec raises on a bad line.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
#: The events that give a trace its shape.
FRAMEWORK = ("start", "state", "end")

_NEEDED = {
    "t": "'t' must be whole nanoseconds, from 0 to 2^62",
    "packet": "'packet' must be a whole number from 0",
    "atoms": "'atoms' must be a list of names in quotes",
}
_KEY_TYPES = {field.name: field.type for field in msgspec.structs.fields(Record)} | {
    "t": Time | Annotated[float, Meta(ge=0, le=_LARGEST_EXACT_FLOAT, multiple_of=1)],
    "packet": PacketNumber | None,
}
_decode_value = {key: Decoder(kind).decode for key, kind in _KEY_TYPES.items()}
_KNOWN_KEYS = (*_KEY_TYPES, *Start.__struct_fields__, "checks")
# Not a dict: an unknown key must be passed over just as `columns_of` does it, even if it is not UTF-8.
_decode_known_keys = Decoder(msgspec.defstruct("Keys", [(key, Raw, None) for key in _KNOWN_KEYS])).decode
_decode_record = Decoder(Record).decode


decode_atoms = Decoder(frozenset[str]).decode


class BadLine(Exception):
    """A line that is no record; the message says why."""


class NotJson(BadLine):
    """What a line looks like whose writer was stopped half way."""


def parse_record(line: bytes, time_before: int) -> Record:
    """Keeps each key that means what it does in our own records. Raises BadLine."""
    try:
        record = _decode_record(line)
    except UNREADABLE:
        return _parse_key_by_key(line, time_before)
    is_plain = record.event.islower() and 0 <= record.t <= MAX_TIME_NS and 0 <= (record.packet or 0) < 1 << 63
    return record if is_plain else _parse_key_by_key(line, time_before)


def _parse_key_by_key(line: bytes, time_before: int) -> Record:
    raw, values = object_in(line), {}
    for key in raw.keys() & _decode_value.keys():
        with suppress(*UNREADABLE):
            values[key] = _decode_value[key](raw[key])
    if "event" not in values:
        raise BadLine("a record needs an 'event', in quotes")
    event = values.pop("event").lower()
    if event in ("state", "end") and "t" not in raw:
        raise BadLine(f"'t' is missing from this {event} record")
    for key in {"state": ("t", "packet", "atoms"), "end": ("t",)}.get(event, ()):
        if key in raw and key not in values:
            raise BadLine(f"{_NEEDED[key]}, not {excerpt(raw[key])}")
    return Record(event, int(values.pop("t", time_before)), **values)


def object_in(line: bytes) -> dict[str, Raw]:
    try:
        keys = msgspec.structs.asdict(_decode_known_keys(line.removeprefix(BOM_UTF8)))
        return {key: value for key, value in keys.items() if value is not None}
    except msgspec.ValidationError as error:
        raise BadLine("not a JSON object") from error
    except UNREADABLE as error:
        raise NotJson(f"not JSON: {str(error).removeprefix('JSON is malformed: ')}") from error


def excerpt(value: Raw) -> str:
    text = bytes(value).decode(errors="replace")
    return text if len(text) <= 40 else f"{text[:40]}..."
