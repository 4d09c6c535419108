"""No image is built here. These tests run what the files say, outside any container."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).parents[1]
COMPOSE = (ROOT / "docker/compose.yaml").read_text()
BENCH = (ROOT / "docker/bench.toml").read_text()
DEVICE, TESTER = map(json.loads, re.findall(r"command: (\[.*\])", COMPOSE))
HEALTH_CHECK = json.loads(re.search(r"test: (\[.*\])", COMPOSE)[1])
LINK_PORT, CONSOLE_PORT = (DEVICE[DEVICE.index(option) + 1] for option in ("--port", "--console-port"))


@pytest.fixture(scope="module")
def ports():
    """Starts the device's command on loopback, and gives the free ports that stand in for its own."""
    local = {"0.0.0.0": "127.0.0.1", LINK_PORT: "0", CONSOLE_PORT: "0"}
    command = [sys.executable, "-m", *(local.get(word, word) for word in DEVICE)]
    assert command[command.index("--host") + 1] == "127.0.0.1"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as device:
        try:
            found = (port for line in device.stdout for port in re.findall(r"127\.0\.0\.1:(\d+)", line))
            yield {LINK_PORT: next(found), CONSOLE_PORT: next(found)}
        finally:
            device.terminate()


def test_the_tester_reaches_the_device_through_the_bench_file(cli, ports):
    local = re.sub(r"//device:(\d+)", lambda url: f"//127.0.0.1:{ports[url[1]]}", BENCH)
    bench = tomllib.loads(local)
    assert all("//127.0.0.1:" in url for url in (bench["link"]["url"], bench["device"]["console"]))
    # A loaded host must not make the device late.
    Path("bench.toml").write_text(local + '[timing]\nack_within = "200ms"\n')
    done = cli(*TESTER[1:], "receive/deliver/command")
    assert done.code in (0, 4), done.out + done.err
    (trace, *_) = sorted(Path("logs").glob("*/*.jsonl"))
    assert '"delivered"' in trace.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_health_check_sees_the_listening_console(ports):
    in_hex = f":{int(CONSOLE_PORT):04X} ", f":{int(ports[CONSOLE_PORT]):04X} "
    assert in_hex[0] in " ".join(HEALTH_CHECK)
    assert subprocess.run([word.replace(*in_hex) for word in HEALTH_CHECK[1:]], check=False).returncode == 0


@pytest.mark.needs("hatchling")
def test_what_the_dockerfile_copies_builds_the_wheel(tmp_path):
    let_in = re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text())
    for line in re.findall(r"(?m)^COPY (?!--from)(.*)", (ROOT / "docker/Dockerfile").read_text()):
        *sources, target = line.split()
        for source in sources:
            assert source in let_in
            if (ROOT / source).is_dir():
                shutil.copytree(
                    ROOT / source, tmp_path / target, ignore=shutil.ignore_patterns("__pycache__")
                )
            else:
                shutil.copy(ROOT / source, tmp_path / target)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path, check=True)
    with ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        names = set(wheel.namelist())
    assert {"stptester/cli/run.py", "stptester/scenarios/receive/ack.toml", "spwlink/link.py"} <= names


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_compose_accepts_the_file():
    command = ["docker-compose", "-f", ROOT / "docker/compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["services"]
    assert (services["device"]["command"], services["tester"]["command"]) == (DEVICE, TESTER)
    assert "ports" not in services["device"]
    for service in services.values():
        assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()
    assert Path(services["tester"]["volumes"][0]["source"]).read_text() == BENCH
