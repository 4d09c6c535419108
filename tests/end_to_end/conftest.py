"""The tester and the simulated device as processes of their own, on real time."""

import json
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

PROGRAM = [sys.executable, "-m", "stptester"]
# Roomier than the defaults: the device shares its cores with the rest of the tests.
TIMING = '[timing]\nack_within = "60ms"\ntolerance = "18ms"\n'


class Lab:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        self.processes = []

    def start(self, *args, **options):
        command = [*PROGRAM, *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, text=True, **pipes, **options))
        return self.processes[-1]

    def simulate(self, *args, bench=""):
        """Starts the device, and gives it with the tables that it prints."""
        (self.folder / "device.toml").write_text(bench)
        device = self.start("simulate", "--port", 0, "--bench", "device.toml", *args)
        lines = [device.stdout.readline()]
        while lines[-1] and not lines[-1].startswith("allow"):
            lines.append(device.stdout.readline())
        tables = tomllib.loads("".join(lines))
        device.url, device.console = tables["link"]["url"], tables["device"].get("console")
        return device

    def write_bench(self, device, url=None, text="[device]\n"):
        console = f'console = "{device.console}"\n' if device.console else ""
        keys = f'[device]\n{console}allow = ["commands", "codes", "foreign", "link-restart"]\n'
        link = f'[link]\nurl = "{url or device.url}"\n'
        (self.folder / "bench.toml").write_text(link + TIMING + text.replace("[device]\n", keys))

    def run(self, *args, **options):
        return self.start("run", "--bench", "bench.toml", "--out", self.out, *args, **options)

    def finish(self, tester):
        out, err = tester.communicate(timeout=600)
        assert "Traceback" not in err
        return tester.returncode, out + err

    def report(self):
        return json.loads((self.out / "report.json").read_text())

    def verdicts(self):
        return [scenario["verdict"] for scenario in self.report()["scenarios"]]

    def await_in_trace(self, text):
        for _ in range(6000):
            if any(text in path.read_text() for path in Path(self.out).glob("*.jsonl")):
                return
            time.sleep(0.01)
        pytest.fail(f"no trace came to hold {text}")


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    for process in lab.processes:
        process.kill()
        process.communicate()
