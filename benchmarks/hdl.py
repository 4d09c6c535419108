"""Processor time on the example designs under GHDL: the tester's share for RMAP, and the link suite's."""

import os
import shutil
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.row import Row
from stptester.cli import main

SHARE_TARGET = 0.25
LINK_SUITE_TARGET_S = 60

_EXAMPLES = Path(__file__).parents[1] / "examples" / "hdl"


def _run(bench: str) -> tuple[float, float, bool]:
    """The tester's seconds with its reports, the simulator's, and whether the run passed."""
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
    return user + system, child_user + child_system, code == 0


def rows() -> Iterator[Row]:
    for where, bench in (
        ("at the pins", "rmap/pins.toml"),
        ("at a stream, with no codec", "rmap/bench.toml"),
    ):
        tester_s, simulator_s, passed = _run(bench)
        share = tester_s / (tester_s + simulator_s)
        yield Row(
            work=f"the RMAP suite on the VHDL example {where}, processor time",
            ours=f"{tester_s:.1f} s",
            peer=f"GHDL: {simulator_s:.1f} s",
            result=f"{share:.0%} of the whole" + ("" if passed else "; the run did not pass"),
            target=f"under {SHARE_TARGET:.0%}",
            met=passed and share < SHARE_TARGET,
        )
    tester_s, simulator_s, passed = _run("spacewire/bench.toml")
    yield Row(
        work="the link suite on the VHDL example codec, processor time",
        ours=f"{tester_s:.1f} s",
        peer=f"GHDL: {simulator_s:.1f} s",
        result=f"{tester_s + simulator_s:.1f} s in all" + ("" if passed else "; the run did not pass"),
        target=f"under {LINK_SUITE_TARGET_S} s",
        met=passed and tester_s + simulator_s < LINK_SUITE_TARGET_S,
    )
