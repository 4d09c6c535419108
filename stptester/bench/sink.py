"""Where the records of one trace go: a file, or memory."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stptester.bench.spool import FileSpool
from stptester.protocol import Recording
from stptester.records import Record, Start
from stptester.trace.reader.traces import read_trace
from stptester.trace.recorder import recording
from stptester.trace.trace import Trace


class Sink:
    """Takes the records of one trace, and gives the trace back once it is closed."""

    def __init__(self, start: Start, name: str, folder: Path | None) -> None:
        self.start = start
        self._folder = folder
        self._path = (folder or Path()) / name
        self._records: list[Record] = []

    @contextmanager
    def writing(self) -> Iterator[Recording]:
        if self._folder is None:
            yield Recording(self.start, self._records.append, deque())
            return
        spool = FileSpool(self._path.with_suffix(".unlabelled"), self.start)
        with recording(self._path, self.start) as recorder, spool:
            yield Recording(self.start, recorder.write, spool)

    def trace(self) -> Trace:
        if self._folder is None:
            return Trace.from_records(self.start, self._records, self._path)
        return read_trace(self._path)
