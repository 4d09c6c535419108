"""Buffers that take longer to fill than the device's usual timers run."""

import pytest

from stptester.bench.selection import select
from stptester.session.session import Session
from stptester.stpiss.node.profile import MAX_BUFFER_PACKETS
from tests.stpiss.legal_benches import bench_from
from tests.stpiss.units import outcome_of


def bench(packets):
    return f"[device]\nbuffer_packets = {packets}"


def test_every_scenario_can_be_planned_for_the_largest_buffers():
    with Session(bench_from({"device": {"buffer_packets": MAX_BUFFER_PACKETS}})) as session:
        assert all(session.plan(scenario).steps for scenario in select([]))


@pytest.mark.parametrize(
    ("scenario", "packets"), [("buffers/full-waiting/general", 41), ("control/queued/flush", 120)]
)
def test_resends_do_not_pile_up_while_the_buffers_fill(scenario, packets):
    sendings = []

    class Counting:
        def resend_period_ns(self, entry):
            sendings.append(entry.tag)
            return super().resend_period_ns(entry)

    assert outcome_of(bench(40), scenario, device="slow", habit=Counting).passes
    assert len(set(sendings)) == packets
    assert len(sendings) <= 5 * packets


def test_a_buffer_is_full_before_its_packets_expire():
    assert (
        "discard"
        in outcome_of(bench(40), "after/full", device="slow", defect="acks-faulty-after-full").failed
    )


def test_the_acks_of_a_long_burst_are_all_recognised():
    assert outcome_of(bench(1400), "recover/burst/guaranteed", view="link").passes
