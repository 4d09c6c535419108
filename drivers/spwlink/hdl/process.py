"""A program that is talked to in lines, and that never outlives its caller."""

import os
import select
import signal
import subprocess
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from spwlink.link import OpenError

_READ_BYTES = 1 << 16
_LONGEST_LINE_BYTES = 2 << 20
_LONGEST_SELECT_S = 3600
#: Time to finish a waveform file.
_GRACE_S = 5
# Its input ends when we do, even by SIGKILL, and it then ends the process group that it leads.
_WATCHDOG = ("/bin/sh", "-c", "read -r line; kill -s KILL 0")


class Process:
    def __init__(self, arguments: Sequence[str], folder: Path) -> None:
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
        try:
            self._child = subprocess.Popen(
                arguments,
                bufsize=0,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=self._watchdog.pid,
            )
        except (OSError, ValueError) as error:
            self._watchdog.communicate()
            cause = error.strerror if isinstance(error, OSError) else error
            where = "" if folder.is_dir() else f" in {folder}"
            raise OpenError(f"cannot start '{arguments[0]}'{where}: {cause}") from error
        assert self._child.stdin and self._child.stdout
        self._input, self._output = self._child.stdin, self._child.stdout
        os.set_blocking(self._input.fileno(), False)

    def write(self, data: bytes, deadline_s: float) -> None:
        """Raises TimeoutError. That the program has ended shows in the next `read_line`."""
        with suppress(BrokenPipeError):
            while data := data[self._input.write(data) or 0 :]:
                select.select([], [self._input], [], _left_s(deadline_s))

    def read_line(self, deadline_s: float) -> bytes | None:
        """None at the end of its output. Raises TimeoutError at the deadline, by `time.monotonic`."""
        while not self._lines:
            if not select.select([self._output], [], [], _left_s(deadline_s))[0]:
                continue
            if not (data := self._output.read(_READ_BYTES)):
                last, self._partial = self._partial, b""
                return last or None
            *lines, rest = (self._partial + data).split(b"\n")
            self._partial = rest[-_LONGEST_LINE_BYTES:]
            self._lines.extend(lines)
        return self._lines.popleft()

    def finish(self) -> int:
        """Ends its input, gives it a moment to end by itself, and returns its exit status."""
        self._input.close()
        deadline_s = time.monotonic() + _GRACE_S
        with suppress(TimeoutError, subprocess.TimeoutExpired):
            while not self._output.closed and self.read_line(deadline_s) is not None:
                pass
            self._child.wait(_left_s(deadline_s))
        return self.kill()

    def kill(self) -> int:
        """Ends it and all that it has started. Safe to call twice."""
        if self._watchdog.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            self._watchdog.communicate()
        self._child.kill()
        self._input.close()
        self._output.close()
        return self._child.wait()


def _left_s(deadline_s: float) -> float:
    if (left_s := deadline_s - time.monotonic()) <= 0:
        raise TimeoutError
    return min(left_s, _LONGEST_SELECT_S)
