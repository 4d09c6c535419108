"""Frames sorted by time on the disk, so that a capture of any size and order takes little memory."""

import pickle
from collections.abc import Iterator
from heapq import merge
from operator import attrgetter
from typing import BinaryIO

from stptester.trace.captures.capture import Frame

#: So much is sorted in memory at once. The merge holds one batch of each such run.
RUN_BYTES = 32 << 20
_BATCH_BYTES = 64 << 10
_FRAME_OVERHEAD_BYTES = 250
_time_of = attrgetter("time_ns")


class Spool:
    """`file` is an empty temporary file that nobody else can write. Equal times keep their order."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._runs: list[range] = []
        self._frames: list[Frame] = []
        self._held_bytes = 0

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)
        self._held_bytes += len(frame.data) + _FRAME_OVERHEAD_BYTES
        if self._held_bytes >= RUN_BYTES:
            self._write_run()

    def in_time_order(self) -> Iterator[Frame]:
        return merge(*map(self._read_run, self._runs), sorted(self._frames, key=_time_of), key=_time_of)

    def _write_run(self) -> None:
        self._frames.sort(key=_time_of)
        start, batch, size = self._file.tell(), [], 0
        for frame in self._frames:
            batch.append(frame)
            size += len(frame.data) + _FRAME_OVERHEAD_BYTES
            if size >= _BATCH_BYTES or frame is self._frames[-1]:
                pickle.dump(batch, self._file)
                batch, size = [], 0
        self._runs.append(range(start, self._file.tell()))
        self._frames, self._held_bytes = [], 0

    def _read_run(self, run: range) -> Iterator[Frame]:
        offset = run.start
        while offset in run:
            self._file.seek(offset)
            batch, offset = pickle.load(self._file), self._file.tell()
            yield from batch
