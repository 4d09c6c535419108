"""Both protocols' dissectors claim one link type, and a user may have either installed."""

import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.needs("tshark")


@pytest.mark.parametrize("loaded", ["stp rmap", "rmap stp", "stp rmap stp", "stp rmap rmap"])
def test_each_capture_shows_as_its_own_protocol(run, cli, loaded):
    for name, words in (("stp", ["receive/ack/general"]), ("rmap", ["rmap/key/read", "--protocol", "rmap"])):
        assert cli("export", next(run(*words).folder.glob("*.jsonl")), "--out", f"{name}.pcapng").code == 0
    options = []
    for number, name in enumerate(loaded.split()):
        Path(f"copy{number}.lua").write_bytes(Path(f"{name}.lua").read_bytes())
        options += ["-X", f"lua_script:copy{number}.lua"]
    for name, title, field in (("stp", "STP-ISS", "stpiss.kind"), ("rmap", "RMAP", "rmap.transaction")):
        command = ["tshark", *options, "-r", f"{name}.pcapng", "-Tfields", "-e_ws.col.Protocol", f"-e{field}"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        rows = [line.split("\t") for line in done.stdout.splitlines()]
        assert {protocol for protocol, _ in rows} == {title}
        assert all(value for _, value in rows)
        assert "Lua" not in done.stderr
