"""The commit that this copy of the tool comes from. The build imports this file by itself."""

import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

#: The build writes it into the package.
FILE_NAME = "commit.txt"

_DESCRIBE = "describe", "--always", "--abbrev=12", "--dirty=+changes", "--exclude=*"


@cache
def commit() -> str:
    """Empty if it is not known. In a clone with uncommitted changes, it ends in `+changes`."""
    package = Path(__file__).resolve().parent
    with suppress(OSError):
        return (package / FILE_NAME).read_text("utf-8").strip()
    # Without this test, git would name the commit of whatever project the package is installed in.
    if (package.parent / ".git").exists():
        with suppress(OSError):
            done = subprocess.run(["git", *_DESCRIBE], cwd=package, capture_output=True, text=True)
            return done.stdout.strip()
    return ""
