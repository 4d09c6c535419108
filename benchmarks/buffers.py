"""How a scenario's time grows with `buffer_packets`: on the simulator, recorded and judged."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.row import Row
from stptester.bench.bench_file import load_bench
from stptester.bench.runner import Runner, RunOptions
from stptester.bench.suite import select
from stptester.judge.results import Verdict

SCENARIOS = ("buffers/full-queued/general", "buffers/full-waiting/general")
SMALL, LARGE = 400, 4000
RUNS = 5
TARGET_RATIO = 12


def _cpu_seconds(scenario_id: str, buffer_packets: int) -> float:
    (scenario,) = select([scenario_id])
    with TemporaryDirectory() as folder:
        path = Path(folder, "bench.toml")
        path.write_text(f"[device]\nbuffer_packets = {buffer_packets}\n", encoding="utf-8")
        with Runner(load_bench(path, "sim://"), seed=1) as runner:
            runner.begin(RunOptions(Path(folder)))
            began = time.process_time()
            _, result = runner.run(scenario)
            seconds = time.process_time() - began
    if result.verdict is not Verdict.PASS:
        raise RuntimeError(f"{scenario_id} at {buffer_packets}: {result.verdict}, {result.reason}")
    return seconds


def rows() -> Iterator[Row]:
    for scenario_id in SCENARIOS:
        # In turns, so that other load on the machine falls on both alike.
        pairs = [(_cpu_seconds(scenario_id, LARGE), _cpu_seconds(scenario_id, SMALL)) for _ in range(RUNS)]
        large, small = map(min, zip(*pairs, strict=True))
        yield Row(
            work=f"{scenario_id} at buffer_packets {LARGE:,}, processor time",
            ours=f"{large:.2f} s",
            peer=f"at {SMALL}: {small:.2f} s",
            result=f"{large / small:.1f} times the time",
            target=f"at most {TARGET_RATIO} times",
            met=large / small <= TARGET_RATIO,
        )
