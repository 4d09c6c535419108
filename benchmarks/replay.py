"""`stptester replay` as a whole process, beside a bare json.loads loop over the same file."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.row import Row, medians

FORMULA = "AG(p -> AF[<=20ms] q)"
STATES = 1_000_000
TARGET_RATIO = 1.5
TARGET_GROWTH = 12
TARGET_MEGABYTES = 1000

_BARE_LOOP = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"
_KINDS = ("cc", "um", "gm")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write_trace(path: Path, states: int) -> None:
    """Lives of two states, about 200 bytes each, with four lives open at a time."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{"event": "start", "format": 1}\n')
        for row in range(states):
            life = row // 8 * 4 + row % 4
            step = '"snd", "p"' if row % 8 < 4 else '"rcv", "ack", "q"'
            atoms = f'"tester", {step}, "{_KINDS[life % 3]}", "qos_g"'
            file.write(
                f'{{"event": "state", "t": {row * 50_000}, "packet": {life}, "atoms": [{atoms}],'
                f' "bytes": "40fc20{life:074x}"}}\n'
            )
        file.write(f'{{"event": "end", "t": {states * 50_000 + 50_000_000}}}\n')


def cost_of(trace: Path, *arguments: str) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, cwd=trace.parent)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise AssertionError(f"{arguments} exited with {process.returncode}")
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def _replay(trace: Path) -> Cost:
    return cost_of(trace, "-m", "stptester", "replay", trace.name, "--formula", FORMULA)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        trace, long_trace = Path(folder, "trace.jsonl"), Path(folder, "long.jsonl")
        write_trace(trace, STATES)
        write_trace(long_trace, 10 * STATES)
        (ours, _), (peer, _), large = medians(
            lambda: _replay(trace),
            lambda: cost_of(trace, "-c", _BARE_LOOP, trace.name),
            lambda: _replay(long_trace),
        )
        yield Row(
            work=f"replay of 10^6 states ({trace.stat().st_size / 1e6:.0f} MB), whole process",
            ours=f"{ours:.2f} s",
            peer=f"bare json.loads loop: {peer:.2f} s",
            result=f"{peer / ours:.1f} times as fast",
            target=f"{TARGET_RATIO} times as fast",
            met=peer / ours >= TARGET_RATIO,
        )
        yield Row(
            work="replay of 10^7 states",
            ours=f"{large.seconds:.1f} s, {large.megabytes:.0f} MB",
            peer=f"10^6 states: {ours:.2f} s",
            result=f"{large.seconds / ours:.1f} times the time",
            target=f"at most {TARGET_GROWTH} times the time; under 1 GB",
            met=large.seconds / ours <= TARGET_GROWTH and large.megabytes < TARGET_MEGABYTES,
        )
