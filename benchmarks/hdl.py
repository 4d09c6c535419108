"""Processor time on the example designs under GHDL: the tester's share for RMAP, and the link suite's."""

import os
import shutil
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.row import Row, in_a_new_process, medians
from stptester.cli import main

SHARE_TARGET = 0.25
LINK_SUITE_TARGET_S = 60

_EXAMPLES = Path(__file__).parents[1] / "examples" / "hdl"


class Run(NamedTuple):
    #: With its reports.
    tester_s: float
    simulator_s: float
    passed: bool

    @property
    def share(self) -> float:
        return self.tester_s / (self.tester_s + self.simulator_s)


def _run(bench: str) -> Run:
    code = None
    with TemporaryDirectory() as folder:
        example = shutil.copytree(_EXAMPLES, Path(folder, "example"))
        arguments = ["stptester", "run", "--bench", str(example / bench), "--out", str(Path(folder, "run"))]
        before = os.times()
        try:
            with patch("sys.argv", arguments), redirect_stdout(StringIO()):
                main()
        except SystemExit as end:
            code = end.code
        user, system, child_user, child_system, _ = (a - b for a, b in zip(os.times(), before, strict=True))
    return Run(user + system, child_user + child_system, code == 0)


def _row(work: str, run: Run, result: str, target: str, met: bool) -> Row:
    return Row(
        work=f"{work}, processor time",
        ours=f"{run.tester_s:.1f} s",
        peer=f"GHDL: {run.simulator_s:.1f} s",
        result=result + ("" if run.passed else "; the run did not pass"),
        target=target,
        met=run.passed and met,
    )


def rows() -> Iterator[Row]:
    # A new process for each run, so that each pays for the tester's start.
    benches = "rmap/pins.toml", "spacewire/bench.toml"
    pins, link = medians(*(partial(in_a_new_process, _run, bench) for bench in benches))
    rmap = "the RMAP suite on the VHDL example"
    share, target = f"{pins.share:.0%} of the whole", f"under {SHARE_TARGET:.0%}"
    yield _row(f"{rmap} at the pins", pins, share, target, pins.share < SHARE_TARGET)
    # No target, and one run: this share only shows how small the example is.
    stream = in_a_new_process(_run, "rmap/bench.toml")
    yield _row(f"{rmap} at a stream, with no codec", stream, f"{stream.share:.0%} of the whole", "none", True)
    seconds, target = link.tester_s + link.simulator_s, f"under {LINK_SUITE_TARGET_S} s"
    work = "the link suite on the VHDL example codec"
    yield _row(work, link, f"{seconds:.1f} s in all", target, seconds < LINK_SUITE_TARGET_S)
