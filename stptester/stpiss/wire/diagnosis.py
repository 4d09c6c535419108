"""A real packet told field by field, and where it disagrees with the layout."""

from collections.abc import Collection, Iterator, Mapping
from textwrap import wrap

from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.faults import FIRST_LOGICAL_ADDRESS
from stptester.stpiss.wire.fields import format_hex
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Status
from stptester.stpiss.wire.remedies import remedies
from stptester.stpiss.wire.shape import Shape
from stptester.text import count_bytes

MAX_PATH_BYTES = 16

LONGEST_GROUP_BYTES = 2
PAYLOAD_BYTES_PER_LINE = 16


def diagnose(codec: Codec, data: bytes, addresses: Collection[int] = ()) -> list[str]:
    """Sentences for the user: what disagrees, then what would fit. Empty for a correct packet.

    The destination, if `addresses` are given, must be one of them.
    """
    faults = decode_for_any(codec, data, addresses).faults
    findings = [_disagreement(codec, data, fault, addresses) for fault in faults]
    if set(faults) <= {Fault.DESTINATION}:
        return findings
    if path := _path_size(codec, data):
        findings.append(
            f"The packet seems to start after {count_bytes(path)} of path address ({data[:path].hex(' ')})."
            f" If the link delivers that, write under [link]: strip = {path}"
        )
        rest = diagnose(codec, data[path:], addresses)
        return [*findings, "Without the path:", *rest] if rest else findings
    if set(faults) <= {Fault.DESTINATION, Fault.SHORT}:
        return findings
    return [*findings, *remedies(codec, data)]


def check_examples(codec: Codec) -> None:
    """Raises ValueError unless each of the layout's examples decodes as correct."""
    for number, example in enumerate(codec.layout.examples, 1):
        if findings := diagnose(codec, bytes.fromhex(example)):
            shown = example if len(example) <= 40 else f"{example[:40]}..."
            raise ValueError("\n  ".join([f"example {number} ({shown}) does not fit the layout", *findings]))


def decode_for_any(codec: Codec, data: bytes, addresses: Collection[int], eep: bool = False) -> Decoded:
    """As the node that the packet is addressed to would decode it, if there is one."""
    readings = [codec.decode(data, eep, address) for address in addresses] or [codec.decode(data, eep)]
    return min(readings, key=lambda decoded: len(decoded.faults))


def _disagreement(codec: Codec, data: bytes, fault: Fault, addresses: Collection[int]) -> str:
    shape, values = codec.shape_of(data), dict(codec.fields(data))
    size = max(0, len(data) - shape.header_size - shape.crc_size)
    match fault:
        case Fault.SHORT if codec.kind_of(data):
            needed = f"the {shape.name} header takes {shape.header_size}"
            return f"The packet has {count_bytes(len(data))}; {needed}."
        case Fault.SHORT:
            return f"The packet has {count_bytes(len(data))}, and ends before its kind field."
        case Fault.DESTINATION | Fault.PROTOCOL:
            width = shape.width(fault)
            right = addresses if fault is Fault.DESTINATION else [codec.layout.protocol_id]
            expected = " or ".join(format_hex(value, width) for value in right)
            return f"The {fault} field is {format_hex(values[fault], width)}; expected {expected}."
        case Fault.KIND:
            codes = ", ".join(f"{code} ({kind})" for kind, own in codec.codes.items() for code in own)
            return f"The kind field is {values['kind']}; expected one of {codes}."
        case Fault.HEADER_CRC | Fault.RESERVED:
            return " ".join(
                f"The {field.name} field is {format_hex(found or 0, field.width)};"
                f" expected {format_hex(due, field.width)}."
                for field in shape.guards
                if field.judged == (fault is Fault.RESERVED)
                and (found := field.read(data)) != (due := shape.due(field, data))
            )
        case Fault.LENGTH:
            length, rest = divmod(size + shape.length_offset, shape.length_unit)
            if rest:
                return f"The length field counts {shape.length_unit} bytes at a time; the payload has {size}."
            expected = f"{length} for a payload of {count_bytes(size)}"
            return f"The length field is {values['length']}; expected {expected}."
        case Fault.SIZE:
            allowed = f"layout.{shape.name}.payload allows {shape.smallest} to {shape.largest}"
            return f"The payload has {count_bytes(size)}; {allowed}."
    return _crc_disagreement(shape, data)


def _crc_disagreement(shape: Shape, data: bytes) -> str:
    found, width = shape.crc_in(data), 8 * shape.crc_size
    if found is None:
        return f"There is no room for a CRC of {count_bytes(shape.crc_size)} after the header."
    expected = shape.crc(data[shape.covered])
    return f"The CRC is {format_hex(found, width)}; expected {format_hex(expected, width)}."


def _path_size(codec: Codec, data: bytes) -> int:
    """How many leading bytes are not the packet's own, or 0."""
    rests = {size: codec.decode(data[size:]) for size in range(1, min(MAX_PATH_BYTES + 1, len(data)))}
    for size, rest in rests.items():
        if not rest.faults:
            return size
    if codec.decode(data).status is not Status.FOREIGN:
        return 0
    # The rest disagrees too, so only path addresses followed by the right protocol id are evidence.
    for size, rest in rests.items():
        if data[size - 1] >= FIRST_LOGICAL_ADDRESS:
            break
        if rest.packet and rest.status is Status.FAULTY and codec.shape(rest.packet.kind).width("protocol"):
            return size
    return 0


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
