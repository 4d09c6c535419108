"""An output file that appears whole or not at all, and never in place of another."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stptester.errors import InputError


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Gives a draft's path to write to; the draft becomes `path` if the block ends well."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError as error:
        raise InputError("already exists, and is never overwritten; choose another name", path) from error
    except OSError as error:
        raise InputError(f"cannot be created: {error.strerror}", path) from error
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".stptester-") as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(path)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
