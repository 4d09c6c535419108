"""The kinds of trouble that end a step, a scenario or a command."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike


class InputError(Exception):
    """Bad usage or a bad input file: exit code 2."""

    def __init__(self, cause: str, file: str | PathLike[str] | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line

    def __str__(self) -> str:
        if self.file is None:
            return self.cause
        place = f"{self.file}" if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.cause}"


class BenchError(Exception):
    """Trouble with the bench or the host (adapter, console, disk, a missing tool): exit code 3."""


class BenchLostError(BenchError):
    """The link or the console has to be opened again."""


class DeviceStopped(BenchLostError):
    """A simulated device ended its own simulation. Alone among these, it is the device's fault."""


class Interrupted(Exception):
    """The user asked the run to stop."""


class Unsupported(Exception):
    """The bench cannot do a step, or its bench file does not allow it. A scenario is then skipped."""


class NoReply(Exception):
    """A script's command got no reply, or only one that is too damaged to read."""


class Refused(Exception):
    """The target answered a script's command with an error status."""

    def __init__(self, text: str, status: int) -> None:
        super().__init__(text)
        self.status = status


class Disturbed(Exception):
    """A step went wrong through no fault of the device, so the scenario is inconclusive."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A clause to append to "unknown thing 'word'": the nearest known name, or all of a short list."""
    names = sorted(known)
    nearest = get_close_matches(word.lower(), names, n=1, cutoff=0.6)
    if nearest:
        return f"; did you mean '{nearest[0]}'?"
    return f"; known: {', '.join(names)}" if 0 < len(names) <= 25 else ""
