"""Opens a capture of any format, packed or not."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

from stptester.errors import InputError
from stptester.trace.captures.capture import Capture, Frame
from stptester.trace.captures.pcapng import blocks, reader
from stptester.trace.captures.text.columns import ColumnOptions
from stptester.trace.captures.text.log import read_text_log

_GZIP_MAGIC = b"\x1f\x8b"


def read_capture(path: Path, columns: ColumnOptions | None = None) -> Capture:
    """Reads nothing yet: InputError comes from `frames`."""
    capture = Capture(path)
    capture.frames = _frames(capture, columns or ColumnOptions())
    return capture


def _frames(capture: Capture, columns: ColumnOptions) -> Iterator[Frame]:
    path = capture.path
    try:
        if path.exists() and not path.is_file():
            raise InputError("a capture must be a file, not a folder, a pipe or a device", path)
        with path.open("rb") as stored:
            packed = stored.peek().startswith(_GZIP_MAGIC)
            with cast(BinaryIO, gzip.open(stored)) if packed else stored as file:
                for frame in _by_format(capture, file, columns):
                    capture.bytes_read = stored.tell()
                    yield frame
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unpacked as gzip: {error}", path) from error
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


def _by_format(capture: Capture, file: BinaryIO, columns: ColumnOptions) -> Iterator[Frame]:
    magic = file.read(4)
    file.seek(0)
    if magic != reader.MAGIC and magic not in blocks.PCAP_VARIANTS:
        return read_text_log(capture, file, columns)
    if columns != ColumnOptions():
        cause = "is no table, so --time, --direction, --data, --time-unit and --to-device do not apply"
        raise InputError(cause, capture.path)
    capture.numbered_by, capture.clock, capture.dated = "frame", "the timestamps of a capture", True
    return reader.read_pcapng(capture, file) if magic == reader.MAGIC else blocks.read_pcap(capture, file)
