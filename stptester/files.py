"""Output files that appear whole or not at all."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from stptester.errors import InputError

_TRIES, _RETRY_S = 20, 0.05


@contextmanager
def replacing(path: Path, insist: bool = True) -> Iterator[Path]:
    """Gives a draft's path to write to. The draft takes the place of `path` only if the block ends well.

    Windows does not replace a file that a program has open. Without `insist`, such a file stays as it is.
    """
    with TemporaryDirectory(dir=path.parent, prefix=".stptester-") as folder:
        # Under another ending, a draft that a killed run leaves behind is not taken for a trace.
        draft = Path(folder, f"{path.name}.draft")
        yield draft
        if insist:
            _put_in_place(draft, path)
        else:
            with suppress(PermissionError):
                draft.replace(path)


def _put_in_place(draft: Path, path: Path) -> None:
    for _ in range(_TRIES):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(_RETRY_S)
    shutil.copyfile(draft, path)  # Most readers still let a file be written over.


def create_empty(path: Path) -> None:
    try:
        path.touch(exist_ok=False)
    except FileExistsError as error:
        raise InputError("already exists, and is never overwritten; choose another name", path) from error
    except OSError as error:
        raise InputError(f"cannot be created: {error.strerror}", path) from error


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """As `replacing`, but never in place of another file."""
    create_empty(path)
    try:
        with replacing(path) as draft:
            yield draft
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def seen_from(folder: Path, path: Path) -> Path:
    """The path relative to the folder, or absolute if it is on another of Windows' drives."""
    try:
        return Path(os.path.relpath(path, folder))
    except ValueError:
        return path.absolute()
