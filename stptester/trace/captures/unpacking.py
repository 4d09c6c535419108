"""A capture's bytes, whether its file is packed or not, and its lines if it is text."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BufferedReader, RawIOBase, TextIOWrapper
from typing import TYPE_CHECKING, NamedTuple

from charset_normalizer import from_bytes

from stptester.errors import InputError
from stptester.trace.captures.capture import MAX_CAPTURED_PACKET_BYTES, Capture

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

#: How much of a file its readers may look at before they begin.
HEAD_BYTES = 64 << 10
#: Room for the largest packet, spelt "0x00, 0x00".
MAX_LOG_LINE_CHARACTERS = 8 * MAX_CAPTURED_PACKET_BYTES

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_OPENERS: dict[bytes, Callable[[BufferedReader], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
_NOT_OPENED = {
    b"\x28\xb5\x2f\xfd": "is packed with zstd; unpack it first, with `zstd -d`",
    b"\x04\x22\x4d\x18": "is packed with lz4; unpack it first, with `lz4 -d`",
    b"PK\x03\x04": "is a zip archive or a workbook; unpack it first, or save the sheet as CSV",
}


class Line(NamedTuple):
    number: int
    text: str


def lines_of(capture: Capture, file: BufferedReader) -> Iterator[Line]:
    """Those that are not blank."""
    # The sample must not end inside a character.
    sample = file.peek().rstrip(bytes(range(128, 256)))
    match = from_bytes(sample, threshold=1, cp_isolation=_ENCODINGS).best()
    with TextIOWrapper(file, match.encoding if match else "utf_8", "replace") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LOG_LINE_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_LOG_LINE_CHARACTERS:
                raise capture.error(
                    f"a line is past the limit of {MAX_LOG_LINE_CHARACTERS:,} characters", number
                )
            # A crash may leave zeros in place of a file's end.
            line = line.rstrip("\0").removeprefix("\ufeff")
            if "\0" in line:
                raise capture.error(
                    "neither a pcap, a pcapng nor text in UTF-8, UTF-16 or Windows-1252", number
                )
            if line.strip():
                yield Line(number, line)


def unpacked(capture: Capture, stored: BufferedReader) -> BufferedReader:
    head = stored.peek()
    for magic, cause in _NOT_OPENED.items():
        if head.startswith(magic):
            raise InputError(cause, capture.path)
    for magic, opener in _OPENERS.items():
        if head.startswith(magic):
            return BufferedReader(_Unpacker(capture, opener(stored)), HEAD_BYTES)
    return stored


class _Unpacker(RawIOBase):
    """Ends where a truncated archive does, so that the packets before that place are kept."""

    def __init__(self, capture: Capture, archive: BufferedIOBase) -> None:
        self._capture, self._archive = capture, archive

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room, size = memoryview(buffer), 0
        try:
            while size < len(room) and (more := self._archive.readinto1(room[size:])):
                size += more
        except EOFError:
            self._capture.cut = "the packed file is cut short"
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"cannot be unpacked: {error}", self._capture.path) from error
        return size
