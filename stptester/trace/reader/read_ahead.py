"""Other processors decode the chunks of a large trace ahead of the scan, each a part of the file.

Nothing here imports numpy or a protocol, so that the workers can begin while those are loaded.
"""

import os
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from stptester.errors import InputError
from stptester.trace.reader.chunks import LongLine, chunks, is_packed
from stptester.trace.reader.columns import Columns, columns_of
from stptester.workers import workers

#: A smaller file is read before the workers have started.
SMALLEST_FILE_BYTES = 64 << 20
#: Whole blocks, so that a worker cuts its part into the same chunks as the scan does.
PART_BYTES = 4 << 20
#: The scan could not keep up with more.
_MOST_WORKERS = 8

#: By each chunk's offset and size.
_Part = dict[tuple[int, int], Columns | None]


class ReadAhead(ExitStack):
    """Starts processes, and so is not for a program that has a bench open."""

    def __init__(self) -> None:
        super().__init__()
        self._path: Path | None = None
        self._parts: list[Future[_Part]] = []

    def begin(self, path: Path) -> None:
        """Gives up the file before it."""
        if path == self._path:
            return
        for part in self._parts:
            part.cancel()
        self._path, self._parts = path, []
        # The scan says what is wrong with the path, and does without workers that were ended from outside.
        with suppress(OSError, BrokenExecutor):
            if not is_packed(path) and (size := path.stat().st_size) >= SMALLEST_FILE_BYTES:
                self._parts = [self._pool.submit(_decode, path, at) for at in range(0, size, PART_BYTES)]

    def columns_of(self, chunk: bytes, offset: int) -> Columns | None:
        # No worker has a chunk that lies in two parts, or in what was written after they began.
        with suppress(LookupError, BrokenExecutor):
            return self._parts[offset // PART_BYTES].result().pop((offset, len(chunk)))
        return columns_of(chunk)

    @cached_property
    def _pool(self) -> Executor:
        return self.enter_context(workers(min(os.cpu_count() or 1, _MOST_WORKERS)))


def _decode(path: Path, begin: int) -> _Part:
    part: _Part = {}
    offset = begin
    # The scan meets the same trouble, and knows the line's number.
    with suppress(InputError, LongLine):
        for chunk in chunks(path, begin):
            if offset + len(chunk) > begin + PART_BYTES:
                break
            part[offset, len(chunk)] = columns_of(chunk)
            offset += len(chunk)
    return part
