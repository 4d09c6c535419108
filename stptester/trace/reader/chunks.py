"""A trace file, packed or not, as chunks of whole lines."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase, BytesIO
from pathlib import Path

from stptester.errors import InputError

MAX_LINE_BYTES = 16 << 20
MAX_UNPACKED_BYTES = 8 << 30
#: A .gz may always unpack to the first figure and, beyond it, to this many times its own size.
ALWAYS_UNPACKED_BYTES = 64 << 20
MAX_PACKING_RATIO = 200
#: Small enough for a chunk's records to stay in the processor's cache.
CHUNK_BYTES = 128 << 10


class BrokenArchive(Exception):
    """The rest of a .gz cannot be unpacked, or what was unpacked fails its checksum."""


class LongLine(Exception):
    """The reader knows the line's number: it is the next."""


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        if path.exists() and not path.is_file():
            raise InputError("a trace must be a file, not a folder, a pipe or a device", path)
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


def _blocks(file: BufferedIOBase) -> Iterator[bytes]:
    """Uses `read1`, since `read` drops what it has unpacked when it meets the end of a truncated .gz."""
    block = b""
    try:
        while piece := file.read1(CHUNK_BYTES):
            block += piece
            if len(block) >= CHUNK_BYTES:
                yield block
                block = b""
    except EOFError:
        pass
    except (gzip.BadGzipFile, zlib.error) as error:
        yield block
        raise BrokenArchive(f"cannot be unpacked as gzip: {error}") from error
    yield block


def _within_unpacked_limit(blocks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * path.stat().st_size))
    size = 0
    for block in blocks:
        size += len(block)
        if size > limit:
            cause = f"unpacks past the limit of {limit:,} bytes for a .gz of its size; unpack it first"
            raise InputError(cause, path)
        yield block


def chunks(path: Path) -> Iterator[bytes]:
    """Every line, with its line end. Only the file's last line can lack one."""
    with _opened(path) as file:
        blocks = _within_unpacked_limit(_blocks(file), path) if _is_packed(path) else _blocks(file)
        unfinished = bytearray()
        for block in blocks:
            if len(unfinished) + (block.find(b"\n") + 1 or len(block)) > MAX_LINE_BYTES:
                raise LongLine(f"a line is past the limit of {MAX_LINE_BYTES:,} bytes")
            if end := block.rfind(b"\n") + 1:
                yield b"".join((unfinished, memoryview(block)[:end]))
                unfinished.clear()
            unfinished += block[end:]
        if unfinished:
            yield bytes(unfinished)


def chunks_at(path: Path, spans: Iterable[tuple[int, int]]) -> Iterator[list[bytes]]:
    """The lines in each (offset, size), which come in rising order; fewer if the file has shrunk."""
    with _opened(path) as file:
        read = _Unpacker(file).read if _is_packed(path) else partial(_read_at, file)
        for offset, size in spans:
            yield split_lines(read(offset, size))


def _read_at(file: BufferedIOBase, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


class _Unpacker:
    """Unpacks in the same steps as `chunks` did: `seek` and `read` can run on into damage that it did not."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._blocks = _blocks(file)
        self._held = b""
        self._end = 0

    def read(self, offset: int, size: int) -> bytes:
        while self._end < offset + size and (block := next(self._blocks, b"")):
            self._held = self._from(offset) + block
            self._end += len(block)
        return self._from(offset)[:size]

    def _from(self, offset: int) -> bytes:
        return self._held[max(0, len(self._held) - (self._end - offset)) :]


def split_lines(data: bytes) -> list[bytes]:
    """Several times as fast as `bytes.split`, which does not use memchr."""
    return BytesIO(data).readlines()
