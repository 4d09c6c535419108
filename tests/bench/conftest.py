import json
from pathlib import Path

import pytest


@pytest.fixture
def run(cli):
    """`stptester run` with a bench file of this text; gives the finished command and report.json."""
    runs = iter(range(1, 100))

    def run(*args, bench=None):
        out = Path(f"out{next(runs)}")
        if bench is not None:
            Path("bench.toml").write_text(bench)
            args += ("--bench", "bench.toml")
        done = cli("run", *args, "--out", out)
        done.folder = out
        done.report = (
            json.loads((out / "report.json").read_text()) if (out / "report.json").exists() else None
        )
        done.rules = {rule["rule"]: rule["verdict"] for rule in done.report["rules"]} if done.report else None
        return done

    return run
