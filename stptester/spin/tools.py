"""Starts SPIN, the C compiler and the verifier that they build. Nothing here goes through a shell."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from stptester.errors import BenchError

LONGEST_BUILD_S = 300


def require_tools() -> None:
    missing = [tool for tool in ("spin", "gcc") if shutil.which(tool) is None]
    if missing:
        raise BenchError(
            f"checking a Promela model needs SPIN and a C compiler; not found: {', '.join(missing)}\n"
            "on Debian or Ubuntu: sudo apt install spin gcc libc6-dev (elsewhere see https://spinroot.com)"
        )


def run(
    command: Sequence[str], folder: Path, seconds: float, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    """Raises TimeoutExpired. The program is killed then, and on Ctrl-C."""
    with subprocess.Popen(
        command,
        cwd=folder,
        # A gcc that is killed leaves its own temporary files behind.
        env=os.environ | {"LC_ALL": "C", "TMPDIR": str(folder.absolute())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            output, messages = process.communicate(stdin, seconds)
        finally:
            # After Ctrl-C, subprocess.run would not wait, and the program could outlive its folder.
            process.kill()
            process.wait()
    return subprocess.CompletedProcess(command, process.returncode, output, messages)


def run_build_step(command: Sequence[str], folder: Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return run(command, folder, LONGEST_BUILD_S, stdin)
    except subprocess.TimeoutExpired:
        raise BenchError(f"{command[0]} did not finish within the limit of {LONGEST_BUILD_S} s") from None
