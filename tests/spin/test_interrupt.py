import os
import signal
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.needs("spin", "gcc")

# The verifier says who it is, and then never finishes.
ENDLESS = """
active proctype Sleeper() {
  c_code { FILE *file = fopen("../pid.new", "w"); fprintf(file, "%d", getpid()); fclose(file);
           rename("../pid.new", "../pid"); for (;;) sleep(1); }
}
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_no_verifier_and_no_folder(tmp_path, number):
    (tmp_path / "model.pml").write_text(ENDLESS)
    command = [sys.executable, "-m", "stptester", "verify", "model.pml"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        # A shell's background job, as a CI run may be, ignores SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (tmp_path / "pid").exists():
            time.sleep(0.02)
        process.send_signal(number)
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.pml", "pid"]
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
