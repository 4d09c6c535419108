"""The changes to a layout that would make a real packet fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import anycrc
from msgspec.structs import replace

from stptester.stpiss.wire.codec import Codec, codec_for
from stptester.stpiss.wire.fields import format_hex
from stptester.stpiss.wire.notation import CRC_WIDTHS, Crc, crc_function
from stptester.stpiss.wire.shape import Shape

_WORD_BYTES = (2, 4, 8)
_BY_CHANCE = "One packet can match an 8- or 16-bit CRC by chance: confirm it with several others."


@dataclass(frozen=True)
class _Reading:
    """The packet under one guess at the byte order (the codec's) and the CRC."""

    codec: Codec
    crc: Crc | None
    data: bytes
    shape: Shape

    @property
    def crc_size(self) -> int:
        return self.crc.width // 8 if self.crc else 0

    @property
    def payload_size(self) -> int:
        return len(self.data) - self.shape.header_size - self.crc_size

    @property
    def crc_fits(self) -> bool:
        if self.crc is None:
            return False
        body = self.data[self.shape.header_size if self.crc.over == "payload" else 0 : -self.crc_size]
        found = int.from_bytes(self.data[-self.crc_size :], self.shape.byte_order)
        return bool(body) and crc_function(self.crc)(body) == found

    @property
    def length(self) -> int | None:
        field = self.shape.field("length")
        return field.read(self.data) if field and self.codec.kind_of(self.data) else None

    @property
    def length_offset(self) -> int:
        """The one that would make the length field agree."""
        if self.length is None:
            return self.shape.length_offset
        return self.length * self.shape.length_unit - self.payload_size

    @property
    def length_error(self) -> int:
        return abs(self.length_offset - self.shape.length_offset)

    @property
    def offset_is_likely(self) -> bool:
        """A length field may count the header and the CRC too, and may count from 0."""
        return -self.shape.length_unit <= self.length_offset <= len(self.data) - self.payload_size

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


def remedies(codec: Codec, data: bytes) -> Iterator[str]:
    own_crc = codec.layout.shapes[codec.shape_of(data).name].packet_crc
    other_order = "little" if codec.layout.byte_order == "big" else "big"
    codecs = (codec, codec_for(replace(codec.layout, byte_order=other_order)))
    own = [_Reading(each, own_crc, data, each.shape_of(data)) for each in codecs]
    fits = [reading for reading in own if reading.crc_fits] or (_catalogue_fits(own) if own_crc else [])
    best = min(fits or own, key=lambda reading: (reading.length_error, -reading.crc_size))
    if best.codec is not codec and (fits or not best.length_error):
        yield f'The other byte order would fit. Write under [layout]: byte_order = "{other_order}"'
    if own_crc:
        yield from _crc_remedies([fit for fit in fits if fit.codec is best.codec], own_crc, best)
    yield from _header_crc_remedies(best)
    yield from _field_remedies(best, own)
    if fits and (best.codec is not codec or best.crc != own_crc) and best.crc_size < 4:
        yield _BY_CHANCE


def _catalogue_fits(own: list[_Reading]) -> list[_Reading]:
    crcs = [*_catalogue(), *(replace(crc, over="payload") for crc in _catalogue())]
    readings = (_Reading(each.codec, crc, each.data, each.shape) for each in own for crc in crcs)
    fits = [reading for reading in readings if reading.crc_fits]
    # Some 8-bit CRC matches about one damaged packet in 7, so it needs other evidence too.
    return [fit for fit in fits if fit.crc_size > 1 or own[0].crc_size == 1 or fit.size_agrees]


def _crc_remedies(fits: list[_Reading], own_crc: Crc, best: _Reading) -> Iterator[str]:
    table = f"[layout.{best.shape.name}]"
    if not fits:
        yield "No catalogue CRC fits: the packet is damaged, or its CRC is unusual or covers other bytes."
        if best.length and not _Reading(best.codec, None, best.data, best.shape).length_error:
            yield f"If the packet is whole, it has no CRC. Write under {table}: crc = false"
    for fit in fits:
        if fit.crc and fit.crc != own_crc:
            name = _catalogue()[replace(fit.crc, over="all")]
            yield f"{name} would fit. Write under {table}: crc = {_as_toml(fit.crc)}"
        elif fit.codec.kind_of(fit.data) is None:
            yield "The CRC is right, so the packet is whole: check layout.kinds, and the fields before kind."


def _header_crc_remedies(best: _Reading) -> Iterator[str]:
    for field in best.shape.header_crcs if best.codec.kind_of(best.data) else ():
        found, before = field.read(best.data), best.data[: field.offset // 8]
        if found in (None, best.shape.due(field, best.data)):
            continue
        for crc, name in _catalogue().items():
            if crc.width == field.width and crc_function(crc)(before) == found:
                yield f"{name} may fit {field.name} by chance. If not, give it: crc = {_as_toml(crc)}"


def _field_remedies(best: _Reading, own: list[_Reading]) -> Iterator[str]:
    if best.length and best.length_error and best.payload_size >= 0:
        unit, rest = divmod(best.payload_size + best.shape.length_offset, best.length)
        if unit in (1, *_WORD_BYTES) and not rest:
            yield f"The length may count {unit}-byte units. If so, give that field: unit = {unit}"
    if best.length_error and best.payload_size >= 0:
        if best.offset_is_likely:
            line = f"[layout.{best.shape.name}]: length_offset = {best.length_offset}"
            yield f"If the packet is whole, the length field has an offset. Write under {line}"
        elif best.crc_fits and any(
            not _Reading(r.codec, best.crc, r.data, r.shape).length_error for r in own
        ):
            yield "The length field and the CRC seem to differ in byte order. Give the field a byte_order."
    protocol = best.codec.read(best.data, "protocol")
    if protocol is not None and protocol != best.codec.layout.protocol_id:
        line = f"protocol_id = {format_hex(protocol, best.shape.width('protocol'))}"
        yield f"If this is an STP-ISS packet, write under [layout]: {line}"


def _as_toml(crc: Crc) -> str:
    poly, init, xor_out = (format_hex(value, crc.width) for value in (crc.poly, crc.init, crc.xor_out))
    reflect = str(crc.reflect).lower()
    over = ', over = "payload"' if crc.over == "payload" else ""
    parameters = f"poly = {poly}, init = {init}, reflect = {reflect}, xor_out = {xor_out}"
    return f"{{ width = {crc.width}, {parameters}{over} }}"
