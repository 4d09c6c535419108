"""`make selftest` runs all of it; these keep the command and the catalogue honest."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from stptester import workers
from stptester.report.sentences import sentence
from stptester.session import selftest
from stptester.session.selftest import Trial
from stptester.stpiss.rules import RULES
from stptester.stpiss.simulator.build import LAYOUTS, trials
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.oddities import ODDITIES


def test_the_catalogue_covers_every_rule_and_half_of_it_is_subtle():
    assert {defect.breaks[0] for defect in DEFECTS.values()} == set(RULES)
    assert 2 * sum(defect.subtle for defect in DEFECTS.values()) >= len(DEFECTS) >= 45


def test_selftest_prints_defects_against_rules(cli):
    done = cli("selftest", "no-ack", "ignores-eep", "--jobs", 1)
    assert done.code == 0
    assert "Caught 2 of 2 defects" in done.out


def test_selftest_fails_if_a_defect_gets_past_the_suite(cli, monkeypatch):
    monkeypatch.setattr(workers, "ProcessPoolExecutor", lambda *_, **__: ThreadPoolExecutor())
    monkeypatch.setattr(selftest, "select", lambda *_, select=selftest.select: select(["receive/ack"]))
    done = cli("selftest", "slow-resend")
    assert (done.code, "MISSED  slow-resend" in done.out) == (1, True)


@pytest.mark.parametrize("breaks", [("discard",), ("discard", "deliver-faulty", "codes")])
def test_selftest_fails_unless_a_defect_fails_exactly_its_rules(cli, monkeypatch, breaks):
    monkeypatch.setattr(workers, "ProcessPoolExecutor", lambda *_, **__: ThreadPoolExecutor())
    monkeypatch.setattr(selftest, "select", lambda *_, select=selftest.select: select(["after/fault"]))
    monkeypatch.setitem(
        DEFECTS, "no-crc-check-urgent", replace(DEFECTS["no-crc-check-urgent"], breaks=breaks)
    )
    done = cli("selftest", "no-crc-check-urgent")
    assert (done.code, "INEXACT no-crc-check-urgent" in done.out) == (1, True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("device", ODDITIES)
def test_random_traffic_fails_no_conforming_device(device, layout):
    bench = trials(device, None)[f"{layout} layout, console, driven by default"]
    results = [result for seed in range(4) for result in Trial("", bench, seed, ("soak",)).results()]
    assert [(each.verdict, sentence(each.reason)) for each in results] == [("pass", "")] * 4
