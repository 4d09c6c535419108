"""Where the records of one trace go: a file, or memory."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stptester.records import Record, Start
from stptester.trace.reader.traces import read_trace
from stptester.trace.recorder import Recorder, recording
from stptester.trace.trace import Trace

#: One write for each would delay the next ack. A killed run loses fewer than this many.
_SPOOLED_AT_ONCE = 16


class Sink:
    """Takes the records of one trace, and gives the trace back once it is closed."""

    def __init__(self, start: Start, name: str, folder: Path | None) -> None:
        self.start = start
        self._folder = folder
        self._path = (folder or Path()) / name
        self._records: list[Record] = []
        self._open_files = ExitStack()
        self._spooler: Recorder | None = None
        self._batch: list[Record] = []

    @contextmanager
    def writing(self) -> Iterator[Callable[[Record], None]]:
        if self._folder is None:
            yield self._records.append
        else:
            with self._open_files:
                yield self._open_files.enter_context(recording(self._path, self.start)).write

    def spool(self, record: Record) -> None:
        """Keeps a record that is not labelled yet in a file beside the trace, until the trace is closed."""
        self._batch.append(record)
        if len(self._batch) < _SPOOLED_AT_ONCE:
            return
        batch, self._batch = self._batch, []
        if self._folder is None:
            return
        if self._spooler is None:
            path = self._path.with_suffix(".unlabelled")
            self._open_files.callback(path.unlink, missing_ok=True)
            self._spooler = self._open_files.enter_context(recording(path, self.start))
        self._spooler.write_all(batch)

    def trace(self) -> Trace:
        if self._folder is None:
            return Trace.from_records(self.start, self._records, self._path)
        return read_trace(self._path)
