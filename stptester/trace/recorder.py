"""Writes a trace through structlog as things happen, so that a killed run leaves what it saw."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
import structlog

from stptester.errors import BenchError
from stptester.records import Record, Start
from stptester.settings import encode_custom

_encoder = msgspec.json.Encoder(enc_hook=encode_custom)
_encode = _encoder.encode


class Recorder:
    def __init__(self, file: BinaryIO, start: Start) -> None:
        self._file = file
        self._log = structlog.BytesLogger(file)
        self._log.msg(_encode({"event": "start", **msgspec.to_builtins(start, enc_hook=encode_custom)}))

    def write(self, record: Record) -> None:
        self._log.msg(_encode(record))

    def write_all(self, records: list[Record]) -> None:
        """Not through the logger, which would copy them all twice."""
        self._file.write(_encoder.encode_lines(records))
        self._file.flush()


@contextmanager
def recording(path: Path, start: Start) -> Iterator[Recorder]:
    """A recorder on a new file. Trouble with the disk is a BenchError."""
    try:
        file = path.open("xb")
        try:
            yield Recorder(file, start)
        finally:
            # Every record was flushed, so closing can only repeat an error that is already on its way.
            with suppress(OSError):
                file.close()
    except OSError as error:
        raise BenchError(f"cannot write {path}: {error.strerror or error}") from error
