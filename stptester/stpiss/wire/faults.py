"""Faulty and foreign packets, built on purpose from a correct one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from stptester.errors import suggest
from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.fields import Field
from stptester.stpiss.wire.packet import Packet, Status
from stptester.stpiss.wire.shape import Shape

DEFAULT_FOREIGN_ADDRESS = 0xFD
DEFAULT_FOREIGN_PROTOCOL = 0xF0
FIRST_LOGICAL_ADDRESS = 0x20
# SpaceWire lets any node accept 0xFE, and reserves 0xFF.
NOBODYS_ADDRESSES = (0xFE, 0xFF)
# Not zero: many CRCs still hold when a zero byte follows them.
PADDING = b"\xa5"
#: The ids of ECSS-E-ST-50-51 for an extended header, RMAP and CCSDS packets, which the device may also serve.
ASSIGNED_PROTOCOLS = (0, 1, 2)
#: The ways to be wrong that a comparison by `<`, by `>` or of too few bits lets through.
NEAR_MISSES = {"above": "one too high", "below": "one too low", "top-bit": "wrong in its top bit"}
#: The ways in which a well-formed ack can be false.
WRONG_FIELDS = {
    "id": "the lowest bit of the packet id wrong",
    "id-middle-bit": "a middle bit of the packet id wrong",
    "application": "another application",
    "source": "another source",
    **{
        f"{name}-{way}": f"the {name} {how}"
        for name in ("id", "application", "source")
        for way, how in NEAR_MISSES.items()
    },
}


def near_miss(right: int, width: int, way: str) -> int | None:
    """None if the field cannot hold it."""
    value = {"above": right + 1, "below": right - 1, "top-bit": right ^ 1 << width - 1}[way]
    return value if 0 <= value < 1 << width else None


def is_free_address(address: int, beside: int, taken: int | None) -> bool:
    """Whether it can stand in for the address `beside`, and mean nothing to the link or to either node."""
    becomes_path = address < FIRST_LOGICAL_ADDRESS <= beside
    return not becomes_path and address not in (beside, taken, *NOBODYS_ADDRESSES)


@dataclass(frozen=True)
class _Original:
    """A correct packet, and the ways to spoil it. Each gives None where it cannot be done."""

    codec: Codec
    packet: Packet
    shape: Shape
    data: bytes
    keep: int
    foreign_address: int
    foreign_protocol: int

    def flip(self, index: int, bit: int) -> bytes:
        data = bytearray(self.data)
        data[index] ^= 1 << bit
        return bytes(data)

    def flip_crc(self, index: int, bit: int) -> bytes | None:
        return self.flip(index, bit) if self.shape.crc_size else None

    def flip_payload(self, share: float, bit: int) -> bytes | None:
        last = len(self.packet.payload) - 1
        if last < self.keep:
            return None
        return self.flip(self.shape.header_size + self.keep + int(share * (last - self.keep)), bit)

    def flip_field(self, field: Field | None, *, top: bool) -> bytes | None:
        if field is None:
            return None
        bit = field.width - 1 if top else 0
        return self.shape.with_field(self.data, field, (field.read(self.data) or 0) ^ 1 << bit)

    def flip_header(self) -> bytes | None:
        filler = next((field for field in self.shape.fields if field.is_filler), None)
        return (
            self.flip_field(filler or self.shape.field("source"), top=False)
            or self.flip_field(self.shape.field("packet_id"), top=True)
            or self.flip_field(self.shape.field("application"), top=False)
        )

    def with_value(self, name: str, value: int) -> bytes:
        return self.codec.encode(self.packet, {name: value})

    def length_off_by(self, error: int) -> bytes | None:
        length = (len(self.packet.payload) + self.shape.length_offset) // self.shape.length_unit + error
        return self.with_value("length", length) if 0 <= length < 1 << self.shape.width("length") else None

    def sealed_flip(self, field: Field | None, *, top: bool) -> bytes | None:
        """Every CRC but this field is right, so that only the check of the field can find the fault."""
        data = self.flip_field(field, top=top)
        if field is None or data is None:
            return None
        return self.shape.seal(
            self.shape.body(data), {field.name: field.read(data) or 0} if field.crc else None
        )

    def wrong_header_crc(self) -> bytes | None:
        return self.sealed_flip(next(iter(self.shape.header_crcs), None), top=False)

    def wrong_reserved(self, *, top: bool) -> bytes | None:
        judged = [field for field in self.shape.guards if field.judged]
        return self.sealed_flip(judged[-top], top=top) if judged else None

    def resized(self, size: int) -> bytes | None:
        if size < len(self.packet.payload[: self.keep]):
            return None
        return self.codec.encode(
            replace(self.packet, payload=self.packet.payload[:size].ljust(size, PADDING))
        )

    def without_crc(self) -> bytes:
        return self.shape.body(self.data)

    def cut_in_payload(self) -> bytes | None:
        size = len(self.packet.payload)
        left = (max(self.keep, 1) + size) // 2
        return self.data[: self.shape.header_size + left] if left < size else None

    def neighbouring_destination(self) -> bytes | None:
        right = self.packet.destination or 0
        for bit in range(self.shape.width("destination")):
            address = right ^ 1 << bit
            if is_free_address(address, right, self.packet.source):
                return self.with_value("destination", address)
        return None

    def near_miss(self, name: str, way: str) -> bytes | None:
        field = self.shape.field(name)
        right = field.read(self.data) if field else None
        if field is None or right is None or (value := near_miss(right, field.width, way)) is None:
            return None
        if name == "protocol":
            return None if value in ASSIGNED_PROTOCOLS else self.with_value(name, value)
        return self.with_value(name, value) if is_free_address(value, right, self.packet.source) else None

    def unused_kind(self) -> bytes:
        used = [code for codes in self.codec.codes.values() for code in codes]
        return self.with_value("kind", min(set(range(len(used) + 1)).difference(used)))

    def kind_with_top_bit_flipped(self) -> bytes:
        code = self.codec.codes[self.packet.kind][0]
        return self.with_value("kind", code ^ 1 << self.shape.width("kind") - 1)


@dataclass(frozen=True)
class _Recipe:
    description: str
    build: Callable[[_Original], bytes | None]
    eep: bool = False


_FAULTY = {
    "payload-first": _Recipe("a flipped bit in the first payload byte", lambda o: o.flip_payload(0, 7)),
    "payload-middle": _Recipe("a flipped bit in the middle of the payload", lambda o: o.flip_payload(0.5, 4)),
    "payload-last": _Recipe("a flipped bit in the last payload byte", lambda o: o.flip_payload(1, 0)),
    "header": _Recipe("a flipped bit in the header, in filler if there is any", _Original.flip_header),
    "header-id": _Recipe(
        "the top bit of the packet id flipped", lambda o: o.flip_field(o.shape.field("packet_id"), top=True)
    ),
    "header-crc": _Recipe("a flipped bit in the header's own CRC", _Original.wrong_header_crc),
    "reserved-bit": _Recipe(
        "the lowest bit of the first judged field wrong", lambda o: o.wrong_reserved(top=False)
    ),
    "reserved-top-bit": _Recipe(
        "the top bit of the last judged field wrong", lambda o: o.wrong_reserved(top=True)
    ),
    "crc-first": _Recipe("a flipped bit in the first CRC byte", lambda o: o.flip_crc(-o.shape.crc_size, 7)),
    "crc-last": _Recipe("a flipped bit in the last CRC byte", lambda o: o.flip_crc(-1, 0)),
    "crc-zero": _Recipe("a CRC of all zeros", lambda o: o.without_crc() + bytes(o.shape.crc_size)),
    "length-long": _Recipe("a length field one too high, under a right CRC", lambda o: o.length_off_by(1)),
    "length-short": _Recipe("a length field one too low, under a right CRC", lambda o: o.length_off_by(-1)),
    "length-huge": _Recipe(
        "the top bit of the length field wrong, under a right CRC",
        lambda o: o.sealed_flip(o.shape.field("length"), top=True),
    ),
    "too-long": _Recipe(
        "one byte, or one unit of the length, more than the largest payload",
        lambda o: o.resized(o.shape.largest + o.shape.length_unit),
    ),
    "too-short": _Recipe(
        "one byte, or one unit of the length, less than the smallest payload",
        lambda o: o.resized(o.shape.smallest - o.shape.length_unit),
    ),
    "cut-crc": _Recipe("the last byte missing", lambda o: o.data[:-1]),
    "cut-payload": _Recipe("cut after the payload, with no CRC", _Original.without_crc),
    "cut-middle": _Recipe("cut inside the payload", _Original.cut_in_payload),
    "cut-header": _Recipe("cut after the header", lambda o: o.data[: o.shape.header_size]),
    "extra-byte": _Recipe("one more byte after the CRC", lambda o: o.data + PADDING),
    "eep": _Recipe("perfect, but ended by EEP", lambda o: o.data, eep=True),
    "eep-cut": _Recipe("cut inside the payload and ended by EEP", _Original.cut_in_payload, eep=True),
}
_FOREIGN = {
    "destination": _Recipe(
        "addressed to the foreign address", lambda o: o.with_value("destination", o.foreign_address)
    ),
    "destination-bit": _Recipe("addressed one bit off the right address", _Original.neighbouring_destination),
    "protocol": _Recipe(
        "with the foreign protocol id", lambda o: o.with_value("protocol", o.foreign_protocol)
    ),
    **{
        f"{name}-{way}": _Recipe(f"with its {words} {how}", partial(_Original.near_miss, name=name, way=way))
        for name, words in (("destination", "destination"), ("protocol", "protocol id"))
        for way, how in NEAR_MISSES.items()
    },
    "kind": _Recipe("with a kind code that is not in use", _Original.unused_kind),
    "kind-top-bit": _Recipe(
        "with the top bit of its kind code flipped, if that code is not in use",
        _Original.kind_with_top_bit_flipped,
    ),
    "kind-highest": _Recipe(
        "with the highest kind code, if that is not in use",
        lambda o: o.with_value("kind", (1 << o.shape.width("kind")) - 1),
    ),
    "runt": _Recipe("one byte short of the header", lambda o: o.data[: o.shape.header_size - 1]),
    "one-byte": _Recipe("the first byte alone", lambda o: o.data[:1]),
}
_RECIPES = _FAULTY | _FOREIGN

FAULTS: Mapping[str, str] = {name: recipe.description for name, recipe in _RECIPES.items()}
FOREIGN_FAULTS = frozenset(_FOREIGN)


def build_fault(
    codec: Codec,
    packet: Packet,
    name: str,
    *,
    keep: int = 0,
    foreign_address: int = DEFAULT_FOREIGN_ADDRESS,
    foreign_protocol: int = DEFAULT_FOREIGN_PROTOCOL,
) -> tuple[bytes, bool] | None:
    """The bytes to send and whether EEP ends them, or None if this layout or packet cannot have the fault.

    The first `keep` bytes of the payload stay as they are in whatever has a whole header.
    """
    if name not in _RECIPES:
        raise ValueError(f"unknown fault '{name}'{suggest(name, FAULTS)}")
    recipe, right = _RECIPES[name], codec.encode(packet)
    shape = codec.forms(packet.kind).of(right)
    original = _Original(codec, packet, shape, right, keep, foreign_address, foreign_protocol)
    data = recipe.build(original)
    if not data:
        return None
    decoded = codec.decode(data, recipe.eep, packet.destination or 0)
    if decoded.status is not (Status.FOREIGN if name in FOREIGN_FAULTS else Status.FAULTY):
        return None
    if len(data) >= shape.header_size and not data.startswith(packet.payload[:keep], shape.header_size):
        return None
    return data, recipe.eep
