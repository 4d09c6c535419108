import json
import os
import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from stptester.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*names): programs or modules without which a user's run skips")
    config.addinivalue_line("markers", "slow: `make test` leaves it to `make test-all`")
    config.addinivalue_line("markers", "unix(what): skips on Windows, which lacks this")


def pytest_runtest_setup(item):
    if sys.platform == "win32" and (marker := item.get_closest_marker("unix")):
        pytest.skip(f"needs Unix, for {marker.args[0]}")
    for marker in item.iter_markers("needs"):
        for name in marker.args:
            if not (shutil.which(name) or find_spec(name)):
                give_up = pytest.fail if os.environ.get("CI") else pytest.skip
                give_up(f"{name} is not installed")


@dataclass
class Finished:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs `stptester ARGS...` in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["stptester", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code, *capsys.readouterr())

    return run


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
