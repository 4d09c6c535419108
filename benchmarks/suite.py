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
from typing import NamedTuple

from benchmarks.row import Row, medians

SIMULATOR_TARGET_S = 5
TCP_TARGET_S = 120
LINK_TIME_TARGET_S = 45
RMAP_LINK_TIME_TARGET_S = 5

_WITH_CONSOLE = "sim://?observe=console"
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


class Run(NamedTuple):
    seconds: float
    #: The sum of the scenarios' durations, by the link's clock.
    link_seconds: float
    passed: bool
    verdicts: str


def _run(*options: str | Path) -> Run:
    with TemporaryDirectory() as folder:
        out = Path(folder, "run")
        command = [*_STPTESTER, "run", "--seed", "1", "--out", out, *options]
        began = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        seconds = time.perf_counter() - began
        scenarios = json.loads((out / "report.json").read_bytes())["scenarios"]
    counts = Counter(scenario["verdict"] for scenario in scenarios)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    link_seconds = sum(scenario["duration_ns"] for scenario in scenarios) / 1e9
    return Run(seconds, link_seconds, done.returncode == 0, verdicts)


def _row(work: str, run: Run, seconds: float, target_s: int) -> Row:
    return Row(
        work=f"the whole suite {work}",
        ours=f"{seconds:.2f} s",
        peer="none",
        result=run.verdicts,
        target=f"passes in at most {target_s} s",
        met=run.passed and seconds <= target_s,
    )


def rows() -> Iterator[Row]:
    stp_iss, rmap = medians(_run, lambda: _run("--protocol", "rmap"))
    yield _row("on the simulator, whole process", stp_iss, stp_iss.seconds, SIMULATOR_TARGET_S)
    yield _row("for RMAP on the simulator, whole process", rmap, rmap.seconds, SIMULATOR_TARGET_S)
    # The rest run once: virtual time never varies, and the run over TCP waits for timers.
    console = _run("--link", _WITH_CONSOLE)
    yield _row(f"on {_WITH_CONSOLE}, link time", console, console.link_seconds, LINK_TIME_TARGET_S)
    yield _row("for RMAP on sim://, link time", rmap, rmap.link_seconds, RMAP_LINK_TIME_TARGET_S)
    with TemporaryDirectory() as folder, _served_bench(Path(folder, "bench.toml")) as bench:
        served = _run("--bench", bench)
    yield _row("against simulate over TCP, whole process", served, served.seconds, TCP_TARGET_S)
