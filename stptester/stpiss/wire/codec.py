"""Packets to bytes, and any bytes to a packet that is correct, faulty or foreign."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from stptester.stpiss.wire.definition import packet_struct
from stptester.stpiss.wire.fields import Field
from stptester.stpiss.wire.layout import SHAPE_OF_KIND, Layout
from stptester.stpiss.wire.notation import MAX_HEADER_BYTES, MAX_SIZED_BYTES
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status
from stptester.stpiss.wire.shape import Forms, Shape
from stptester.text import count_bytes

FAULT_WORDS = {
    Fault.SHORT: "incomplete header",
    Fault.DESTINATION: "another destination",
    Fault.PROTOCOL: "another protocol id",
    Fault.KIND: "unknown kind",
    Fault.EEP: "ended by EEP",
    Fault.HEADER_CRC: "wrong header CRC",
    Fault.RESERVED: "wrong value in a fixed field",
    Fault.LENGTH: "wrong length field",
    Fault.SIZE: "size out of range",
    Fault.CRC: "wrong CRC",
}

# Looking up an enum's member, or a class's method, costs as much as reading a field.
_CORRECT, _ACK, _from_bytes = Status.CORRECT, Kind.ACK, int.from_bytes
#: Makes any header whole, with room for its CRC.
_PADDING = bytes(MAX_HEADER_BYTES + MAX_SIZED_BYTES + 4)


class Parsed(NamedTuple):
    """A packet's parts, as far as it has them."""

    header: list[tuple[Field, int]]
    payload: bytes = b""
    crc: int | None = None


class Codec:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        forms = {name: Forms(layout, name) for name in layout.shapes}
        self._forms = {kind: forms[SHAPE_OF_KIND[kind]] for kind in Kind}
        self._fixed = {kind: each.usual for kind, each in self._forms.items() if not each.varies}
        self.codes = {Kind(name): codes for name, codes in layout.kinds.by_kind().items()}
        self._common_fields = tuple(
            field
            for field in forms["message"].leading_fields()
            if all(field in each.leading_fields() for each in forms.values())
        )
        kind_field = next(field for field in self._common_fields if field.name == "kind")
        self._kind_end = (kind_field.end + 7) // 8
        self._kind_mask = kind_field.place(-1, self._kind_end)
        self._kinds = {
            kind_field.place(code, self._kind_end): kind for kind in Kind for code in self.codes[kind]
        }

    def __reduce__(self) -> tuple[object, tuple[Layout]]:
        """Compiled code can be neither copied nor pickled, and need not be: it follows from the layout."""
        return codec_for, (self.layout,)

    def shape(self, kind: Kind) -> Shape:
        """In its usual form."""
        return self._forms[kind].usual

    def forms(self, kind: Kind) -> Forms:
        return self._forms[kind]

    def shape_of(self, data: bytes) -> Shape:
        """In the form that the bytes have. An unknown kind counts as a message."""
        return self._forms[self.kind_of(data) or Kind.GENERAL].of(data)

    def other_forms(self, kind: Kind) -> list[tuple[tuple[str, int], ...]]:
        """For `Packet.fields`: the other ways to send the same packet, by optional fields and kind codes."""
        others = [*self._forms[kind].other_forms(), *({"kind": code} for code in self.codes[kind][1:])]
        return [tuple(values.items()) for values in others]

    def kind_of(self, data: bytes) -> Kind | None:
        """None if the code is unknown, or the packet ends before it."""
        if len(data) < self._kind_end:
            return None
        return self._kinds.get(_from_bytes(data[: self._kind_end]) & self._kind_mask)

    def encode(self, packet: Packet, overrides: Mapping[str, int] | None = None) -> bytes:
        """`overrides` are raw values for those fields, if the shape has them. Every other CRC is right."""
        values = {**dict(packet.fields), **(overrides or {})} if packet.fields else overrides
        shape = self._fixed.get(packet.kind) or self._form_for(packet, values)
        header = shape.build_header(
            (
                packet.destination or 0,
                self.layout.protocol_id,
                packet.source or 0,
                self.codes[packet.kind][0],
                1 if packet.guaranteed else 0,
                packet.application or 0,
                packet.packet_id or 0,
                (len(packet.payload) + shape.length_offset) // shape.length_unit,
            )
        )
        return shape.seal(header + packet.payload, values)

    def _form_for(self, packet: Packet, values: Mapping[str, int] | None) -> Shape:
        return self._forms[packet.kind].with_values(
            {"ack_request": bool(packet.guaranteed), **(values or {})}
        )

    def decode(self, data: bytes, eep: bool = False, address: int | None = None) -> Decoded:
        """Never raises. With no `address`, the destination is not judged."""
        kind = self.kind_of(data)
        if kind is None or len(data) < (shape := self._fixed.get(kind) or self.shape_of(data)).header_size:
            return self._decode_headless(data, eep, address)
        destination, protocol, source, _, request, application, packet_id, length = shape.parse_header(data)
        payload = data[shape.payload]
        faults: tuple[Fault, ...] = ()
        if address != destination and _is_elsewhere(shape.field("destination"), destination, address):
            faults += (Fault.DESTINATION,)
        if protocol is not None and protocol != self.layout.protocol_id:
            faults += (Fault.PROTOCOL,)
        status = Status.FOREIGN if faults else None
        if eep:
            faults += (Fault.EEP,)
        if shape.guards:
            faults += _header_faults(shape, data)
        if length is not None and length * shape.length_unit != len(payload) + shape.length_offset:
            faults += (Fault.LENGTH,)
        if not shape.smallest <= len(payload) <= shape.largest:
            faults += (Fault.SIZE,)
        if shape.crc_in(data) != shape.crc(data[shape.covered]):
            faults += (Fault.CRC,)
        guaranteed = request != 0 if request is not None else False if kind is _ACK else None
        packet = Packet(kind, destination, source, application, packet_id, guaranteed, payload)
        return Decoded(status or (Status.FAULTY if faults else _CORRECT), faults, packet)

    def _decode_headless(self, data: bytes, eep: bool, address: int | None) -> Decoded:
        destination, protocol = (self.read(data, name) for name in ("destination", "protocol"))
        unknown_kind = len(data) >= self._kind_end and self.kind_of(data) is None
        applies = {
            Fault.SHORT: not unknown_kind,
            Fault.DESTINATION: _is_elsewhere(self.shape_of(data).field("destination"), destination, address),
            Fault.PROTOCOL: protocol not in (None, self.layout.protocol_id),
            Fault.KIND: unknown_kind,
            Fault.EEP: eep,
        }
        return Decoded(Status.FOREIGN, tuple(fault for fault in applies if applies[fault]), None)

    def header_fields(self, data: bytes) -> tuple[Field, ...]:
        """Those of the packet's shape or, if its kind is unknown, those that all shapes have in one place."""
        return self.shape_of(data).fields if self.kind_of(data) else self._common_fields

    def read(self, data: bytes, name: str) -> int | None:
        """The value of one of the `header_fields`, if the packet has it."""
        return next((field.read(data) for field in self.header_fields(data) if field.name == name), None)

    def parse(self, data: bytes) -> Parsed:
        """By Construct, from the packet's definition: for what people read, and too slow for the link."""
        return _parse(self, data)

    def fields(self, data: bytes) -> list[tuple[str, int]]:
        """The header's values in order, then the CRC, as far as they can be read."""
        header, _, crc = self.parse(data)
        values = [(field.name, value) for field, value in header]
        return values if crc is None else [*values, ("crc", crc)]

    def blanked(self, data: bytes, names: Collection[str]) -> bytes:
        """A correct packet with 0 in these fields, so that it equals one that differs only in them."""
        if not names or self.decode(data).faults:
            return data
        shape = self.shape_of(data)
        return shape.seal(shape.body(data), dict.fromkeys(names, 0))

    def describe(self, data: bytes, eep: bool = False, address: int | None = None) -> str:
        """One line, such as "urgent, guaranteed, id 3, 2048 bytes, wrong CRC"."""
        decoded = self.decode(data, eep, address)
        words = (
            _packet_words(decoded.packet.kind, self.parse(data))
            if decoded.packet
            else ["foreign", count_bytes(len(data))]
        )
        return ", ".join(words + [FAULT_WORDS[fault] for fault in decoded.faults])


@lru_cache(maxsize=64)
def codec_for(layout: Layout) -> Codec:
    return Codec(layout)


# A timeline shows a packet in each state of its life.
@lru_cache(maxsize=64)
def _parse(codec: Codec, data: bytes) -> Parsed:
    shape = codec.shape_of(data)
    is_whole = codec.kind_of(data) and len(data) >= shape.header_size + shape.crc_size
    packet = packet_struct(codec.layout, shape.name).parse(data if is_whole else data + _PADDING)
    values = (value for key, value in packet.header.value.items() if key != "_io" and value is not None)
    known = codec.header_fields(data)
    header = [
        (field, value)
        for field, value in zip(shape.fields, values, strict=False)
        if field.end <= 8 * len(data) and field in known
    ]
    return Parsed(header, packet.payload, packet.get("crc")) if is_whole else Parsed(header)


def _header_faults(shape: Shape, data: bytes) -> tuple[Fault, ...]:
    wrong = (field for field in shape.guards if field.read(data) != shape.due(field, data))
    return tuple(sorted({Fault.HEADER_CRC if field.crc else Fault.RESERVED for field in wrong}))


def _is_elsewhere(field: Field | None, destination: int | None, address: int | None) -> bool:
    if field is None or destination is None or address is None:
        return False
    # A sender cuts the address to the field's width.
    return destination != address % (1 << field.width)


def _packet_words(kind: Kind, parsed: Parsed) -> list[str]:
    words, values = [kind.value], {field.name: value for field, value in parsed.header}
    if values.get("ack_request"):
        words.append("guaranteed")
    elif "ack_request" in values and kind is not Kind.ACK:
        words.append("non-guaranteed")
    if "packet_id" in values:
        words.append(f"id {values['packet_id']}")
    if parsed.payload or kind is not Kind.ACK:
        words.append(count_bytes(len(parsed.payload)))
    return words
