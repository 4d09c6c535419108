"""Conforming devices on legal benches, at random. `python -m tests.stpiss.legal_benches N` tries N."""

import sys
from collections import Counter
from random import Random

import msgspec

from spwlink import Capability
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.bench.selection import shipped
from stptester.report.sentences import sentence
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.settings import decode_custom, encode_custom
from stptester.station.station import Station
from stptester.stpiss.node.profile import USUAL_PRIORITY
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.build import SETUPS
from stptester.stpiss.simulator.device import SimulatedDevice
from stptester.stpiss.simulator.oddities import ODDITIES
from stptester.stpiss.wire.codec import codec_for

SCENARIOS_PER_DRAW = 2

_CRCS = (
    {"width": 8, "poly": 0x07, "init": 0},
    {},
    {"width": 32, "poly": 0x04C11DB7, "init": 0xFFFFFFFF, "reflect": True},
)
_PARTS = (
    [{"name": "version", "bits": 8, "value": 0x15, "judged": True}],
    ["has_time:8", {"name": "time", "bits": 32, "when": "has_time"}],
    ["hops:8=1", {"name": "path", "size_from": "hops", "unit": 2, "value": 6}],
)
_SHOWN = {"link": (), "console": (Capability.CONSOLE,), "inside": (Capability.CONSOLE, Capability.INSIGHT)}


def bench_from(table):
    return msgspec.convert(table, Bench, dec_hook=decode_custom)


def draw_layout(random):
    start = ["destination:8", "protocol:8", "kind:3"]
    rest = ["source:8", "application:8", *random.choice([[], ["packet_id:8"], *[["packet_id:16"]] * 2])]
    random.shuffle(rest)
    data = [*start, "ack_request:1", "spare:4", *rest]
    sizes = random.choice([[1, 1], [0, 16], [4, 4], [1, 300], [1, 2048]])
    return {
        "byte_order": random.choice(["big", "little"]),
        "message": {
            "fields": data + random.choice([[], ["length:16"]]),
            "payload": sizes,
            "crc": random.choice(_CRCS),
        },
        "command": {"fields": data, "payload": random.choice([[2, 2], [1, 6]]), "crc": random.choice(_CRCS)},
        "ack": {"fields": [*start, "spare:5", *rest], "crc": random.choice(_CRCS)},
    }


def draw_timing(random):
    resend_ns = random.choice([50, 100, 400, 1500, 40_000, 1_000_000]) * 1000
    periods = {
        "resend": [1],
        "ack_within": [0.1, 0.5, 1],
        "console_within": [1, 5, 12.5],
        "lifetime_command": [2.3, 3.5],
        "lifetime_urgent": [3, 5.5],
        "lifetime_general": [4.2, 7.5],
        "tolerance": [0.02, 0.125],
    }
    return {name: f"{round(resend_ns * random.choice(each))}ns" for name, each in periods.items()}


def draw_bench(random, view, driven_by, habits):
    tester, device = random.sample(range(0x20, 0xFD), 2)
    table = {
        "link": {"url": f"sim://?observe={view}"},
        "tester": {"address": tester},
        "device": {
            "address": device,
            "other_applications": random.choice([[], [0, 200]]),
            "driven_by": driven_by,
            "buffer_packets": random.choice([1, 2, 3, 5, 8, 8, 8, 16, 32, 128]),
            "background_applications": [30] * ("telemetry" in habits or random.random() < 0.1),
        },
        "timing": draw_timing(random),
        "layout": draw_layout(random),
    }
    return bench_from(table)


def with_differences(random, bench):
    """The same bench for a unit with table fields, legal differences, and perhaps only telemetry."""
    table = msgspec.to_builtins(bench, enc_hook=encode_custom)
    for name in ("message", "command", "ack"):
        shape = table["layout"][name]
        shape["fields"] = [*shape["fields"], *(each for part in random.sample(_PARTS, 2) for each in part)]
        shape["fields"] += ["retry:8", *random.choice([[], [{"name": "header_crc", "crc": _CRCS[0]}]])]
        shape["crc"] = random.choice([shape["crc"], shape["crc"] | {"over": "payload"}, False])
    message = table["layout"]["message"]
    if message["payload"][1] >= 4:
        words = {"name": "length", "bits": 16, "unit": random.choice([1, 2, 4])}
        message["fields"] = [words if each == "length:16" else each for each in message["fields"]]
    table["layout"]["kinds"] |= {"urgent": [1, 5], "ack": [3, 7]}
    table["device"] |= {
        "buffer_packets": {kind: random.choice([1, 2, 3, 8]) for kind in ("command", "urgent", "general")},
        "priority": random.sample(USUAL_PRIORITY, len(USUAL_PRIORITY)),
        "max_sendings": random.choice([None, 1, 2, 3]),
        "resend_may_change": random.choice([[], ["retry"]]),
    }
    if random.random() < 0.4:
        distinct = message["payload"][1] > 1 and random.random() < 0.7
        table["device"] |= {"driven_by": "telemetry", "distinct_payloads": distinct}
        table["timing"]["telemetry_within"] = f"{20 * bench.timing.resend}ns"
    return bench_from(table)


def draw_link(random, bench):
    """Fast enough to carry all that the buffers hold, or the largest message, within a resend period."""
    most_bytes = max(30 * bench.device.room.total, 2 * bench.layout.message.payload[1])
    rate = max(random.choice([2, 10, 200]), 2 * most_bytes * 10_000 / bench.timing.resend)
    return LoopbackOptions(rate, bench.timing.ack_within // random.choice([20, 2000]))


def results_on(bench, habits, scenarios, view="inside", link=None, seed=1):
    """The device has all of these habits at once."""
    firmware = type("Odd", tuple(ODDITIES[habit] for habit in habits), {})
    addresses = bench.device.address, bench.tester.address
    node = firmware(codec_for(bench.layout), *addresses, bench.timing, bench.device.profile)
    far_end = SimulatedDevice(node, bench, view)
    station = Station(bench, LoopbackLink(far_end, link or LoopbackOptions(), frozenset(_SHOWN[view])))
    with Session(bench, seed, open_station=lambda *_: station) as session:
        return [run_scenario(session, scenario) for scenario in scenarios(session)]


def results_of(seed):
    random = Random(seed)
    view, driven_by = random.choice([*SETUPS[:-1], *SETUPS[:2]])
    habits = random.sample([name for name in ODDITIES if name != "ordinary"], random.choice([1, 2]))
    if len({"fast", "slow", "untidy"}.intersection(habits)) > 1:
        # Each uses up the timers' whole tolerance.
        habits.pop()
    bench = draw_bench(random, view, driven_by, habits)
    if seed % 3 == 2:
        bench = with_differences(Random(-seed), bench)
    assert not list(bench.disagreements())

    def scenarios(session):
        runnable = (each for each in random.sample(shipped(), len(shipped())) if not session.plan(each).skip)
        return [next(runnable) for _ in range(SCENARIOS_PER_DRAW)]

    return results_on(bench, habits, scenarios, view, draw_link(random, bench), seed)


if __name__ == "__main__":
    verdicts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        for result in results_of(seed):
            verdicts[result.verdict.value] += 1
            if result.verdict in ("fail", "error"):
                print(f"draw {seed}: {result.id}: {result.verdict}: {sentence(result.reason)}", flush=True)
    print(dict(verdicts))
    sys.exit(bool(verdicts["fail"] or verdicts["error"]))
