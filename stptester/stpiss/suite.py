"""STP-ISS as the core sees it."""

from pathlib import Path

from msgspec.structs import replace

from stptester.bench.checks import common_checks
from stptester.explorer.repertoire import Repertoire
from stptester.protocol import RunContext, Simulator, Suite
from stptester.records import ScenarioHeader, Start
from stptester.station.station import LinkTraits
from stptester.stpiss.describer import Describer
from stptester.stpiss.observer.atoms import VOCABULARY
from stptester.stpiss.observer.capture import CaptureObserver
from stptester.stpiss.observer.observer import Observer
from stptester.stpiss.observer.run.observer import RunObserver
from stptester.stpiss.rules import CAPTURE_CHECKS, INVARIANTS, RULES
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.build import build_device, trials
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.oddities import ODDITIES
from stptester.stpiss.simulator.served import StallReporter
from stptester.stpiss.tester.events import Events
from stptester.stpiss.tester.planner import Planner
from stptester.stpiss.tester.steps import STEPS
from stptester.stpiss.tester.tester import Tester
from stptester.stpiss.wire.faults import FAULTS, FOREIGN_FAULTS

_FAULTS = {
    name: f"{'foreign' if name in FOREIGN_FAULTS else 'faulty'}: {text}" for name, text in FAULTS.items()
}


class StpIss(Suite[Bench]):
    name = "stp-iss"
    title = "STP-ISS-13"
    settings = Bench
    rules = RULES
    about_bases = (
        "A published rule is stated in the open literature on STP-ISS-13. An assumed rule is this tool's own"
        " reading: compare it with your specification before you hold its failure against the device."
    )
    vocabulary = VOCABULARY
    faults = _FAULTS
    steps = STEPS
    folder = Path(__file__).parent
    simulator = Simulator(
        DEFECTS,
        devices={name: firmware.__doc__ or "" for name, firmware in ODDITIES.items()},
        views=("link", "console", "inside"),
        build=build_device,
        trials=trials,
        served=StallReporter,
        served_settings=lambda *_: {"device": {"allow": ["commands", "codes", "foreign", "withhold-acks"]}},
    )
    invariants = INVARIANTS

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.describer = Describer(bench)

    def observer(self, start: Start, slack_ns: int) -> Observer:
        return (CaptureObserver if start.is_capture else RunObserver)(start, slack_ns)

    def planner(self, traits: LinkTraits) -> Planner:
        return Planner(self.bench, traits)

    def repertoire(self, traits: LinkTraits) -> Repertoire:
        return Events(self.bench, traits).repertoire()

    def tester(self, context: RunContext) -> Tester:
        return Tester(self.bench, context)

    def capture_header(self) -> ScenarioHeader:
        checks = tuple(replace(common_checks(self.name)[name], optional=True) for name in CAPTURE_CHECKS)
        shall = "Acknowledge each correct guaranteed packet and nothing else, and send its own by the rules."
        return ScenarioHeader("", device_shall=shall, checks=checks)
