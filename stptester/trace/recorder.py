"""Writes a trace as things happen, so that a killed run leaves what it saw."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self

import msgspec

from stptester.errors import BenchError
from stptester.records import Record, Start
from stptester.settings import encode_custom
from stptester.station.traffic import Spool
from stptester.trace.reader.traces import read_trace
from stptester.trace.trace import Trace

#: One write for each would delay the next ack. A killed run loses fewer than this many.
_SPOOLED_AT_ONCE = 16
#: Past this, a spool's file begins anew as soon as all of it has been read.
_SPOOL_BYTES = 1 << 20

_encoder = msgspec.json.Encoder(enc_hook=encode_custom)
_decode = msgspec.json.Decoder(Record).decode


class Recorder:
    """Writes to a new file or, with no `path`, to `records`. Trouble with the disk is a BenchError."""

    def __init__(self, start: Start, path: Path | None = None) -> None:
        self.start = start
        self.path = path
        self.records: list[Record] = []
        self.spool: Spool = FileSpool(start, path.with_suffix(".unlabelled")) if path else deque()
        self._file: BinaryIO | None = None
        if path:
            try:
                self._file = path.open("xb")
            except OSError as error:
                raise self._trouble(error) from error
            self.write_all([{"event": "start", **msgspec.to_builtins(start, enc_hook=encode_custom)}])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, record: Record) -> None:
        if self._file:
            self.write_all((record,))
        else:
            self.records.append(record)

    def write_all(self, records: Iterable[object]) -> None:
        assert self._file
        try:
            self._file.write(_encoder.encode_lines(records))
            self._file.flush()
        except OSError as error:
            raise self._trouble(error) from error

    def trace(self) -> Trace:
        """What has been written so far."""
        return read_trace(self.path) if self.path else Trace.from_records(self.start, self.records, Path())

    def close(self) -> None:
        # Every record was flushed, so closing can only repeat an error that is already on its way.
        with suppress(OSError):
            if self._file:
                self._file.close()
        if isinstance(self.spool, FileSpool):
            self.spool.close()

    def _trouble(self, error: OSError) -> BenchError:
        return BenchError(f"cannot write {self.path}: {error.strerror or error}")


class FileSpool:
    """Records that wait to be labelled, in a file that reads as a cut trace if the run is killed.

    It makes the file only when there is enough to write, and removes it at the end.
    """

    def __init__(self, start: Start, path: Path) -> None:
        self._start = start
        self._path = path
        self._unwritten: deque[Record] = deque()
        self._unread = 0
        self._opened: tuple[Recorder, BinaryIO] | None = None

    def append(self, record: Record) -> None:
        unwritten = self._unwritten
        if len(unwritten) < _SPOOLED_AT_ONCE - 1:
            unwritten.append(record)
            return
        if self._opened and not self._unread and self._opened[1].tell() > _SPOOL_BYTES:
            self.close()
        if self._opened is None:
            self._opened = Recorder(self._start, self._path), self._path.open("rb")
            self._opened[1].readline()  # The start record.
        self._opened[0].write_all([*unwritten, record])
        self._unread += len(unwritten) + 1
        unwritten.clear()

    def popleft(self) -> Record:
        if not (self._unread and self._opened):
            return self._unwritten.popleft()
        self._unread -= 1
        return _decode(self._opened[1].readline())

    def close(self) -> None:
        # The reader goes first: closing the recorder removes the file, and Windows removes no open file.
        for opened in reversed(self._opened or ()):
            opened.close()
        self._opened = None
        self._path.unlink(missing_ok=True)
