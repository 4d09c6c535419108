"""Header fields: their `name:bits=value` notation, and where their bits lie."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

MEANINGFUL = (
    "destination",
    "protocol",
    "source",
    "kind",
    "ack_request",
    "application",
    "packet_id",
    "length",
)
MAX_FIELDS = 128
MAX_HEADER_BYTES = 256
MAX_NAME_CHARACTERS = 64


@dataclass(frozen=True)
class Field:
    """`offset` counts bits from the start of the packet. `fill` is what the tester sends in a filler."""

    name: str
    offset: int
    width: int
    fill: int
    swapped: bool

    def __str__(self) -> str:
        return f"{self.name}:{self.width}" + (f"={self.fill:#x}" if self.fill else "")

    @property
    def is_filler(self) -> bool:
        return self.name not in MEANINGFUL

    @property
    def end(self) -> int:
        return self.offset + self.width

    def pieces(self, size: int) -> Iterator[tuple[int, int, int]]:
        """Each run of bits as (shift in the packet's first `size` bytes, shift in the value, mask)."""
        shift = 8 * size - self.end
        if self.swapped:
            yield from ((shift + self.width - 8 - low, low, 0xFF) for low in range(0, self.width, 8))
        else:
            yield shift, 0, (1 << self.width) - 1

    def place(self, value: int, size: int) -> int:
        """The packet's first `size` bytes as one big-endian number, with nothing in them but this value."""
        return sum((value >> low & mask) << shift for shift, low, mask in self.pieces(size))

    def read(self, data: bytes) -> int | None:
        """The value in a packet, or None if the packet ends too soon."""
        size = (self.end + 7) // 8
        if len(data) < size:
            return None
        bits = int.from_bytes(data[:size])
        return sum((bits >> shift & mask) << low for shift, low, mask in self.pieces(size))


def parse_fields(texts: Sequence[str], byte_order: str) -> tuple[Field, ...]:
    """The fields of one header, packed from the most significant bit. Raises ValueError."""
    if len(texts) > MAX_FIELDS:
        raise ValueError(f"{len(texts)} fields are past the limit of {MAX_FIELDS}")
    fields: list[Field] = []
    offset = 0
    for text in texts:
        name, width, fill = _parse_field(text)
        if name in MEANINGFUL and any(name == field.name for field in fields):
            raise ValueError(f"'{name}' comes twice; only filler may repeat")
        swapped = byte_order == "little" and width > 8 and width % 8 == 0
        fields.append(Field(name, offset, width, fill, swapped))
        offset += width
        if offset > 8 * MAX_HEADER_BYTES:
            raise ValueError(f"the header is past the limit of {MAX_HEADER_BYTES} bytes")
    if offset % 8:
        raise ValueError(f"the header is {offset} bits, not whole bytes; it lacks {-offset % 8} to the next")
    return tuple(fields)


def _parse_field(text: str) -> tuple[str, int, int]:
    shown = repr(text[: 2 * MAX_NAME_CHARACTERS])
    written, _, rest = text.lower().partition(":")
    bits, equals, value = (part.strip() for part in rest.partition("="))
    # Were "packet id" taken for filler, the field would silently go unjudged.
    name = "_".join(written.replace("-", " ").split())
    if not (name and name.isprintable() and re.fullmatch("[0-9]{1,9}", bits)):
        raise ValueError(f"{shown} is not name:bits or name:bits=value")
    if len(name) > MAX_NAME_CHARACTERS:
        raise ValueError(f"{shown} has a name past the limit of {MAX_NAME_CHARACTERS} characters")
    width = int(bits)
    if width == 0:
        raise ValueError(f"{shown} has no bits; leave the field out")
    if not equals:
        return name, width, 0
    if name in MEANINGFUL:
        raise ValueError(f"{shown} has a meaning, so it takes no value; only filler does")
    if not re.fullmatch("[0-9]{1,999}|0x[0-9a-f]+", value):
        raise ValueError(f"{shown} has a value that is neither decimal nor hex with 0x")
    fill = int(value, 16 if value.startswith("0x") else 10)
    if fill.bit_length() > width:
        raise ValueError(f"{shown} has a value that does not fit in {width} bits")
    return name, width, fill


def format_hex(value: int, width: int) -> str:
    """With as many digits as `width` bits take."""
    return f"0x{value:0{(width + 3) // 4}X}"
