"""One line of a trace as a record. Other programs write traces too, and may use our keys for other things."""

from codecs import BOM_UTF8
from contextlib import suppress
from functools import cache
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder

from stptester.errors import InputError
from stptester.protocol import suite_named
from stptester.records import FORMAT, Record, Start
from stptester.settings import DEFAULT_PROTOCOL, decode_custom

#: About 146 years, which leaves room to add a window to a time in 64 bits.
MAX_TIME_NS = 1 << 62
_LARGEST_EXACT_FLOAT = 1 << 53

Time = Annotated[int, Meta(ge=0, le=MAX_TIME_NS)]
PacketNumber = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]

#: What msgspec raises on a bad line.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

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
# Not a dict: an unknown key must be passed over just as `Head` does it, even if it is not UTF-8.
_decode_known_keys = Decoder(msgspec.defstruct("Keys", [(key, Raw, None) for key in _KNOWN_KEYS])).decode
_decode_record = Decoder(Record).decode


_START_EXAMPLE = f'{{"event": "start", "format": {FORMAT}}}'


class Head(Struct, gc=False):
    """The keys of a record that the table of states needs. To decode all would take half as long again."""

    event: str
    t: Time
    packet: PacketNumber | None = None
    #: Left as JSON: a trace spells the same few lists again and again.
    atoms: Raw = Raw(b"[]")


_decode_head = Decoder(Head).decode


class BadLine(Exception):
    """A line that is no record; the message says why."""


class NotJson(BadLine):
    """What a line looks like whose writer was stopped half way."""


def heads_of(lines: list[bytes]) -> list[Head]:
    """The event is empty for a line that is not written as we write ours."""
    try:
        return list(map(_decode_head, lines))
    except UNREADABLE:
        return [heads_of([line])[0] for line in lines] if len(lines) > 1 else [Head("", 0)]


def parse_record(line: bytes, time_before: int) -> Record:
    """Keeps each key that means what it does in our own records. Raises BadLine."""
    try:
        record = _decode_record(line)
    except UNREADABLE:
        return _parse_key_by_key(line, time_before)
    is_plain = record.event.islower() and 0 <= record.t <= MAX_TIME_NS and 0 <= (record.packet or 0) < 1 << 63
    return record if is_plain else _parse_key_by_key(line, time_before)


def _parse_key_by_key(line: bytes, time_before: int) -> Record:
    raw, values = _object_in(line), {}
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
            raise BadLine(f"{_NEEDED[key]}, not {_excerpt(raw[key])}")
    return Record(event, int(values.pop("t", time_before)), **values)


def _object_in(line: bytes) -> dict[str, Raw]:
    try:
        keys = msgspec.structs.asdict(_decode_known_keys(line.removeprefix(BOM_UTF8)))
        return {key: value for key, value in keys.items() if value is not None}
    except msgspec.ValidationError as error:
        raise BadLine("not a JSON object") from error
    except UNREADABLE as error:
        raise NotJson(f"not JSON: {str(error).removeprefix('JSON is malformed: ')}") from error


def _excerpt(value: Raw) -> str:
    text = bytes(value).decode(errors="replace")
    return text if len(text) <= 40 else f"{text[:40]}..."


def parse_start(line: bytes) -> Start:
    """Raises BadLine."""
    try:
        is_start = parse_record(line, 0).event == "start"
    except BadLine:
        is_start = False
    if not is_start:
        raise BadLine(f"not a trace: a trace is UTF-8 text whose first line is {_START_EXAMPLE}")
    raw = _object_in(line)
    _check_format(raw)
    try:
        name = msgspec.json.decode(raw["protocol"], type=str) if "protocol" in raw else DEFAULT_PROTOCOL
        protocol = suite_named(name).name
        start = _start_decoder(protocol).decode(line.removeprefix(BOM_UTF8))
        return msgspec.structs.replace(Start(**msgspec.structs.asdict(start)), protocol=protocol)
    except (*UNREADABLE, InputError) as error:
        # To go on without our own bench or checks would be to judge something else.
        if _holds(raw.get("scenario"), "checks") or ("observable" in raw and _holds(raw.get("bench"))):
            raise BadLine(f"the start record is damaged: {error}") from error
        return Start(FORMAT)


@cache
def _start_decoder(protocol: str) -> Decoder[Start]:
    bench = "bench", suite_named(protocol).settings | None, None
    return Decoder(msgspec.defstruct("Start", [bench], bases=(Start,)), dec_hook=decode_custom)


def _check_format(raw: dict[str, Raw]) -> None:
    if "format" not in raw:
        raise BadLine(f"the start record names no format; write {_START_EXAMPLE}")
    stated = _excerpt(raw["format"])
    if stated.isdecimal() and int(stated) > FORMAT:
        raise BadLine(f"format {stated} needs a later stptester; this one reads format {FORMAT}")
    if stated.removesuffix(".0") != str(FORMAT):
        raise BadLine(f"{stated} is no trace format; write {_START_EXAMPLE}")


def _holds(value: Raw | None, *keys: str) -> bool:
    """Whether the value is a JSON object with these keys."""
    try:
        return value is not None and _object_in(bytes(value)).keys() >= set(keys)
    except BadLine:
        return False
