"""`stptester --help`, beside a Python that only imports typer."""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.row import Row, best_seconds

RUNS = 15
TARGET_RATIO = 2


def _seconds(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return best_seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True), runs=1)


def rows() -> Iterator[Row]:
    # In turns, so that other load on the machine falls on both alike.
    pairs = [(_seconds("-m", "stptester", "--help"), _seconds("-c", "import typer")) for _ in range(RUNS)]
    ours, peer = map(min, zip(*pairs, strict=True))
    yield Row(
        work="stptester --help",
        ours=f"{ours * 1000:.0f} ms",
        peer=f"import typer: {peer * 1000:.0f} ms",
        result=f"{ours / peer:.2f} times the time",
        target=f"at most {TARGET_RATIO} times",
        met=ours / peer <= TARGET_RATIO,
    )
