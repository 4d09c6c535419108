"""Conforming devices on legal benches never fail."""

import pytest

from stptester.bench.selection import select
from stptester.report.sentences import sentence
from tests.bench.rigs import RIG, Tapped, plug_in, write_bench
from tests.stpiss.legal_benches import bench_from, results_of, results_on

SHORT_TIMERS = {
    "resend": "50us",
    "ack_within": "25us",
    "console_within": "600us",
    "lifetime_command": "175us",
    "lifetime_urgent": "275us",
    "lifetime_general": "375us",
    "tolerance": "6us",
}
NO_ID = ["destination:8", "protocol:8", "source:8", "kind:3", "ack_request:1", "reserved:4", "application:8"]


def complaints(results):
    assert any(each.verdict == "pass" for each in results)
    return [(each.id, sentence(each.reason)) for each in results if each.verdict in ("fail", "error")]


@pytest.mark.parametrize("seed", [*range(55), 378, 460, 759, 793, 901, 1067, 1165, 1182])
def test_a_drawn_bench(seed):
    assert [
        (each.id, sentence(each.reason)) for each in results_of(seed) if each.verdict in ("fail", "error")
    ] == []


@pytest.mark.parametrize(
    ("table", "habits", "selectors"),
    [
        ({"timing": SHORT_TIMERS}, ["ordinary"], []),
        ({"layout": {"message": {"payload": [1, 1]}}}, ["ordinary"], []),
        ({"layout": {shape: {"fields": NO_ID} for shape in ("message", "command", "ack")}}, ["ordinary"], []),
        (
            {"device": {"buffer_packets": 128}},
            ["plodding"],
            ["receive/ack-together", "buffers/full-*/urgent"],
        ),
        ({}, ["slow", "late-console"], []),
    ],
    ids=["short-timers", "colliding-payloads", "no-packet-id", "long-backlog", "slow-and-late"],
)
def test_an_awkward_bench(table, habits, selectors):
    assert complaints(results_on(bench_from(table), habits, lambda _: select(selectors))) == []


def test_a_timer_under_a_millisecond_is_restored_exactly(run, monkeypatch):
    bench = '[timing]\nresend = "400us"\ntolerance = "50us"\nack_within = "200us"'
    device = plug_in(monkeypatch, Tapped(bench))
    assert run("send/resend-long", bench=bench).code == 0
    lines = [item.data for item in device.items if getattr(item, "data", b"").startswith(b"set")]
    assert lines[0] == b"set_us resend 550\n"
    assert lines[-2:] == [b"set lifetime_urgent 220\n", b"set_us resend 400\n"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('resend = "1s"', "before the first resend"),
        ('lifetime_urgent = "2ms"', "must be longer than `tolerance`"),
    ],
)
def test_timings_that_contradict_each_other_are_refused(run, line, reason):
    done = run(bench=f"[timing]\n{line}")
    assert (done.code, reason in done.err) == (2, True)


def test_other_protocols_are_counted_and_judged_only_if_the_bench_says_so(run):
    arguments = "receive/ack/urgent", "--link", "sim://?device=multiprotocol"
    done = run(*arguments)
    assert done.code == 0
    assert done.report["scenarios"][0]["notes"] == [
        "not judged: a packet of another protocol (2)",
        "not judged: an empty packet (1)",
    ]
    assert run(*arguments, bench="device.other_traffic = false").code == 1


def test_doctor_names_the_other_protocols(cli, monkeypatch):
    plug_in(monkeypatch, Tapped(device="multiprotocol"))
    done = cli("doctor", "--bench", write_bench(""), "--link", RIG)
    assert done.code == 0
    assert all(name in done.out for name in ("RMAP", "CCSDS", "empty"))


@pytest.mark.parametrize(("driven_by", "verdict"), [("console", "error"), ("nothing", "inconclusive")])
def test_a_console_that_falls_silent_convicts_nobody(run, monkeypatch, driven_by, verdict):
    class FallsSilent(Tapped):
        def _print(self, line, now_ns):
            if len(self.items) < 5:
                super()._print(line, now_ns)

    plug_in(monkeypatch, FallsSilent())
    done = run("receive/deliver/urgent", bench=f'device.driven_by = "{driven_by}"')
    assert done.report["scenarios"][0]["verdict"] == verdict
    assert "fail" not in done.rules.values()
