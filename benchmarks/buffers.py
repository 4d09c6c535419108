"""How a scenario's time grows with `buffer_packets`: on the simulator, recorded and judged."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.row import Row, medians
from stptester.bench.bench_file import load_bench
from stptester.bench.selection import select
from stptester.cli.collector import collect_rarely
from stptester.judge.results import Verdict
from stptester.report.sentences import sentence
from stptester.session.retries import run_scenario
from stptester.session.session import Session

SCENARIOS = ("buffers/full-queued/general", "buffers/full-waiting/general")
SMALL, LARGE = 400, 4000
TARGET_RATIO = 12


def _cpu_seconds(scenario_id: str, buffer_packets: int) -> float:
    (scenario,) = select([scenario_id])
    with TemporaryDirectory() as folder:
        path = Path(folder, "bench.toml")
        path.write_text(f"[device]\nbuffer_packets = {buffer_packets}\n", encoding="utf-8")
        with Session(load_bench(path, "sim://"), seed=1) as session:
            session.traces.folder = Path(folder)
            began = time.process_time()
            result = run_scenario(session, scenario)
            seconds = time.process_time() - began
    if result.verdict is not Verdict.PASS:
        raise RuntimeError(f"{scenario_id} at {buffer_packets}: {result.verdict}, {sentence(result.reason)}")
    return seconds


def _small_cpu_seconds(scenario_id: str) -> float:
    """The mean of as many as take one large run's time, so that other load falls on both alike."""
    return fmean(_cpu_seconds(scenario_id, SMALL) for _ in range(LARGE // SMALL))


def rows() -> Iterator[Row]:
    collect_rarely()  # As `stptester run` does on the simulator.
    for scenario_id in SCENARIOS:
        large, small = medians(
            partial(_cpu_seconds, scenario_id, LARGE), partial(_small_cpu_seconds, scenario_id)
        )
        yield Row(
            work=f"{scenario_id} at buffer_packets {LARGE:,}, processor time",
            ours=f"{large:.2f} s",
            peer=f"at {SMALL}: {small:.2f} s",
            result=f"{large / small:.1f} times the time",
            target=f"at most {TARGET_RATIO} times",
            met=large / small <= TARGET_RATIO,
        )
