"""The fixed suite, and then `explore`, against one hard defect."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mutants.hard import rmap, stpiss
from spwlink import Capability, FarEnd
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.bench.selection import select
from stptester.judge.results import ScenarioResult, Verdict
from stptester.protocol import suite_named
from stptester.session.campaign import Schedule
from stptester.session.exploration import Exploration
from stptester.session.reproduction import Reproduction
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.settings import Bench, LinkSettings
from stptester.station.station import Station
from stptester.stpiss.simulator.device import SimulatedDevice
from stptester.stpiss.wire.codec import codec_for
from stptester.trace.reader.traces import read_trace

CATALOGUES: dict[str, Any] = {"stp-iss": stpiss.HARD, "rmap": rmap.HARD}
PACKETS = 300_000
_BUDGET_S = 300


class Outcome(NamedTuple):
    #: The first scenario of the suite that fails, if any does.
    scenario: str
    #: After how many packets `explore` failed the device; 0 if it did not.
    packets: int
    #: The steps of the shrunk file; 0 unless that repeats the failure.
    steps: int


def is_held_out(protocol: str, name: str) -> bool:
    """Every third defect. The generator and the suite are never tuned by what these show."""
    return list(CATALOGUES[protocol]).index(name) % 3 == 2


def session_with(protocol: str, name: str, seed: int | None = None) -> Session:
    """On the default bench, seen through link and console only."""
    firmware, build = CATALOGUES[protocol][name].firmware, _BUILDERS[protocol]
    views = frozenset({Capability.CONSOLE} if protocol == "stp-iss" else ())

    def open_station(bench: Bench, _: object) -> Station:
        return Station(bench, LoopbackLink(build(firmware, bench), LoopbackOptions(), views))

    link = LinkSettings("sim://?observe=console" if views else "sim://")
    return Session(suite_named(protocol).settings(link=link), seed, open_station=open_station)


def try_defect(protocol: str, seed: int, name: str) -> Outcome:
    session = session_with(protocol, name)
    failed = (each.id for each in select((), protocol) if run_scenario(session, each).verdict is Verdict.FAIL)
    with TemporaryDirectory() as folder:
        return Outcome(next(failed, ""), *explore(protocol, name, seed, Path(folder)))


def explore(protocol: str, name: str, seed: int, folder: Path) -> tuple[int, int]:
    counter = _PacketCounter()
    with session_with(protocol, name, seed) as session:
        exploration = Exploration(session, Schedule(None, None, fail_fast=True, packets=PACKETS))
        session.make_folder(folder)
        exploration.run(counter, lambda _: None)
    for trace in exploration.failures.values():
        reproduction = Reproduction(read_trace(folder / trace))
        with session_with(protocol, name) as session:
            reproduction.shrink(session, _BUDGET_S, folder / "found.toml")
        return counter.packets, len(reproduction.best.steps) if reproduction.is_confirmed else 0
    return 0, 0


class _PacketCounter:
    packets = 0

    def begin(self, scenario_id: str) -> None:
        pass

    def finish(self, result: ScenarioResult) -> None:
        self.packets += result.packets


def _stpiss_device(firmware: Any, bench: Any) -> FarEnd:
    addresses = bench.device.address, bench.tester.address
    node = firmware(codec_for(bench.layout), *addresses, bench.timing, bench.device.profile)
    return SimulatedDevice(node, bench, "console")


_BUILDERS: dict[str, Callable[[Any, Any], FarEnd]] = {
    "stp-iss": _stpiss_device,
    "rmap": lambda firmware, bench: rmap.TimedTarget(firmware(bench), bench),
}
