"""Where the bits of a header's fields lie."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from stptester.stpiss.wire.notation import MEANINGFUL, Crc, FieldTable


@dataclass(frozen=True)
class Field:
    """`offset` counts bits from the start of the packet. `fill` is what the tester sends in a filler."""

    name: str
    offset: int
    width: int
    fill: int
    swapped: bool
    judged: bool = False
    crc: Crc | None = None
    #: Whether its value decides the presence or the size of a later field.
    steers: bool = False

    def __str__(self) -> str:
        return f"{self.name}:{self.width}" + (f"={self.fill:#x}" if self.fill else "")

    @property
    def is_filler(self) -> bool:
        """Whether nothing depends on its value."""
        return not (self.name in MEANINGFUL or self.judged or self.crc or self.steers)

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
        if not self.swapped:
            return bits >> 8 * size - self.end & (1 << self.width) - 1
        return sum((bits >> shift & mask) << low for shift, low, mask in self.pieces(size))


def usual_value(field: Field) -> int:
    """That of a guaranteed packet from the tester."""
    return 1 if field.name == "ack_request" else field.fill


def lay_out(
    tables: Sequence[FieldTable], byte_order: str, value_of: Callable[[Field], int] = usual_value
) -> tuple[Field, ...]:
    """One form of a header, packed from the most significant bit. A field that is absent counts as 0."""
    steering = {name for table in tables for name in (table.when, table.size_from) if name}
    values = dict.fromkeys(steering, 0)
    fields: list[Field] = []
    offset = 0
    for table in tables:
        width = 8 * table.unit * values[table.size_from] if table.size_from else table.bits
        if not width or (table.when and not values[table.when]):
            continue
        swapped, steers = table.is_little_endian(byte_order), table.name in steering
        fields.append(Field(table.name, offset, width, table.value, swapped, table.judged, table.crc, steers))
        offset += width
        if steers:
            values[table.name] = value_of(fields[-1]) % (1 << width)
    return tuple(fields)


def format_hex(value: int, width: int) -> str:
    """With as many digits as `width` bits take."""
    return f"0x{value:0{(width + 3) // 4}X}"
