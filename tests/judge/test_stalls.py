"""The bench's own delays never convict the device, and never acquit a bad one."""

from random import Random

import pytest

from stptester.bench.bench_file import load_bench
from stptester.bench.selection import select, shipped
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.text import MILLISECOND
from tests.judge.freezing import FreezingStation


def run_frozen(scenario, url, at_ms, for_ms, whole_host):
    def open_station(bench, _):
        return FreezingStation(bench, int(at_ms * MILLISECOND), for_ms * MILLISECOND, whole_host)

    with Session(load_bench(None, url), 1, open_station=open_station) as session:
        return run_scenario(session, scenario)


@pytest.mark.parametrize("whole_host", [False, True])
@pytest.mark.parametrize("for_ms", [12, 45, 300])
def test_a_freeze_at_any_moment_leaves_a_good_device_passing(for_ms, whole_host):
    random = Random(for_ms)
    for scenario in shipped():
        # The greeting takes the first 90 ms, and most steps follow within a few more.
        at_ms = 90 + random.choice([2, 10, 100, 400]) * random.random()
        result = run_frozen(scenario, "sim://?observe=console", at_ms, for_ms, whole_host)
        assert result.verdict in ("pass", "skipped"), (scenario.id, at_ms, result.reason)


def test_a_failure_that_a_stall_explains_is_tried_again_and_both_tries_are_kept():
    (scenario,) = select(["send/resend/general"])
    result = run_frozen(scenario, "sim://", 125, 30, whole_host=False)
    assert (result.verdict, len(result.earlier_tries)) == ("pass", 1)


def test_a_short_stall_does_not_excuse_a_timer_that_is_far_off():
    (scenario,) = select(["send/resend/general"])
    result = run_frozen(scenario, "sim://?defect=slow-resend", 150, 3, whole_host=False)
    assert (result.verdict, result.earlier_tries) == ("fail", ())


def test_a_long_freeze_cannot_hide_a_defect():
    (scenario,) = select(["send/lifetime/command"])
    result = run_frozen(scenario, "sim://?defect=long-lifetime-command", 100, 300, whole_host=True)
    assert (result.verdict, len(result.earlier_tries)) == ("fail", 1)


@pytest.mark.parametrize("options", ["rate=0.23", "rate=2&latency=2ms", "rate=0.23&device=late-console"])
def test_a_slow_link_fails_nothing(options):
    with Session(load_bench(None, f"sim://?{options}"), 1) as session:
        results = [run_scenario(session, scenario) for scenario in shipped()]
    assert [(each.id, each.reason) for each in results if each.verdict in ("fail", "error")] == []


@pytest.mark.parametrize("options", ["loss=0.03", "corrupt=0.03", "disconnect=0.02"])
def test_a_lossy_link_fails_nothing(options):
    with Session(load_bench(None, f"sim://?{options}"), 1) as session:
        results = [
            run_scenario(session, scenario) for scenario in select(["receive", "send/stop", "send/resend"])
        ]
    assert {each.verdict for each in results} == {"pass", "inconclusive"}
