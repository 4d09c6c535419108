"""The quick way through a chunk whose lines are all well-formed records from the middle of a trace."""

import struct
from collections import defaultdict
from io import BytesIO
from itertools import count
from typing import NamedTuple

from msgspec import Raw, Struct
from msgspec.json import Decoder, Encoder

from stptester.records import BENCH_EVENTS, NO_PACKET, Record
from stptester.trace.reader.chunks import split_lines
from stptester.trace.reader.lines import FRAMEWORK, UNREADABLE, BadLine, PacketNumber, Time, parse_record


class Columns(NamedTuple):
    #: Arrays of the machine's own integers, of 64, 64 and 32 bits, with an entry for each state.
    times: bytes
    packets: bytes
    spelling_ids: bytes
    #: Each state's atoms as JSON, which may yet turn out to be no list of names.
    spellings: list[bytes]
    events: list[Record]
    line_count: int
    first_state_ns: int
    last_state_ns: int
    last_record_ns: int


class _Head(Struct, gc=False):
    """What the table needs of a record."""

    event: str
    t: Time
    packet: PacketNumber | None = None
    #: Left as JSON: a trace spells the same few lists again and again.
    atoms: Raw = Raw(b"[]")


_decode_head = Decoder(_Head).decode
_one_on_each_line = Encoder().encode_lines


def columns_of(chunk: bytes) -> Columns | None:
    """None if the chunk must be read line by line."""
    lines = split_lines(chunk)
    try:
        heads = list(map(_decode_head, lines))
        states = [head for head in heads if head.event == "state"]
        events = _bench_events(heads, lines) if len(states) < len(heads) else []
    except (*UNREADABLE, BadLine):
        return None
    times = [state.t for state in states]
    if not times or times != sorted(times):
        return None
    ids: dict[bytes, int] = defaultdict(count().__next__)
    spelt = BytesIO(_one_on_each_line([state.atoms for state in states]))
    return Columns(
        _array("q", times),
        _array("q", [NO_PACKET if state.packet is None else state.packet for state in states]),
        _array("i", list(map(ids.__getitem__, spelt))),
        list(ids),
        events,
        len(lines),
        times[0],
        times[-1],
        heads[-1].t,
    )


def _array(typecode: str, values: list[int]) -> bytes:
    """Several times as fast as `array` and numpy."""
    return struct.pack(f"{len(values)}{typecode}", *values)


def _bench_events(heads: list[_Head], lines: list[bytes]) -> list[Record]:
    """Raises BadLine at what only the line-by-line path deals with: a start, an end, or "STATE"."""
    others = [(head.event.lower(), i) for i, head in enumerate(heads) if head.event != "state"]
    if any(event in FRAMEWORK for event, _ in others):
        raise BadLine
    return [parse_record(lines[i], 0) for event, i in others if event in BENCH_EVENTS]
