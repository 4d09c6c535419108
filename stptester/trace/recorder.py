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

_encode = msgspec.json.Encoder(enc_hook=encode_custom).encode


class Recorder:
    def __init__(self, file: BinaryIO, start: Start) -> None:
        self._file = file
        self._log = structlog.BytesLogger(file)
        self._log.msg(_encode({"event": "start", **msgspec.to_builtins(start, enc_hook=encode_custom)}))

    def write(self, record: Record) -> None:
        self._log.msg(_encode(record))

    def write_buffered(self, record: Record) -> None:
        """For a file that is thrown away unless the process is killed, which may lose the last 64 KiB."""
        self._file.write(_encode(record) + b"\n")


@contextmanager
def recording(path: Path, start: Start) -> Iterator[Recorder]:
    """A recorder on a new file. Trouble with the disk is a BenchError."""
    try:
        file = path.open("xb", buffering=64 << 10)
        try:
            yield Recorder(file, start)
        finally:
            # A trace's records were flushed, so closing can only repeat an error that is already on its way.
            with suppress(OSError):
                file.close()
    except OSError as error:
        raise BenchError(f"cannot write {path}: {error.strerror or error}") from error
