"""The SpaceWire link as the core sees it."""

from collections.abc import Iterable
from pathlib import Path

from stptester import protocol
from stptester.bench.clauses import read_standard
from stptester.errors import InputError
from stptester.protocol import Conductor, Lane, RunContext, Suite
from stptester.records import Record, ScenarioHeader, Start
from stptester.spacewire.describer import Describer, lanes_of
from stptester.spacewire.observer.atoms import VOCABULARY
from stptester.spacewire.observer.observer import PinObserver
from stptester.spacewire.observer.packets import PacketObserver
from stptester.spacewire.rules import RULES
from stptester.spacewire.settings import Bench
from stptester.spacewire.simulator import SIMULATOR
from stptester.spacewire.tester.adapter import AdapterConductor, packet_for
from stptester.spacewire.tester.conductor import PinConductor
from stptester.spacewire.tester.peer import Peer
from stptester.spacewire.tester.planner import Planner
from stptester.spacewire.tester.steps import STEPS
from stptester.standard import Standard
from stptester.station.station import LinkTraits, Station
from stptester.station.traffic import Observer, Recording


class Tester(protocol.Tester):
    def __init__(self, bench: Bench, context: RunContext) -> None:
        self._bench, self._context = bench, context

    def conductor(self, station: Station, recording: Recording) -> Conductor:
        if self._bench.is_at_the_pins:
            peer, header = Peer(self._bench, station, recording, self._context.stop), recording.start.scenario
            return PinConductor(self._bench, peer, header.checks if header else ())
        return AdapterConductor(self._bench, self._context, station, recording)

    def harmless_packets(self, *, every_size: bool) -> list[bytes]:
        sizes = (4, 100, 2000) if every_size else (4,)
        return [packet_for(self._bench, self._context.random.randbytes(size)) for size in sizes]


class SpaceWire(Suite[Bench]):
    name = "spacewire"
    title = "SpaceWire link"
    settings = Bench
    rules = RULES
    about_bases = (
        "A rule whose basis is standard was checked against the text of both issues of ECSS-E-ST-50-12C, and"
        " cites Rev.1 of 2019. An assumed one is this tool's own reading."
    )
    vocabulary = VOCABULARY
    steps = STEPS
    folder = Path(__file__).parent
    simulator = SIMULATOR
    invariants = (
        *("rests-low", "one-pin-at-a-time", "falls-in-time", "null-first", "starts-at-10", "well-encoded"),
        *("keeps-silent", "only-nulls", "first-connection", "stays-up", "asks-for-56", "keeps-to-credit"),
        *("time-codes-in-run", "comes-back", "still-alive"),
    )
    judges_silence = True

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.describer = Describer()

    def observer(self, start: Start, slack_ns: int) -> Observer:
        return PinObserver(self.bench) if self.bench.is_at_the_pins else PacketObserver()

    def planner(self, traits: LinkTraits) -> Planner:
        return Planner(self.bench, traits)

    def tester(self, context: RunContext) -> Tester:
        return Tester(self.bench, context)

    def standard(self) -> Standard:
        return read_standard(self.name, f"clauses_{self.bench.spacewire.issue}.toml")

    def lanes(self, records: Iterable[Record]) -> tuple[Lane, ...]:
        return lanes_of(records)

    def capture_header(self) -> ScenarioHeader:
        raise InputError("a capture holds packets, and cannot show the link's rules; name rmap or stp-iss")
