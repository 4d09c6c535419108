"""`read`, `write` and `send`: exactly one packet."""

import json
from pathlib import Path

import pytest

from stptester.bench.bench_file import load_bench
from stptester.bench.simulation import build_device
from tests.rmap.rigs import SIZE, START, URL, Moody, bench_text, plug_in

NO_SCRATCH = f'protocol = "rmap"\n[link]\nurl = "{URL}"\n'


@pytest.fixture
def target(monkeypatch, cli):
    Path("bare.toml").write_text(NO_SCRATCH)
    Path("bench.toml").write_text(bench_text())
    return plug_in(monkeypatch, Moody(bench_text()))


def test_a_read_is_one_command_and_needs_no_scratch(cli, target):
    done = cli("read", hex(START), 20, "--bench", "bare.toml")
    assert (done.code, len(target.packets)) == (0, 1)
    assert f"0x40001000  {target.at_first[:16].hex(' ')}" in done.out
    assert f"0x40001010  {target.at_first[16:20].hex(' ')}" in done.out
    assert "The answer took" in done.out
    assert not Path("logs").exists()


def test_a_write_stays_and_a_script_can_read_it(cli, target):
    assert cli("write", hex(START), "12 34", "--bench", "bench.toml").code == 0
    assert (len(target.packets), target.scratch()[:2]) == (1, b"\x12\x34")
    result = json.loads(cli("read", hex(START), 2, "--bench", "bench.toml", "--json").out)
    assert (result["data"], result["status"], result["problem"]) == ("1234", 0, "")
    assert result["took_ns"] > 0


@pytest.mark.parametrize(("bench", "address"), [("bare.toml", START), ("bench.toml", START + SIZE - 1)])
def test_a_write_outside_what_the_bench_names_needs_force(cli, target, bench, address):
    refused = cli("write", hex(address), "1234", "--bench", bench)
    assert (refused.code, target.packets) == (2, [])
    assert "--force" in refused.err
    cli("write", hex(address), "1234", "--bench", bench, "--force")
    assert len(target.packets) == 1


@pytest.mark.parametrize(
    ("mood", "status", "said"), [("refuse", 10, "status 10"), ("lose", None, "no reply")]
)
def test_a_refusal_or_silence_exits_1_after_one_packet(cli, target, mood, status, said):
    target.mood = lambda _: mood
    done = cli("read", hex(START), 4, "--bench", "bench.toml", "--json")
    result = json.loads(done.out)
    assert (done.code, len(target.packets), result["status"], result["data"]) == (1, 1, status, None)
    assert said in result["problem"]


def test_the_simulated_target_refuses_memory_that_it_lacks(cli):
    assert cli("read", "0x10", 4).code == 1


@pytest.mark.parametrize(
    "words",
    [
        ("read", "A0000000", 4),
        ("read", "00000010", 4),
        ("read", hex(1 << 40), 4),
        ("read", 0, 1 << 24),
        ("write", 0, "123", "--force"),
        ("send", "general", "01", "--fault", "crc-lst"),
        ("send", "general", "zz"),
    ],
)
def test_bad_arguments_are_bad_usage(cli, words):
    assert cli(*words).code == 2


@pytest.mark.parametrize(
    ("options", "code"), [((), 0), (("--fault", "crc-last"), 1), (("--no-guaranteed",), 0)]
)
@pytest.mark.parametrize("driven_by", ["nothing", "echo"])
def test_send_is_one_packet_even_if_the_device_sends_back(cli, monkeypatch, options, code, driven_by):
    Path("bench.toml").write_text(f'link.url = "{URL}"\ndevice.driven_by = "{driven_by}"')
    device, got = build_device(load_bench(Path("bench.toml")), "ordinary", None, "link"), []
    receive = device.receive
    monkeypatch.setattr(device, "receive", lambda item, now_ns: (got.append(item), receive(item, now_ns)))
    plug_in(monkeypatch, device)
    done = cli("send", "general", "010203", *options, "--bench", "bench.toml")
    assert (done.code, len(got)) == (code, 1)
    assert b"\x01\x02\x03" in got[0].data
    assert ("device -> tester  ack" in done.out) == (not options)


def test_send_obeys_allow(cli, monkeypatch):
    done = cli("send", "command", "0102", "--link", URL)
    assert done.code == 2
    assert "commands" in done.err
