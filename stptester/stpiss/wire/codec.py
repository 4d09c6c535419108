"""Packets to bytes, and any bytes to a packet that is correct, faulty or foreign."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from stptester.stpiss.wire.fields import Field
from stptester.stpiss.wire.forms import Forms
from stptester.stpiss.wire.layout import SHAPE_OF_KIND, Layout
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status
from stptester.stpiss.wire.shape import Shape
from stptester.text import count_bytes

FAULT_WORDS = {
    Fault.SHORT: "shorter than its header",
    Fault.DESTINATION: "another destination",
    Fault.PROTOCOL: "another protocol id",
    Fault.KIND: "unknown kind",
    Fault.EEP: "ended by EEP",
    Fault.HEADER_CRC: "wrong header CRC",
    Fault.RESERVED: "wrong value in a judged field",
    Fault.LENGTH: "wrong length field",
    Fault.SIZE: "size out of range",
    Fault.CRC: "wrong CRC",
}

# Looking up an enum's member costs as much as reading a field.
_CORRECT, _ACK = Status.CORRECT, Kind.ACK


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
        return self._kinds.get(int.from_bytes(data[: self._kind_end]) & self._kind_mask)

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
        named = {field.name: field for field in self.header_fields(data)}
        values = {name: named[name].read(data) for name in ("destination", "protocol") if name in named}
        unknown_kind = len(data) >= self._kind_end and self.kind_of(data) is None
        applies = {
            Fault.SHORT: not unknown_kind,
            Fault.DESTINATION: _is_elsewhere(named.get("destination"), values.get("destination"), address),
            Fault.PROTOCOL: values.get("protocol") not in (None, self.layout.protocol_id),
            Fault.KIND: unknown_kind,
            Fault.EEP: eep,
        }
        return Decoded(Status.FOREIGN, tuple(fault for fault in applies if applies[fault]), None)

    def header_fields(self, data: bytes) -> tuple[Field, ...]:
        """Those of the packet's shape or, if its kind is unknown, those that all shapes have in one place."""
        return self.shape_of(data).fields if self.kind_of(data) else self._common_fields

    def fields(self, data: bytes) -> list[tuple[str, int]]:
        """The header's values in order, then the CRC, as far as they can be read."""
        values = [(field.name, field.read(data)) for field in self.header_fields(data)]
        if self.kind_of(data) and (shape := self.shape_of(data)).crc_size:
            values.append(("crc", shape.crc_in(data)))
        return [(name, value) for name, value in values if value is not None]

    def blanked(self, data: bytes, names: Collection[str]) -> bytes:
        """A correct packet with 0 in these fields, so that it equals one that differs only in them."""
        if not names or self.decode(data).faults:
            return data
        shape = self.shape_of(data)
        return shape.seal(shape.body(data), dict.fromkeys(names, 0))

    def describe(self, data: bytes, eep: bool = False, address: int | None = None) -> str:
        """One line, such as "urgent, guaranteed, id 3, 2048 bytes, wrong CRC"."""
        decoded = self.decode(data, eep, address)
        words = _packet_words(decoded.packet) if decoded.packet else ["foreign", count_bytes(len(data))]
        return ", ".join(words + [FAULT_WORDS[fault] for fault in decoded.faults])


@lru_cache(maxsize=64)
def codec_for(layout: Layout) -> Codec:
    return Codec(layout)


def _header_faults(shape: Shape, data: bytes) -> tuple[Fault, ...]:
    wrong = (field for field in shape.guards if field.read(data) != shape.due(field, data))
    return tuple(sorted({Fault.HEADER_CRC if field.crc else Fault.RESERVED for field in wrong}))


def _is_elsewhere(field: Field | None, destination: int | None, address: int | None) -> bool:
    if field is None or destination is None or address is None:
        return False
    # A sender cuts the address to the field's width.
    return destination != address % (1 << field.width)


def _packet_words(packet: Packet) -> list[str]:
    words = [packet.kind.value]
    if packet.guaranteed:
        words.append("guaranteed")
    elif packet.guaranteed is not None and packet.kind is not Kind.ACK:
        words.append("non-guaranteed")
    if packet.packet_id is not None:
        words.append(f"id {packet.packet_id}")
    if packet.payload or packet.kind is not Kind.ACK:
        words.append(count_bytes(len(packet.payload)))
    return words
