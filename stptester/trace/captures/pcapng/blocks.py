"""The framing of Wireshark's files: a pcap's records, and a pcapng's blocks with their options as bytes.

python-pcapng's own block classes decode every option, and raise on some that Wireshark reads.
"""

import struct
from collections.abc import Iterator
from io import BytesIO
from itertools import count
from typing import BinaryIO, NamedTuple

from pcapng.exceptions import PcapngException
from pcapng.structs import read_block_data, read_options, read_section_header

from stptester.errors import InputError
from stptester.text import SECOND
from stptester.trace.captures.capture import Capture, Frame

SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, STATISTICS, PACKET = 0x0A0D0D0A, 1, 2, 3, 5, 6
_COMMENT = 1

#: DLT_USER0 to DLT_USER15.
USER_LINK_TYPES = range(147, 163)
#: Checked before reading, since a damaged length could ask for 4 GiB.
MAX_BLOCK_BYTES = 16 << 20

#: By the first four bytes: the header of a record, and the nanoseconds in a tick.
PCAP_VARIANTS = {
    struct.pack(f"{order}I", magic): (struct.Struct(f"{order}4I{padding}x"), tick_ns)
    for magic, tick_ns, padding in ((0xA1B2C3D4, 1000, 0), (0xA1B23C4D, 1, 0), (0xA1B2CD34, 1000, 8))
    for order in "<>"
}
_FILE_HEADER_BYTES = 24


class Options(NamedTuple):
    order: str
    values: list[tuple[int, bytes]]

    def number(self, code: int, form: str, default: int = 0) -> int:
        """`form` is a format of `struct`. An option of another size counts as absent."""
        for found, value in self.values:
            if found == code and len(value) == struct.calcsize(self.order + form):
                return int(struct.unpack(self.order + form, value)[0])
        return default

    def texts(self, code: int = _COMMENT) -> list[str]:
        return [value.decode(errors="replace").strip("\0 \r\n") for key, value in self.values if key == code]


class Block(NamedTuple):
    """Its methods raise struct.error if the body is too short."""

    kind: int
    offset: int
    order: str
    body: bytes

    def fields(self, form: str) -> tuple[int, ...]:
        return struct.unpack_from(self.order + form, self.body)

    def data(self, start: int, size: int) -> bytes:
        return bytes(struct.unpack_from(f"{size}s", self.body, start)[0])

    def options(self, start: int) -> Options:
        rest = self.body[start + -start % 4 :]
        return Options(self.order, read_options(BytesIO(rest), self.order) if rest else [])


class _Bounded:
    """The library reads as much as a block's length says."""

    def __init__(self, file: BinaryIO) -> None:
        self._read, self._offset = file.read, 0

    def read(self, size: int) -> bytes:
        data = self._read(size) if 0 <= size <= MAX_BLOCK_BYTES else b""
        self._offset += len(data)
        return data

    def tell(self) -> int:
        return self._offset


def blocks_in(capture: Capture, file: BinaryIO) -> Iterator[Block]:
    stream, order = _Bounded(file), "<"
    while head := stream.read(4):
        offset = stream.tell() - len(head)
        try:
            (kind,) = struct.unpack(f"{order}I", head)
            if kind == SECTION:
                order, body = read_section_header(stream)["endianness"], b""
            else:
                body = read_block_data(stream, order)
        except (PcapngException, struct.error):
            capture.cut = cut_short(offset)
            return
        yield Block(kind, offset, order, body)


def no_user_link_type(capture: Capture) -> InputError:
    return InputError(
        "no interface has a user link type (147 to 162); if its frames are bare SpaceWire packets,"
        " relabel them with `editcap -T user2 IN OUT`",
        capture.path,
    )


def cut_short(offset: int) -> str:
    return f"the file is cut short or damaged at byte {offset:,}"


def read_pcap(capture: Capture, file: BinaryIO) -> Iterator[Frame]:
    """The older format has one link type, and no directions."""
    stream = _Bounded(file)
    head = stream.read(_FILE_HEADER_BYTES)
    if len(head) < _FILE_HEADER_BYTES:
        raise InputError(cut_short(0), capture.path)
    record, capture.resolution_ns = PCAP_VARIANTS[head[:4]]
    (link_type,) = struct.unpack(f"{record.format[0]}I", head[-4:])
    if link_type & 0xFFFF not in USER_LINK_TYPES:
        raise no_user_link_type(capture)
    for number in count(1):
        offset, head = stream.tell(), stream.read(record.size)
        if not head:
            return
        seconds, ticks, captured, size = record.unpack(head.ljust(record.size, b"\0"))
        # A crash may leave zeros in place of a file's end.
        if len(head) < record.size or not any(head) or len(data := stream.read(captured)) < captured:
            capture.cut = cut_short(offset)
            return
        yield capture.whole(Frame(number, seconds * SECOND + ticks * capture.resolution_ns, None, data), size)
