"""A unit that one bench file describes, run against another, with no report written."""

import tomllib

from spwlink import Capability
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.bench.selection import select
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.station.station import Station
from stptester.stpiss.simulator.build import build_firmware
from stptester.stpiss.simulator.device import SimulatedDevice
from tests.stpiss.legal_benches import bench_from


class Outcome(list):
    """The scenarios' results."""

    def rules(self, *verdicts):
        return {check.rule for result in self for check in result.checks if check.verdict in verdicts}

    @property
    def failed(self):
        return self.rules("fail")

    @property
    def passes(self):
        return {result.verdict for result in self} - {"skipped"} == {"pass"}


def outcome_of(stated, *selectors, truth=None, device="ordinary", defect=None, view="console", habit=None):
    """The unit is what `truth` says, if that is given. `habit` is a mixin for its firmware."""
    link = {"link": {"url": f"sim://?observe={view}"}}
    bench, unit = (
        bench_from(tomllib.loads(text) | link) for text in (stated, stated if truth is None else truth)
    )
    firmware = build_firmware(unit, device, defect)
    if habit:
        firmware.__class__ = type("Unit", (habit, type(firmware)), {})
    shown = frozenset({Capability.CONSOLE} if view == "console" else ())
    station = Station(bench, LoopbackLink(SimulatedDevice(firmware, unit, view), LoopbackOptions(), shown))
    with Session(bench, 1, open_station=lambda *_: station) as session:
        return Outcome(run_scenario(session, scenario) for scenario in select(selectors))
