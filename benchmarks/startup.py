"""`stptester --help`, beside a Python that only imports typer."""

import subprocess
import sys
from collections.abc import Callable, Iterator

from benchmarks.row import Row, medians, timed

RUNS = 15
TARGET_RATIO = 2


def _python(*arguments: str) -> Callable[[], float]:
    return timed(lambda: subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True))


def rows() -> Iterator[Row]:
    ours, peer = medians(_python("-m", "stptester", "--help"), _python("-c", "import typer"), runs=RUNS)
    yield Row(
        work="stptester --help",
        ours=f"{ours * 1000:.0f} ms",
        peer=f"import typer: {peer * 1000:.0f} ms",
        result=f"{ours / peer:.2f} times the time",
        target=f"at most {TARGET_RATIO} times",
        met=ours / peer <= TARGET_RATIO,
    )
