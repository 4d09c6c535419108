"""Pasted packets, told field by field."""

from collections.abc import Iterator, Mapping
from textwrap import wrap

from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.diagnosis import decode_for_any, diagnose
from stptester.stpiss.wire.fields import format_hex
from stptester.stpiss.wire.packet import Fault, Kind

PROVISIONAL_NOTE = (
    "PROVISIONAL LAYOUT: no example confirms it. Enter the real one, and examples, under [layout]."
)
LONGEST_GROUP_BYTES = 2
PAYLOAD_BYTES_PER_LINE = 16


def split_packets(codec: Codec, pieces: list[bytes]) -> list[bytes]:
    """Each argument as a packet, unless they are pieces of one that the shell split at its spaces."""
    return pieces if _are_packets(codec, pieces) else [b"".join(pieces)]


def _are_packets(codec: Codec, pieces: list[bytes]) -> bool:
    if max(map(len, pieces)) <= LONGEST_GROUP_BYTES:
        return False
    if any(not codec.decode(piece).faults for piece in pieces):
        return True
    shortest_header = min(codec.shape(kind).header_size for kind in Kind)
    return min(map(len, pieces)) >= shortest_header and bool(codec.decode(b"".join(pieces)).faults)


def explain(codec: Codec, data: bytes, eep: bool, nodes: Mapping[int, str]) -> Iterator[str]:
    """Lines with the packet's status, its fields, and what is wrong. `nodes` names the bench's addresses."""
    decoded = decode_for_any(codec, data, nodes, eep)
    address = next(iter(nodes)) if Fault.DESTINATION in decoded.faults else None
    yield f"{decoded.status.upper()}  {codec.describe(data, eep, address).removeprefix('foreign, ')}"
    rows = list(_rows(codec, data, nodes))
    width = max((len(name) for name, _ in rows), default=0)
    yield from (f"  {name:<{width}}  {value}" for name, value in rows)
    yield from (f"  {finding}" for finding in diagnose(codec, data, nodes))


def _rows(codec: Codec, data: bytes, nodes: Mapping[int, str]) -> Iterator[tuple[str, str]]:
    header, payload, crc = codec.parse(data)
    for field, value in header:
        meanings = {"destination": nodes.get(value), "source": nodes.get(value), "kind": codec.kind_of(data)}
        meaning = meanings.get(field.name) or ""
        yield field.name, f"{format_hex(value, field.width):<6}  {value:>5}  {meaning}".rstrip()
    for number, line in enumerate(wrap(payload.hex(" "), 3 * PAYLOAD_BYTES_PER_LINE)):
        yield "" if number else "payload", line
    if crc is not None:
        yield "crc", format_hex(crc, 8 * codec.shape_of(data).crc_size)
