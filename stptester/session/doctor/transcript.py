"""`doctor --out`: what was printed, among the calls into the adapter's library, for a bug report."""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from spwlink.star.calls import logging_calls
from stptester import __version__
from stptester.errors import BenchError, InputError
from stptester.files import create_empty
from stptester.text import printable

_LEGEND = (
    "A call into STAR-System is shown as: when it began, the call, its result, what it left behind each\n"
    "pointer (&), and how long it took."
)


@contextmanager
def transcript(path: Path) -> Iterator[Callable[[str], object]]:
    """Unbuffered, so that the file is of use even if the vendor's library crashes."""
    create_empty(path)
    with path.open("wb", buffering=0) as file:

        def write(text: str) -> None:
            file.write(text.encode())

        system = f"Python {platform.python_version()} on {platform.platform()}"
        write(f"stptester {__version__}, {system}, {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}\n{_LEGEND}\n\n")
        try:
            with logging_calls(write):
                yield write
        except (BenchError, InputError) as error:
            write(f"error: {printable(str(error))}\n")
            raise
