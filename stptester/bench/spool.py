"""Records that wait to be labelled, in a file that reads as a cut trace if the run is killed."""

from collections import deque
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from msgspec.json import Decoder

from stptester.records import Record, Start
from stptester.trace.recorder import Recorder, recording

#: One write for each would delay the next ack. A killed run loses fewer than this many.
_WRITTEN_AT_ONCE = 16

_decode = Decoder(Record).decode


class FileSpool(ExitStack):
    """Makes its file only when there is enough to write, and removes it at the end."""

    def __init__(self, path: Path, start: Start) -> None:
        super().__init__()
        self._path = path
        self._start = start
        self._unwritten: deque[Record] = deque()
        self._unread = 0

    def append(self, record: Record) -> None:
        unwritten = self._unwritten
        if len(unwritten) >= _WRITTEN_AT_ONCE - 1:
            self._recorder.write_all([*unwritten, record])
            self._unread += len(unwritten) + 1
            unwritten.clear()
        else:
            unwritten.append(record)

    def popleft(self) -> Record:
        if not self._unread:
            return self._unwritten.popleft()
        self._unread -= 1
        return _decode(self._reader.readline())

    @cached_property
    def _recorder(self) -> Recorder:
        self.callback(self._path.unlink, missing_ok=True)
        return self.enter_context(recording(self._path, self._start))

    @cached_property
    def _reader(self) -> BinaryIO:
        file = self.enter_context(self._path.open("rb"))
        file.readline()  # The start record.
        return file
