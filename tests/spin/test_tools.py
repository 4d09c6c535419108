import os
import signal
import subprocess
import sys
import time

import pytest

from stptester.errors import BenchError
from tests.spin.checking import check

pytestmark = pytest.mark.needs("spin", "gcc")


def test_missing_tools_are_named_with_their_installation(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BenchError, match=r"not found: spin, gcc\n.*apt install spin gcc"):
        check(tmp_path, "active proctype P() { skip }")


def test_an_interrupt_ends_the_verifier_and_removes_its_folder(tmp_path):
    scratch, pid_file, model = tmp_path / "scratch", tmp_path / "pid", tmp_path / "endless.pml"
    scratch.mkdir()
    model.write_text(
        f'active proctype P() {{ c_code {{ FILE *f = fopen("{pid_file}", "w");'
        ' fprintf(f, "%d", getpid()); fclose(f); sleep(60); } }'
    )
    script = (
        "import pathlib, signal, sys; from stptester.spin.check import check_promela;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "list(check_promela(pathlib.Path(sys.argv[1])))"
    )
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen([sys.executable, "-c", script, model], env=environment) as command:
        while command.poll() is None and not (pid_file.exists() and pid_file.read_text()):
            time.sleep(0.01)
        command.send_signal(signal.SIGINT)
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)
    assert not list(scratch.iterdir())
