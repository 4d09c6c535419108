"""Output files that appear whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stptester.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft's path to write to. The draft takes the place of `path` only if the block ends well."""
    with TemporaryDirectory(dir=path.parent, prefix=".stptester-") as folder:
        # Under another ending, a draft that a killed run leaves behind is not taken for a trace.
        draft = Path(folder, f"{path.name}.draft")
        yield draft
        draft.replace(path)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """As `replacing`, but never in place of another file."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError as error:
        raise InputError("already exists, and is never overwritten; choose another name", path) from error
    except OSError as error:
        raise InputError(f"cannot be created: {error.strerror}", path) from error
    try:
        with replacing(path) as draft:
            yield draft
    except BaseException:
        path.unlink(missing_ok=True)
        raise
