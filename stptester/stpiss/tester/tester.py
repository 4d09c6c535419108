"""The STP-ISS tester of one run."""

from stptester import protocol
from stptester.protocol import RunContext
from stptester.station.station import Station
from stptester.station.traffic import Recording
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.carryover import Carryover
from stptester.stpiss.tester.conductor import Conductor
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.tester.steps import Size
from stptester.stpiss.tester.stimuli import Stimuli
from stptester.stpiss.wire.packet import Kind

_LOOPBACK_SIZES: tuple[Size, ...] = ("smallest", "odd", 64, 500, 1024, "nearly-largest", "largest")


class Tester(protocol.Tester):
    def __init__(self, bench: Bench, context: RunContext) -> None:
        self._context = context
        self._carryover = Carryover(Stimuli(bench, context.random, context.traits))

    def conductor(self, station: Station, recording: Recording) -> Conductor:
        return Conductor(
            LowerTester(station, self._carryover, recording, self._context.stop), self._context.prompt
        )

    def harmless_packets(self, *, every_size: bool) -> list[bytes]:
        """Correct non-guaranteed messages, which every run may send."""
        stimuli = self._carryover.stimuli
        sizes = [
            stimuli.size_of(Kind.GENERAL, size) for size in (_LOOPBACK_SIZES if every_size else ("usual",))
        ]
        return [
            stimuli.codec.encode(stimuli.packet(Kind.GENERAL, False, size))
            for size in sizes
            if size is not None
        ]
