"""A pcapng as blocks whose options are left as bytes.

python-pcapng's own block classes decode every option, and raise on some that Wireshark reads.
"""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO, NamedTuple

from pcapng.exceptions import PcapngException
from pcapng.structs import read_block_data, read_options, read_section_header

from stptester.trace.captures.capture import Capture
from stptester.trace.captures.pcapng.refusals import MAX_BLOCK_BYTES, cut_short

SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, STATISTICS, PACKET = 0x0A0D0D0A, 1, 2, 3, 5, 6
_COMMENT = 1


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
        except (PcapngException, struct.error) as error:
            raise cut_short(capture, offset) from error
        yield Block(kind, offset, order, body)
