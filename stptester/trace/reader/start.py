"""The first line of a trace, whose bench is of the protocol that it names."""

from codecs import BOM_UTF8
from functools import cache

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from stptester.errors import InputError
from stptester.protocol import suite_named
from stptester.records import FORMAT, Start
from stptester.settings import DEFAULT_PROTOCOL, decode_custom
from stptester.trace.reader.lines import UNREADABLE, BadLine, excerpt, object_in, parse_record

_START_EXAMPLE = f'{{"event": "start", "format": {FORMAT}}}'


def parse_start(line: bytes) -> Start:
    """Raises BadLine."""
    try:
        is_start = parse_record(line, 0).event == "start"
    except BadLine:
        is_start = False
    if not is_start:
        raise BadLine(f"not a trace: a trace is UTF-8 text whose first line is {_START_EXAMPLE}")
    raw = object_in(line)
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
    stated = excerpt(raw["format"])
    if stated.isdecimal() and int(stated) > FORMAT:
        raise BadLine(f"format {stated} needs a later stptester; this one reads format {FORMAT}")
    if stated.removesuffix(".0") != str(FORMAT):
        raise BadLine(f"{stated} is no trace format; write {_START_EXAMPLE}")


def _holds(value: Raw | None, *keys: str) -> bool:
    """Whether the value is a JSON object with these keys."""
    try:
        return value is not None and object_in(bytes(value)).keys() >= set(keys)
    except BadLine:
        return False
