import tomllib
from pathlib import Path

import pytest

from tests.rmap.rigs import Witness, bench_text, plug_in
from tests.spwlink.far_ends import Recorder

PARTIAL = 'word = 4\ncommands = ["read", "verified-write", "rmw"]\nverify_buffer = 36\nmax_read = 64'


@pytest.fixture
def examined(cli, monkeypatch):
    def run(far_end, believed=""):
        plug_in(monkeypatch, far_end)
        Path("bench.toml").write_text(bench_text(believed))
        return cli("doctor", "--bench", "bench.toml")

    return run


def test_it_finds_what_the_target_takes_and_its_lines_make_the_bench_ready(examined):
    target = Witness(bench_text(PARTIAL))
    finished = examined(target)
    lines = "\n".join(line.strip() for line in finished.out.splitlines() if " = " in line)
    assert (finished.code, tomllib.loads(lines)) == (3, tomllib.loads(PARTIAL))
    assert target.scratch() == target.at_first
    assert examined(Witness(bench_text(PARTIAL)), lines).code == 0


def test_a_stated_limit_that_the_target_lacks_is_told(examined):
    finished = examined(Witness(bench_text()), "verify_buffer = 64")
    assert (finished.code, "differs from the bench file in verify_buffer" in finished.out) == (3, True)


def test_silence_has_its_suspects(examined):
    finished = examined(Recorder())
    assert (finished.code, "draft E" in finished.out) == (3, True)


def test_a_loopback_cable_is_no_target(examined, cli):
    assert "loopback cable" in examined(Recorder(echo=True)).out
    assert "check passed" in cli("doctor", "--loopback", "--bench", "bench.toml").out


def test_a_wrong_key_is_named(examined):
    assert "Check key under [rmap]" in examined(Witness(bench_text("key = 9"))).out


@pytest.mark.parametrize(
    "device", ["ordinary", "word-addressed", "router-port", "link-core", "small-router", "read-only"]
)
def test_a_simulated_target_is_ready(cli, device):
    finished = cli("doctor", "--protocol", "rmap", "--link", f"sim://?device={device}")
    assert finished.code == 0, finished.out
