"""Where a real packet disagrees with the layout, and which change to the layout would make it fit."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

import anycrc
from msgspec.structs import asdict, replace

from stptester.stpiss.wire.codec import Codec, codec_for
from stptester.stpiss.wire.faults import FIRST_LOGICAL_ADDRESS
from stptester.stpiss.wire.fields import format_hex
from stptester.stpiss.wire.layout import CRC_WIDTHS, Crc
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Status
from stptester.stpiss.wire.shape import Shape, crc_function
from stptester.text import count_bytes

MAX_PATH_BYTES = 16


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
    return [*findings, *_remedies(codec, data)]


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


def _shape_of(codec: Codec, data: bytes) -> Shape:
    return codec.shape(codec.kind_of(data) or Kind.GENERAL)


def _disagreement(codec: Codec, data: bytes, fault: Fault, addresses: Collection[int]) -> str:
    shape, values = _shape_of(codec, data), dict(codec.fields(data))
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
            codes = ", ".join(f"{code} ({kind})" for kind, code in asdict(codec.layout.kinds).items())
            return f"The kind field is {values['kind']}; expected one of {codes}."
        case Fault.LENGTH:
            expected = f"{size + shape.length_offset} for a payload of {count_bytes(size)}"
            return f"The length field is {values['length']}; expected {expected}."
        case Fault.SIZE:
            allowed = f"layout.{shape.name}.payload allows {shape.smallest} to {shape.largest}"
            return f"The payload has {count_bytes(size)}; {allowed}."
    return _crc_disagreement(shape, data)


def _crc_disagreement(shape: Shape, data: bytes) -> str:
    found, width = shape.crc_in(data), 8 * shape.crc_size
    if found is None:
        return f"There is no room for a CRC of {count_bytes(shape.crc_size)} after the header."
    expected = shape.crc(data[: -shape.crc_size])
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


@dataclass(frozen=True)
class _Reading:
    """The packet under one guess at the byte order (the codec's) and the CRC."""

    codec: Codec
    crc: Crc
    data: bytes

    @property
    def shape(self) -> Shape:
        return _shape_of(self.codec, self.data)

    @property
    def payload_size(self) -> int:
        return len(self.data) - self.shape.header_size - self.crc.width // 8

    @property
    def crc_fits(self) -> bool:
        body, end = self.data[: -self.crc.width // 8], self.data[-self.crc.width // 8 :]
        return bool(body) and crc_function(self.crc)(body) == int.from_bytes(end, self.shape.byte_order)

    @property
    def length_offset(self) -> int:
        """The one that would make the length field agree."""
        length = dict(self.codec.fields(self.data)).get("length")
        if length is None or self.codec.kind_of(self.data) is None:
            return self.shape.length_offset
        return length - self.payload_size

    @property
    def length_error(self) -> int:
        return abs(self.length_offset - self.shape.length_offset)

    @property
    def offset_is_likely(self) -> bool:
        """A length field may count the header and the CRC too, and may count from 0."""
        return -1 <= self.length_offset <= len(self.data) - self.payload_size

    @property
    def size_agrees(self) -> bool:
        in_range = self.shape.smallest <= self.payload_size <= self.shape.largest
        return self.codec.kind_of(self.data) is not None and in_range and not self.length_error


@cache
def _catalogue() -> dict[Crc, str]:
    return {
        Crc(model.width, model.poly, model.init, model.refin, model.xorout): name
        for name, model in anycrc.models.items()
        if model.width in CRC_WIDTHS and model.refin == model.refout
    }


def _remedies(codec: Codec, data: bytes) -> Iterator[str]:
    own_crc = codec.layout.shapes[_shape_of(codec, data).name].crc
    other_order = "little" if codec.layout.byte_order == "big" else "big"
    codecs = (codec, codec_for(replace(codec.layout, byte_order=other_order)))
    own = [_Reading(each, own_crc, data) for each in codecs]
    fits = [reading for reading in own if reading.crc_fits] or _catalogue_fits(codecs, own_crc, data)
    best = min(fits or own, key=lambda reading: (reading.length_error, -reading.crc.width))
    if best.codec is not codec and (fits or not best.length_error):
        yield f'The other byte order would fit. Write under [layout]: byte_order = "{other_order}"'
    yield from _crc_remedies([fit for fit in fits if fit.codec is best.codec], own_crc)
    yield from _field_remedies(best, own)
    if fits and (best.codec is not codec or best.crc != own_crc) and best.crc.width < 32:
        yield "One packet can match an 8- or 16-bit CRC by chance: confirm it with several others."


def _catalogue_fits(codecs: tuple[Codec, ...], own_crc: Crc, data: bytes) -> list[_Reading]:
    readings = (_Reading(codec, crc, data) for codec in codecs for crc in _catalogue())
    fits = [reading for reading in readings if reading.crc_fits]
    # Some 8-bit CRC matches about one damaged packet in 13, so it needs other evidence too.
    return [fit for fit in fits if fit.crc.width > 8 or own_crc.width == 8 or fit.size_agrees]


def _crc_remedies(fits: list[_Reading], own_crc: Crc) -> Iterator[str]:
    if not fits:
        yield "No catalogue CRC fits: the packet is damaged, or its CRC is unusual or covers other bytes."
    for fit in fits:
        if fit.crc != own_crc:
            table = f"[layout.{fit.shape.name}]"
            yield f"{_catalogue()[fit.crc]} would fit. Write under {table}: crc = {_as_toml(fit.crc)}"
        elif fit.codec.kind_of(fit.data) is None:
            yield "The CRC is right, so the packet is whole: check layout.kinds, and the fields before kind."


def _field_remedies(best: _Reading, own: list[_Reading]) -> Iterator[str]:
    if best.length_error and best.payload_size >= 0:
        if best.offset_is_likely:
            line = f"[layout.{best.shape.name}]: length_offset = {best.length_offset}"
            yield f"If the packet is whole, the length field has an offset. Write under {line}"
        elif best.crc_fits and any(not _Reading(r.codec, best.crc, r.data).length_error for r in own):
            yield "The length field and the CRC seem to differ in byte order, which a layout cannot express."
    protocol = dict(best.codec.fields(best.data)).get("protocol")
    if protocol is not None and protocol != best.codec.layout.protocol_id:
        line = f"protocol_id = {format_hex(protocol, best.shape.width('protocol'))}"
        yield f"If this is an STP-ISS packet, write under [layout]: {line}"


def _as_toml(crc: Crc) -> str:
    poly, init, xor_out = (format_hex(value, crc.width) for value in (crc.poly, crc.init, crc.xor_out))
    reflect = str(crc.reflect).lower()
    return (
        f"{{ width = {crc.width}, poly = {poly}, init = {init}, reflect = {reflect}, xor_out = {xor_out} }}"
    )
