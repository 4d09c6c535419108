import tomllib
from pathlib import Path

import pytest

from stptester.rmap.wire.codec import decode_command
from tests.rmap.rigs import Moody, Witness, bench_text, plug_in
from tests.spwlink.far_ends import Recorder

PARTIAL = 'word = 4\ncommands = ["read", "verified-write", "rmw"]\nverify_buffer = 36\nmax_read = 64'


@pytest.fixture
def examined(cli, monkeypatch):
    def run(far_end, believed=""):
        plug_in(monkeypatch, far_end)
        Path("bench.toml").write_text(bench_text(believed, size=256))
        return cli("doctor", "--bench", "bench.toml")

    return run


def proposed_in(finished):
    return "\n".join(line.strip() for line in finished.out.splitlines() if " = " in line)


def test_it_finds_what_the_target_takes_and_its_lines_make_the_bench_ready(examined):
    target = Witness(bench_text(PARTIAL))
    finished = examined(target)
    lines = proposed_in(finished)
    assert (finished.code, tomllib.loads(lines)) == (3, tomllib.loads(PARTIAL))
    assert target.scratch() == target.at_first
    assert examined(Witness(bench_text(PARTIAL)), lines).code == 0


def odd_lengths_refused(command):
    return "refuse" if command.operation == "read" and command.length > 2 and command.length % 4 else 0


def only_words_written(command):
    return "refuse" if command.operation == "write" and (command.length % 4 or command.address % 4) else 0


@pytest.mark.parametrize(
    ("truth", "mood", "line"),
    [
        ("max_verified_write = 4", None, "max_verified_write = 4"),
        ("max_verified_write = 100", None, "max_verified_write = 100"),
        ("verify_buffer = 100", None, "verify_buffer = 100"),
        ("verified_lengths = [4]", None, "verified_lengths = [4]"),
        ("verified_lengths = [8]", None, "verified_lengths = [8]"),
        ("verified_lengths = [1, 2, 4]\nverify_buffer = 4", None, "verified_lengths = [1, 2, 4]"),
        ("rmw_lengths = [2, 8]", None, "rmw_lengths = [2, 8]"),
        ("max_write = 2\nmax_read = 2", None, "max_write = 2"),
        ("word = 4\nmax_read = 4\nmax_write = 4\nmax_verified_write = 4", None, "max_read = 4"),
        ("", odd_lengths_refused, "word = 4"),
        ("", only_words_written, "word = 4"),
    ],
)
def test_a_conforming_target_passes_with_the_lines_that_it_proposes(examined, run, truth, mood, line):
    text = bench_text(truth, size=256)
    target = Moody(text, lambda command: 0 if decode_command(target.packets[-1]).faults else mood(command))
    target = target if mood else Witness(text)
    lines = proposed_in(examined(target))
    assert line in lines.splitlines()
    assert examined(target, lines).code == 0
    finished = run(
        "write",
        "write-verified",
        "read",
        "rmw",
        "unsupported",
        "verify-buffer",
        bench=bench_text(lines, size=256),
    )
    assert finished.code == 0, finished.out
    assert target.scratch() == target.at_first


def test_a_verify_buffer_is_wrong_for_a_target_that_refuses_with_status_10(examined):
    finished = examined(Witness(bench_text("max_verified_write = 4")), "verify_buffer = 4")
    assert (finished.code, proposed_in(finished).count("verify_buffer")) == (3, 0)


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
