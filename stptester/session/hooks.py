"""The bench file's own programs, which run around a run and its scenarios."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

from stptester.errors import BenchError
from stptester.judge.results import HookCall
from stptester.session.series import utc_now
from stptester.settings import HookSettings
from stptester.text import SECOND, command_line

Hook = Literal["before_run", "before_scenario", "after_run", "power_cycle"]

_OUTPUT_BYTES_KEPT = 4000


class Hooks:
    """Once a hook has failed, the bench is in an unknown state, and no further scenario may begin."""

    def __init__(self, settings: HookSettings, folder: Path, record: Callable[[HookCall], None]) -> None:
        self.settings = settings
        #: What went wrong with the hooks that failed.
        self.failures: list[str] = []
        self._folder = folder.absolute()
        self._record = record
        self._is_running = False

    def begin_run(self) -> None:
        """Raises BenchError if any hook has failed. A second call runs nothing."""
        if self.failures:
            raise BenchError(self.failures[0])
        if not self._is_running:
            self._is_running = True
            self.call("before_run")

    def end_run(self) -> None:
        if self._is_running:
            self._is_running = False
            self.call("after_run")

    def call(self, hook: Hook, scenario: str = "") -> None:
        """Raises BenchError if it fails."""
        command: tuple[str, ...] = getattr(self.settings, hook)
        if not command:
            return
        began_utc, exit_code, output = utc_now(), None, ""
        try:
            exit_code, output = _run(command, self._folder, self.settings.time_limit / SECOND)
            problem = f"exited with code {exit_code}" if exit_code else ""
            if exit_code is None:
                problem = f"was stopped after {self.settings.time_limit / SECOND:g} s, its time_limit"
        except OSError as error:
            problem = f"could not be started: {error.strerror}"
            if len(command) == 1 and " " in command[0]:
                problem += '. Hooks have no shell, so give each argument by itself: ["./psu", "cycle"]'
        self._record(HookCall(hook, command, began_utc, exit_code, output, scenario, problem))
        if problem:
            last_words = f" Its last line was: {output.splitlines()[-1]}" if output else ""
            self.failures.append(f"The hook {hook} ({command_line(*command)}) {problem}.{last_words}")
            raise BenchError(self.failures[-1])


def _run(command: tuple[str, ...], folder: Path, limit_s: float) -> tuple[int | None, str]:
    """The exit code, or None at the time limit, and the end of the output."""
    # Windows would look for a relative path in our own working folder.
    program = str(folder / command[0]) if Path(command[0]).name != command[0] else command[0]
    # A file and not a pipe, which a program that the hook leaves running would keep open.
    with TemporaryFile() as output:
        # In a session of its own, Ctrl-C cannot stop it between "off" and "on".
        process = subprocess.Popen(
            [program, *command[1:]],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            exit_code: int | None = process.wait(limit_s)
        except subprocess.TimeoutExpired:
            exit_code = None
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_BYTES_KEPT, 0))
        return exit_code, output.read().decode(errors="backslashreplace").strip()
