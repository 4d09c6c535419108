"""The shipped suite as a whole process, reports included: on virtual time, and on real time over TCP."""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.row import Row

SIMULATOR_TARGET_S = 5
TCP_TARGET_S = 120

_STPTESTER = [sys.executable, "-m", "stptester"]


@contextmanager
def _served_bench(path: Path) -> Iterator[Path]:
    """The bench file that `simulate` prints, while it serves."""
    with subprocess.Popen(
        [*_STPTESTER, "simulate", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            lines = []
            for line in server.stdout:
                lines.append(line)
                if line.startswith("allow"):
                    break
            path.write_text("".join(lines), encoding="utf-8")
            yield path
        finally:
            server.terminate()


def _run(*options: str | Path) -> tuple[float, int, Counter[str]]:
    """Seconds, the exit code, and how many scenarios had each verdict."""
    with TemporaryDirectory() as folder:
        out = Path(folder, "run")
        began = time.perf_counter()
        done = subprocess.run(
            [*_STPTESTER, "run", "--out", out, *options], stdout=subprocess.DEVNULL, check=False
        )
        seconds = time.perf_counter() - began
        scenarios = json.loads((out / "report.json").read_bytes())["scenarios"]
    return seconds, done.returncode, Counter(scenario["verdict"] for scenario in scenarios)


def _row(where: str, target_s: int, runs: int, *options: str | Path) -> Row:
    seconds, code, verdicts = min((_run(*options) for _ in range(runs)), key=lambda run: run[0])
    return Row(
        work=f"the whole suite {where}, whole process",
        ours=f"{seconds:.1f} s",
        peer="none",
        result=", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()),
        target=f"passes in under {target_s} s",
        met=code == 0 and seconds < target_s,
    )


def rows() -> Iterator[Row]:
    yield _row("on the simulator", SIMULATOR_TARGET_S, 3)
    yield _row("for RMAP on the simulator", SIMULATOR_TARGET_S, 3, "--protocol", "rmap")
    with TemporaryDirectory() as folder, _served_bench(Path(folder, "bench.toml")) as bench:
        yield _row("against simulate over TCP", TCP_TARGET_S, 1, "--bench", bench)
