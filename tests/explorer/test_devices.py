"""A small sample of what docs/internals/simulator.md measures. As a module: PROTOCOL PACKETS SEED."""

import sys
from collections import Counter
from itertools import count
from math import ceil

import pytest

from mutants.hard.trial import explore
from stptester.bench.simulation import simulator_of
from stptester.judge.scenario import judge
from stptester.report.sentences import sentence
from stptester.session.exploration import drawn_scenario
from stptester.session.session import Session


def benches(protocol):
    simulator = simulator_of(protocol)
    return [
        pytest.param(bench, id=f"{protocol} {device}, {name}")
        for device in simulator.devices
        for name, bench in simulator.trials(device, None).items()
    ]


def rounds(bench, seed):
    """Each round's packets, and why it did not pass."""
    with Session(bench, seed) as session:
        scenario = drawn_scenario(session.suite.name)
        for number in count(1):
            trace = session.play(scenario.header, session.plan(scenario, round_number=number))
            result = judge(trace)
            packets = sum(each.bytes is not None and each.dir != "inside" for each in trace.records())
            yield packets, "" if result.verdict == "pass" else f"{result.verdict}: {sentence(result.reason)}"


@pytest.mark.parametrize("bench", benches("stp-iss")[::9] + benches("rmap")[::5])
def test_a_conforming_device_passes(bench):
    assert next(rounds(bench, 1))[1] == ""


@pytest.mark.parametrize(
    ("protocol", "name"), [("stp-iss", "ack-just-before-resend"), ("rmap", "posted-write")]
)
def test_a_hard_defect_is_found_and_shrunk(protocol, name, tmp_path):
    assert 0 < explore(protocol, name, 1, tmp_path)[1] <= 3


def main(protocol, packets, seed):
    """Shares the packets out among all conforming devices and set-ups."""
    all_benches, totals = benches(protocol), Counter()
    for at, bench in enumerate(all_benches):
        played, left = rounds(bench.values[0], seed * 1000 + at), ceil(packets / len(all_benches))
        while left > 0:
            passed, trouble = next(played)
            left -= passed
            totals.update({"packets": passed, trouble.partition(":")[0] or "pass": 1})
            if trouble:
                print(f"{bench.id}, seed {seed * 1000 + at}: {trouble}", flush=True)
    print(dict(totals))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
