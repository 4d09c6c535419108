import os
import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec

import pytest
from hypothesis import settings

from stptester.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*names): programs or modules without which a user's run skips")


def pytest_runtest_setup(item):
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
