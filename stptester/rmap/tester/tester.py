"""The RMAP tester of one run."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from stptester import protocol
from stptester.errors import BenchError
from stptester.protocol import RunContext
from stptester.records import FORMAT, Start
from stptester.rmap.settings import Bench, Region
from stptester.rmap.tester.backup import Backup
from stptester.rmap.tester.commands import Commands, scratch_of
from stptester.rmap.tester.conductor import Carryover, Conductor, try_restart
from stptester.rmap.tester.guard import Guard
from stptester.rmap.tester.initiator import Initiator
from stptester.rmap.tester.restorer import Restorer
from stptester.rmap.tester.saved import SavedCopy, has_copy, remove_copy
from stptester.rmap.wire.codec import encode_command
from stptester.rmap.wire.packet import ECHOED_BITS, Operation
from stptester.station.station import Station
from stptester.station.traffic import Recording
from stptester.text import command_line
from stptester.trace.recorder import Recorder

_LOOPBACK_SIZES = (0, 1, 47, 500, 1024, 2048)


class Tester(protocol.Tester):
    def __init__(self, bench: Bench, context: RunContext) -> None:
        self._bench = bench
        self._context = context
        self._commands = Commands(bench, scratch_of(bench))
        self._guard = Guard(bench, self._commands.area, context.traits)
        self._ids = (each & 0xFFFF for each in count(context.random.getrandbits(16)))
        self._carryover = Carryover(Backup(bench, context), context.random)

    def conductor(self, station: Station, recording: Recording) -> Conductor:
        initiator = Initiator(station, recording, self._context.stop, self._commands, self._guard, self._ids)
        header = recording.start.scenario
        return Conductor(initiator, self._carryover, scripted=bool(header and header.scripted))

    def harmless_packets(self, *, every_size: bool) -> list[bytes]:
        """A read of scratch. The longer ones follow a proven loop, and are marked as replies besides."""
        commands = self._commands
        if not every_size:
            read = commands.sample(Operation.READ, commands.declared.alignment)
            return [encode_command(replace(read, transaction=next(self._ids)))]
        sizes = [size for size in _LOOPBACK_SIZES if size <= commands.area.bytes]
        writes = [commands.at(Operation.WRITE, 0, self._context.random.randbytes(size)) for size in sizes]
        return [encode_command(replace(each, instruction=each.instruction & ECHOED_BITS)) for each in writes]

    def resume(self, folder: Path) -> None:
        if has_copy(folder):
            backup = self._carryover.backup
            backup.copy, backup.folder = SavedCopy.load(folder, self._commands), folder

    def put_back(self, connect: Callable[[], Station], saved_in: Path | None = None) -> None:
        backup = self._carryover.backup
        if saved_in:
            self._put_back(SavedCopy.load(saved_in, self._commands), saved_in, connect)
        elif backup.copy.pieces:
            self._put_back(backup.copy, backup.folder, connect)

    def _put_back(self, copy: SavedCopy, folder: Path | None, connect: Callable[[], Station]) -> None:
        """It goes on after Ctrl-C, and says so."""
        context, advice = self._context, ""
        if folder and not context.traits.simulated:
            command = command_line("stptester", "restore", folder, *context.bench_options)
            advice = f" Its original contents are saved. To restore them, run: {command}"

        unsaid = [
            f"Restoring scratch; please wait. If you stop now, the target's memory stays changed.{advice}"
        ]

        def announce(troubled: bool) -> None:
            if unsaid and not context.traits.simulated and (troubled or context.stop.is_set()):
                context.prompt(unsaid.pop())

        try:
            initiator = self._unrecorded_initiator(connect(), copy.size)
            restorer = Restorer(initiator, announce)
            initiator.wait(self._bench.timing.reply_within)
            why = restorer.put_back(copy.pieces)
            if why and try_restart(initiator):
                why = restorer.put_back(copy.pieces)
        except BenchError as error:
            why = str(error)
        if why:
            raise BenchError(f"Scratch could not be restored: {why}.{advice}")
        if folder:
            remove_copy(folder, self._commands)

    def _unrecorded_initiator(self, station: Station, saved_bytes: int) -> Initiator:
        """It leaves no trace, since the disk may be what failed, and it can name only what was saved."""
        start = Start(
            FORMAT, bench=self._bench, byte_ns=station.link.byte_ns, latency_ns=station.link.latency_ns
        )
        self._guard.reach = Region(self._commands.area.start, saved_bytes)
        unrecorded = Recorder(start)
        return Initiator(station, unrecorded, Event(), self._commands, self._guard, self._ids)
