"""`doctor` on an RMAP bench: it finds out what the target takes, within scratch, and puts scratch back."""

import json
from collections.abc import Callable, Iterator, Sequence
from math import ceil
from statistics import median_low
from typing import get_args

from msgspec.structs import replace

from spwlink import Packet
from stptester.findings import Finding, fix, note, ok
from stptester.records import Record
from stptester.rmap.describer import Describer
from stptester.rmap.observer.expectation import SMALLEST_LENGTH_LIMIT
from stptester.rmap.settings import Characteristics, Feature, Width
from stptester.rmap.tester.backup import SUSPECTS, Backup
from stptester.rmap.tester.commands import Commands
from stptester.rmap.tester.initiator import Initiator, Unanswered
from stptester.rmap.tester.planner import scratch_of
from stptester.rmap.wire.packet import Command, Operation, Status, status_text
from stptester.text import MILLISECOND, SECOND, format_ms

_WIDTHS: tuple[Width, ...] = get_args(Width)
_COMMAND_OF = {"verify_buffer": "verified-write", "max_read": "read", "max_write": "write"}
_PATIENCE_NS = SECOND
# On a simulated link, a second of waiting may take an hour.
_PATIENCE_IN_DEADLINES = 50


class Checkup:
    def __init__(self, initiator: Initiator, backup: Backup, records: Sequence[Record]) -> None:
        self._initiator = initiator
        self._backup = backup
        self._records = records
        self._bench = initiator.commands.bench
        self._unstripped: list[Packet] = []
        initiator.station.tap = self._unstripped.append

    def findings(self) -> Iterator[Finding]:
        commands = self._initiator.commands
        try:
            statuses = {size: self._status(commands.sample(Operation.READ, size)) for size in _WIDTHS}
        except Unanswered:
            yield fix("exchange", "A read of scratch got no reply.", *self._suspects())
            return
        if Status.SUCCESS not in statuses.values():
            status = statuses[_WIDTHS[-1]]
            advice = f"Check {SUSPECTS[status]}." if status in SUSPECTS else "A run will show what is wrong."
            yield fix("exchange", f"A read of scratch is refused with status {status_text(status)}.", advice)
            return
        yield ok("exchange", f"The target at 0x{self._bench.device.address:02X} answers a read of scratch.")
        yield self._check_reply_times()
        try:
            yield from self._check_characteristics(min(size for size in _WIDTHS if not statuses[size]))
        except Unanswered:
            last = Describer(self._bench).describe(self._last_sent(), False, "out")
            yield fix("target", f"It stopped answering at a good command: {last}.", "A run will judge that.")
        if any("other_traffic" in each.atoms for each in self._records):
            yield note(
                "traffic", "The device also sends packets that are no RMAP replies; a run leaves them out."
            )

    def _status(self, command: Command) -> int:
        """Waits longer than a run would, so that a slow target is told from a silent one."""
        transaction = self._initiator.begin(command)
        within_ns = self._bench.timing.reply_within
        patience_ns = max(min(_PATIENCE_NS, _PATIENCE_IN_DEADLINES * within_ns), within_ns)
        if not self._initiator.wait(
            transaction.deadline_ns - transaction.sent_ns + patience_ns, lambda: transaction.answered
        ):
            raise Unanswered
        return transaction.reply.status if transaction.reply else Status.GENERAL_ERROR

    def _last_sent(self) -> bytes:
        return next(
            bytes.fromhex(each.bytes) for each in reversed(self._records) if each.dir == "out" and each.bytes
        )

    def _suspects(self) -> Iterator[str]:
        describer = Describer(self._bench)
        if any(each.data.endswith(self._last_sent()) for each in self._unstripped):
            yield "The command itself came back: this is a loopback cable, or path leads back to the tester."
            return
        for packet in self._unstripped[:3]:
            words = describer.describe(packet.data, packet.eep, "in")
            yield f"It sent {packet.data[:32].hex() or 'an empty packet'}: {words}."
            yield from describer.diagnose_once(packet)
        yield "A target drops in silence what it cannot read. Check, in this order:"
        yield "- that it is on, has RMAP enabled, and has the address under [device];"
        yield f"- path under [link], now {list(self._bench.link.path)}, and reply_address under [rmap];"
        yield "- whether it was built to draft E of the standard, whose CRC this tool does not speak."
        yield f"The command was {self._last_sent().hex()}"

    def _check_reply_times(self) -> Finding:
        times = [each.measured for each in self._records if each.measured]
        within_ns, longest_ns = self._bench.timing.reply_within, max(each.ns for each in times)
        text = (
            f"Median {format_ms(median_low(each.ns for each in times))} of {len(times)},"
            f" longest {format_ms(longest_ns)}; reply_within is {format_ms(within_ns)}."
        )
        late = sum(each.ns > each.high_ns for each in times)
        if not late:
            return ok("round trip", text)
        enough = f'Write under [timing]: reply_within = "{ceil(1.5 * longest_ns / MILLISECOND)}ms"'
        return (fix if 2 * late > len(times) else note)("round trip", text, enough)

    def _check_characteristics(self, word: Width) -> Iterator[Finding]:
        """Each write stores what the place holds already."""
        initiator, stated = self._initiator, self._bench.rmap
        found = replace(
            stated, word=word, verified_lengths=None, rmw_lengths=None, verify_buffer=None, max_write=None
        )
        self._assume(found := replace(found, max_read=None, commands=get_args(Feature)))
        # A single command from the start of scratch stays inside it, whatever address_unit is.
        most = min(initiator.guard.reach.bytes, 1 << 16)
        max_read = self._longest(
            lambda size: initiator.commands.sample(Operation.READ, size), found.alignment, most
        )
        self._assume(found := replace(found, max_read=max_read))
        step = max(found.alignment, 4)
        if (first := initiator.read(range(step))) is None:
            yield fix("target", "Its replies to reads are damaged.", "A run will judge that.")
            return
        writes = [each for each in (Operation.WRITE, Operation.VERIFIED_WRITE) if self._takes(each, first)]
        self._assume(found := replace(found, commands=("read", *(each.value for each in writes))))
        self._backup.make(initiator)
        content = initiator.read(range(initiator.guard.reach.bytes)) if self._backup.complete else None
        if content is not None:
            found = self._with_further_commands(found, content[:most], bool(writes))
        yield _compare(stated, found, len(content or b""))

    def _with_further_commands(
        self, found: Characteristics, content: bytes, restorable: bool
    ) -> Characteristics:
        commands, word = self._initiator.commands, found.alignment

        def longest(operation: Operation) -> int | None:
            if operation not in found.commands:
                return None
            return self._longest(
                lambda size: commands.at(operation, 0, content[:size]), max(word, 4), len(content), word
            )

        found = replace(
            found, verify_buffer=longest(Operation.VERIFIED_WRITE), max_write=longest(Operation.WRITE)
        )
        single = not self._status(commands.at(Operation.READ, 0, bytes(max(word, 4)), increment=False))
        rmw = restorable and word <= 4 and self._takes(Operation.RMW, content[:4] + bytes(4))
        return replace(found, commands=(*found.commands, *["rmw"] * rmw, *["single-address"] * single))

    def _assume(self, declared: Characteristics) -> None:
        bench = replace(self._bench, rmap=declared)
        self._initiator.commands = Commands(bench, scratch_of(bench))

    def _takes(self, operation: Operation, data: bytes) -> bool:
        return not self._status(self._initiator.commands.at(operation, 0, data))

    def _longest(
        self, command_of: Callable[[int], Command], taken: int, most: int, word: int = 0
    ) -> int | None:
        """By bisection, from a size that is taken. None if even `most` is."""
        word = word or taken
        refused = most - most % word
        if not self._status(command_of(refused)):
            return None
        while refused - taken > word:
            middle = (taken + refused) // 2 // word * word
            taken, refused = (taken, middle) if self._status(command_of(middle)) else (middle, refused)
        return taken


def _compare(stated: Characteristics, found: Characteristics, tried_bytes: int) -> Finding:
    limits = {key: getattr(found, key) for key, command in _COMMAND_OF.items() if command in found.commands}
    values = {"word": found.word, "commands": found.commands, **limits}
    lines = [
        f"{key} = {json.dumps(value)}" if value else f"# no {key} within scratch"
        for key, value in values.items()
    ]
    if stated.verified_lengths:
        limits.pop("verify_buffer", None)
    wrong = ["word"] * (stated.alignment < found.word) + ["commands"] * (
        set(stated.commands) != set(found.commands)
    )
    wrong += [
        key for key, limit in limits.items() if _contradicts(key, getattr(stated, key), limit, tried_bytes)
    ]
    if wrong:
        return fix(
            "target", f"It differs from the bench file in {', '.join(wrong)}. Write under [rmap]:", *lines
        )
    if any(limit and getattr(stated, key) is None for key, limit in limits.items()):
        return note("target", "It has limits that the bench file does not state. Write under [rmap]:", *lines)
    return ok("target", "It takes what the bench file says:", *lines)


def _contradicts(key: str, stated: int | None, found: int | None, tried_bytes: int) -> bool:
    """Whether a run would fail the target over this limit."""
    if stated is None:
        return found is not None and key != "verify_buffer" and found < SMALLEST_LENGTH_LIMIT
    return stated < tried_bytes if found is None else stated != found
