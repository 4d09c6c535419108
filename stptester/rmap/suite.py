"""RMAP as the core sees it."""

from collections.abc import Hashable, Iterable
from pathlib import Path

from msgspec.structs import replace

from stptester.bench.checks import invariants
from stptester.bench.toml_file import TomlFile
from stptester.explorer.repertoire import Repertoire
from stptester.protocol import RunContext, Simulator, Suite
from stptester.records import Record, ScenarioHeader, Start
from stptester.rmap.compliance import standard_for
from stptester.rmap.describer import Describer
from stptester.rmap.observer.atoms import VOCABULARY
from stptester.rmap.observer.capture import CAPTURE_CHECKS, CaptureObserver
from stptester.rmap.observer.observer import Observer
from stptester.rmap.product import observe_product, product_tables
from stptester.rmap.rules import RULES
from stptester.rmap.settings import Bench
from stptester.rmap.simulator.build import build_target, for_a_run, served_settings, trials
from stptester.rmap.simulator.defects import DEFECTS
from stptester.rmap.simulator.oddities import ODDITIES
from stptester.rmap.tester.events import Events
from stptester.rmap.tester.planner import NO_SCRATCH, Planner
from stptester.rmap.tester.steps import STEPS
from stptester.rmap.tester.tester import Tester
from stptester.rmap.wire.faults import EXCESSES, FAULTS
from stptester.standard import Observed, ProductTable, Standard
from stptester.station.station import LinkTraits


class Rmap(Suite[Bench]):
    name = "rmap"
    title = "RMAP"
    settings = Bench
    rules = RULES
    about_bases = (
        "A rule whose basis is standard was checked against the text of the clauses that it cites, in"
        " ECSS-E-ST-50-52C unless it names another. An assumed one is this tool's own reading."
    )
    vocabulary = VOCABULARY
    faults = FAULTS | EXCESSES
    steps = STEPS
    folder = Path(__file__).parent
    simulator = Simulator(
        DEFECTS,
        devices={name: firmware.__doc__ or "" for name, firmware in ODDITIES.items()},
        views=("link",),
        build=build_target,
        trials=trials,
        served_settings=served_settings,
        completed=for_a_run,
    )
    invariants = tuple(TomlFile.read(folder / "common_checks.toml").table)

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.describer = Describer(bench)
        self.why_no_probe = "" if bench.rmap.scratch else NO_SCRATCH

    def observer(self, start: Start, slack_ns: int) -> Observer:
        return (CaptureObserver if start.is_capture else Observer)(start, slack_ns)

    def planner(self, traits: LinkTraits) -> Planner:
        return Planner(self.bench, traits)

    def repertoire(self, traits: LinkTraits) -> Repertoire:
        return Events(self.bench, traits).repertoire()

    def tester(self, context: RunContext) -> Tester:
        return Tester(self.bench, context)

    def standard(self) -> Standard:
        return standard_for(self.bench.rmap.commands)

    def observe_product(self, records: Iterable[Record]) -> Iterable[tuple[Hashable, int]]:
        return observe_product(records, self.bench)

    def product_tables(self, observed: Observed) -> tuple[ProductTable, ...]:
        return product_tables(observed, self.bench)

    def capture_header(self) -> ScenarioHeader:
        """No rule needs a stimulus of ours, so a capture gets the checks of a live run."""
        checks = tuple(replace(check, invariant=False) for check in invariants(self.name))
        shall = "Follow every rule that applies to the recorded traffic."
        return ScenarioHeader("", "reply-format", device_shall=shall, checks=checks + CAPTURE_CHECKS)
