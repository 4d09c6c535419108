"""The RMAP tester of one run."""

from collections import deque
from collections.abc import Callable
from itertools import count
from threading import Event

from msgspec.structs import replace

from stptester.errors import BenchError
from stptester.protocol import Recording, RunContext
from stptester.records import FORMAT, Start
from stptester.rmap.settings import Bench
from stptester.rmap.tester.backup import Backup
from stptester.rmap.tester.commands import Commands
from stptester.rmap.tester.conductor import Carryover, Conductor, try_restart
from stptester.rmap.tester.guard import Guard
from stptester.rmap.tester.initiator import Initiator
from stptester.rmap.tester.planner import scratch_of
from stptester.rmap.wire.codec import encode_command
from stptester.rmap.wire.packet import ECHOED_BITS, Operation
from stptester.station.station import Station

_LOOPBACK_SIZES = (0, 1, 47, 500, 1024, 2048)


class Tester:
    def __init__(self, bench: Bench, context: RunContext) -> None:
        self._bench = bench
        self._context = context
        self._commands = Commands(bench, scratch_of(bench))
        self._guard = Guard(bench, self._commands.area, context.abilities.simulated)
        self._ids = (each & 0xFFFF for each in count(context.random.getrandbits(16)))
        self._carryover = Carryover(
            Backup(context.folder, context.random, context.disposable), context.random
        )
        context.at_end(self._put_scratch_back)

    def conductor(self, station: Station, recording: Recording) -> Conductor:
        initiator = Initiator(station, recording, self._context.stop, self._commands, self._guard, self._ids)
        scenario = recording.start.scenario
        return Conductor(initiator, self._carryover, scenario.id if scenario else "")

    def harmless_packets(self, *, every_size: bool) -> list[bytes]:
        """A read of scratch. The longer ones follow a proven loop, and are marked as replies besides."""
        commands = self._commands
        if not every_size:
            read = commands.sample(Operation.READ, commands.declared.alignment)
            return [encode_command(replace(read, transaction=next(self._ids)))]
        sizes = [size for size in _LOOPBACK_SIZES if size <= commands.area.bytes]
        writes = [commands.at(Operation.WRITE, 0, self._context.random.randbytes(size)) for size in sizes]
        return [encode_command(replace(each, instruction=each.instruction & ECHOED_BITS)) for each in writes]

    def _put_scratch_back(self, connect: Callable[[], Station]) -> str:
        """It goes on after Ctrl-C, and leaves no trace, since the disk may be what failed."""
        backup, why = self._carryover.backup, "the target does not answer, or does not store what it is sent"
        if not backup.pending:
            return ""
        try:
            station = connect()
            start = Start(
                FORMAT, bench=self._bench, byte_ns=station.link.byte_ns, latency_ns=station.link.latency_ns
            )
            unrecorded = Recording(start, lambda _: None, deque())
            initiator = Initiator(station, unrecorded, Event(), self._commands, self._guard, self._ids)
            initiator.wait(self._bench.timing.reply_within)
            if backup.restore(initiator) or (try_restart(initiator) and backup.restore(initiator)):
                return ""
        except BenchError as error:
            why = str(error)
        return f"Scratch could not be put back: {why}. {backup.whereabouts()}"
