"""`doctor` on an RMAP bench: it finds out what the target takes, within scratch, and puts scratch back."""

import json
from collections.abc import Iterator, Sequence
from math import ceil
from statistics import median_low
from typing import get_args

from spwlink import Packet
from stptester.findings import Finding, fix, note, ok
from stptester.records import Record
from stptester.rmap.describer import Describer
from stptester.rmap.observer.expectation import SMALLEST_LENGTH_LIMIT
from stptester.rmap.settings import Characteristics, Width
from stptester.rmap.tester.backup import SUSPECTS, Backup
from stptester.rmap.tester.initiator import Initiator, Unanswered
from stptester.rmap.tester.survey import Survey
from stptester.rmap.wire.packet import RMW_LENGTHS, Command, Operation, Status, status_text
from stptester.text import MILLISECOND, SECOND, format_ms

_WIDTHS: tuple[Width, ...] = get_args(Width)
_COMMAND_OF = {
    "max_read": "read",
    "max_write": "write",
    "verify_buffer": "verified-write",
    "max_verified_write": "verified-write",
    "verified_lengths": "verified-write",
    "rmw_lengths": "rmw",
}
_ROUTE_ADVICE = {
    "wrong_path": "If the target has a return path of its own, write under [rmap]: implicit_return = true",
    "other_target": "If that address is the target's too, list it in other_addresses under [rmap].",
}
_PATIENCE_NS = SECOND
# On a simulated link, a second of waiting may take an hour.
_PATIENCE_IN_DEADLINES = 50


class TargetCheckup:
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
            advice = (
                f"Check {SUSPECTS[status]}."
                if status in SUSPECTS
                else "Use `stptester run` to see what is wrong."
            )
            yield fix("exchange", f"A read of scratch is refused with status {status_text(status)}.", advice)
            return
        yield ok("exchange", f"The target at 0x{self._bench.device.address:02X} answers a read of scratch.")
        try:
            yield from self._check_characteristics(min(size for size in _WIDTHS if not statuses[size]))
        except Unanswered:
            last = Describer(self._bench).dissect(self._last_sent(), False, "out").text
            yield fix(
                "target",
                f"The target stopped answering at this correct command: {last}.",
                "Use `stptester run` to see which rule it breaks.",
            )
        yield self._check_reply_times()
        yield from self._check_reply_routes()
        if any("other_traffic" in each.atoms for each in self._records):
            yield note(
                "traffic", "The device also sends packets that are not RMAP replies; a run ignores them."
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
        reply = transaction.reply
        # A target may show its limit by returning less than was asked for.
        if reply is None or (not reply.status and reply.carries_data and len(reply.data) < command.size):
            return Status.GENERAL_ERROR
        return reply.status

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
            words = describer.dissect(packet.data, packet.eep, "in").text
            yield f"It sent {packet.data[:32].hex() or 'an empty packet'}: {words}."
            yield from describer.diagnose_once(packet)
        yield "A target silently drops a command that it cannot decode. Check, in this order:"
        yield "- that it is on, has RMAP enabled, and has the address under [device];"
        yield f"- path under [link], now {list(self._bench.link.path)}, and reply_address under [rmap];"
        yield "- whether it was built to draft E of the standard, whose CRC this tool does not support."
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

    def _check_reply_routes(self) -> Iterator[Finding]:
        for atom, advice in _ROUTE_ADVICE.items():
            if record := next((each for each in self._records if atom in each.atoms), None):
                yield fix("replies", f"A reply to a correct command is wrong: {record.note}.", advice)

    def _check_characteristics(self, word: Width) -> Iterator[Finding]:
        stated = self._bench.rmap
        survey = Survey(self._initiator, self._backup, self._status)
        if (found := survey.characteristics(word)) is None:
            yield fix(
                "target",
                "The target's replies to reads are damaged.",
                "Use `stptester run` to see which rule it breaks.",
            )
        else:
            yield _compare(stated, found, survey.tried_bytes)


def _compare(stated: Characteristics, found: Characteristics, tried_bytes: int) -> Finding:
    keys = [key for key, command in _COMMAND_OF.items() if command in found.commands]
    lines = [f"word = {found.word}", f"commands = {json.dumps(found.commands)}"]
    for key in keys:
        if (value := getattr(found, key)) is not None:
            lines.append(f"{key} = {json.dumps(value)}")
        elif getattr(stated, key) is not None:
            lines.append(f"# no {key} was found within the size of scratch")
    differs = {
        "word": stated.alignment < found.word,
        "commands": set(stated.commands) != set(found.commands),
        **{key: _contradicts(key, stated, found, tried_bytes) for key in keys},
    }
    if wrong := [key for key in differs if differs[key]]:
        return fix(
            "target",
            f"The target differs from the bench file in {', '.join(wrong)}. Write under [rmap]:",
            *lines,
        )
    if any(getattr(found, key) and getattr(stated, key) is None for key in keys):
        return note(
            "target", "The target has limits that the bench file does not state. Write under [rmap]:", *lines
        )
    return ok("target", "The target accepts the commands that the bench file lists:", *lines)


def _contradicts(key: str, stated: Characteristics, found: Characteristics, tried_bytes: int) -> bool:
    """Whether a run would fail the target over this key."""
    said, seen = getattr(stated, key), getattr(found, key)
    if said == seen:
        return False
    if key == "rmw_lengths":
        tried = {length for length in RMW_LENGTHS if length and length % (2 * stated.alignment) == 0}
        return tried.intersection(said or tried) != tried.intersection(seen or tried)
    if key in ("max_read", "max_write") and said is None:
        return bool(seen < SMALLEST_LENGTH_LIMIT)
    if key in ("max_read", "max_write", "verify_buffer") and said is not None:
        return bool(said < tried_bytes if seen is None else said - said % found.alignment != seen)
    # The other keys limit verified writes together. With none stated, the target may refuse with status 9.
    if not stated.limits_verified_writes:
        return key != "verify_buffer"
    lengths = range(stated.alignment, tried_bytes + 1, stated.alignment)
    return any(_takes_verified(stated, each) != _takes_verified(found, each) for each in lengths)


def _takes_verified(declared: Characteristics, length: int) -> bool:
    longest = min(declared.verify_buffer or length, declared.max_verified_write or length)
    return length <= longest and length in (declared.verified_lengths or (length,))
