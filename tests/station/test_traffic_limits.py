"""Traffic that is not judged counts towards no limit, and the trace keeps only so much of it."""

from pathlib import Path

import pytest

from spwlink import Packet
from stptester.bench.bench_file import load_bench
from stptester.bench.simulation import build_device
from stptester.records import Record
from stptester.station import traffic_limits
from stptester.text import MILLISECOND
from tests.bench.rigs import RIG, plug_in

CCSDS = Packet(bytes([0x20, 2]) + bytes(51_248))
CASES = {
    "stp-iss": ("", '{ send = "general" }', "acked"),
    "rmap": ("rmap.scratch = { start = 0xA0000000, bytes = 256 }", '{ command = "read" }', "well-formed"),
}


class Streams:
    """Sends 41 Mbit/s of another protocol beside its own."""

    def __init__(self, protocol):
        self._device = build_device(load_bench(None, None, protocol), "ordinary", None, "link")
        self.receive, self._due_ns = self._device.receive, 0

    def poll(self, now_ns):
        output = self._device.poll(now_ns)
        if now_ns >= self._due_ns:
            self._due_ns = now_ns + 10 * MILLISECOND
            output.append(CCSDS)
        return output

    def next_deadline_ns(self):
        return min(self._due_ns, self._device.next_deadline_ns() or self._due_ns)


def run_beside_a_stream(run, monkeypatch, protocol, settings=""):
    bench, step, check = CASES[protocol]
    plug_in(monkeypatch, Streams(protocol))
    Path("long.toml").write_text(
        f'title = "t"\nprotocol = "{protocol}"\nsteps = [{step}, {{ wait = "15s" }}, {step}]\n'
        f'check = [{{ like = "{check}" }}]\n'
    )
    return run("long.toml", "--link", RIG, bench=f'protocol = "{protocol}"\n{bench}\n{settings}')


@pytest.mark.parametrize("protocol", CASES)
def test_a_stream_of_other_traffic_during_a_long_wait_passes_and_replays(run, cli, monkeypatch, protocol):
    done = run_beside_a_stream(run, monkeypatch, protocol)
    assert (done.code, "left out of the trace" in done.out) == (0, True)
    (trace,) = done.folder.glob("*.jsonl")
    assert trace.stat().st_size < 3 * traffic_limits.KEPT_BYTES
    assert cli("replay", done.folder).code == 0
    assert cli("replay", done.folder, "--bench", "bench.toml").code == 0


def test_traffic_that_is_judged_still_has_its_limit(run, monkeypatch):
    monkeypatch.setattr(traffic_limits, "MAX_ARRIVALS", 50)
    done = run_beside_a_stream(run, monkeypatch, "stp-iss", "device.other_traffic = false")
    assert done.code != 0
    assert "too much in one scenario" in done.out


def test_the_answers_to_the_testers_own_packets_reach_no_limit(run, monkeypatch):
    monkeypatch.setattr(traffic_limits, "MAX_ARRIVALS", 10)
    monkeypatch.setattr(traffic_limits, "MAX_ARRIVED_BYTES", 2000)
    Path("many.toml").write_text(
        'steps = [{ send = "general", count = 50, size = "largest" }]\ncheck = [{ like = "acked" }]'
    )
    assert run("many.toml", "--link", "sim://?observe=console").code == 0


def test_the_testers_acks_do_not_raise_the_limit(monkeypatch):
    monkeypatch.setattr(traffic_limits, "MAX_ARRIVALS", 10)
    limits = traffic_limits.TrafficLimits(lambda _: None, lambda _: False)
    for packet in range(1, 12):
        assert not limits.exceeded
        limits.write(Record("state", 0, packet, dir="in", bytes="00"))
        limits.write(Record("state", 0, packet, dir="out", bytes="00"))
    assert limits.exceeded
