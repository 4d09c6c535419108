"""Where the records of one trace go: a file, or memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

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
    def writing(self) -> Iterator[Callable[[Record], None]]:
        if self._folder is None:
            yield self._records.append
        else:
            with recording(self._path, self.start) as recorder:
                yield recorder.write

    def trace(self) -> Trace:
        if self._folder is None:
            return Trace.from_records(self.start, self._records, self._path)
        return read_trace(self._path)
