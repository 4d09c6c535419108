"""A scenario's steps, spelt out for one bench: what can be done there, what is left out, and why."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import islice, product
from random import Random

from spwlink import Capability
from stptester.bench.steps import Mix, Restart, Wait
from stptester.errors import InputError
from stptester.protocol import Plan
from stptester.rmap.settings import MIN_SCRATCH_BYTES, Bench
from stptester.rmap.tester import steps
from stptester.rmap.tester.case import FIRST_PLACE, GUARD_BYTES, Case
from stptester.rmap.tester.commands import GRAIN, Commands, scratch_of
from stptester.rmap.tester.guard import Guard
from stptester.rmap.tester.registers import register_command
from stptester.rmap.wire.codec import encode_command
from stptester.rmap.wire.packet import RMW_LENGTHS, Operation
from stptester.station.station import LinkTraits

MAX_COMMANDS = 20_000

Planned = Case | steps.Sweep | steps.Overlap | steps.Read | steps.Write | Wait | Restart

#: With no verify_buffer stated, a verified write stays this short.
_SHORT_BYTES = 16
_REMEMBERED = 512
_EXCESS_ATOMS = {"unsupported": "unsupported", "over-limit": "over_limit", "overrun": "overrun"}
#: By fault: the key that it needs in the bench file, and what that key must give.
_NEEDED_KEYS = {
    "key": ("wrong_key", "a key that the target must refuse"),
    "logical-address": ("wrong_address", "a logical address that the target must refuse"),
    "forbidden": ("forbidden", "a memory address that the target must refuse"),
    "failing": ("failing", "an address at which the target's memory reports an error"),
    "overrun": ("verify_buffer", "the size of the target's verify buffer"),
}
_NO_ROOM = "`scratch` under [rmap] is too small for this command"
_NO_ROOM_TO_OVERRUN = "`scratch` under [rmap] is too small for a write that is longer than `verify_buffer`"
_NO_WRITER = "the target supports no write with which the tester could restore scratch"


NO_SCRATCH = (
    "the bench file has no `scratch`, so nothing is sent to the target: even a read can clear a register."
    " Name plain RAM that may be written, under [rmap]: scratch = { start = 0x..., bytes = 4096 }"
)


class _NothingToTry(StrEnum):
    """The case does not exist for this target, so no report lists it as left out."""

    NO_SUCH_COMMAND = (
        "the bench file says that the target lacks this test's command or length; if it has it, correct"
        ' [rmap], where `commands` may list "read", "write", "verified-write", "rmw" and "single-address"'
    )
    ALL_SUPPORTED = (
        "this test needs a command that the target does not support, and `commands` under [rmap] says that"
        " it supports all"
    )
    NO_LIMIT = (
        "this test sends a command that is too long for the target, and the bench file gives no limit"
        " below the size of scratch; limits go under [rmap] (max_read, max_write, max_verified_write,"
        " rmw_lengths or verified_lengths)"
    )


class _OwnLimit(StrEnum):
    """The tester cannot go on, although the device and the bench lack nothing."""

    ODD_WRITES = (
        "The tester fills and restores scratch with writes of 1, 2, 4 or 8 bytes, but the bench file says"
        " that the target accepts none of these lengths."
    )
    UNCONFIRMABLE = (
        "The target accepts no short write and read of the same length, so the tester cannot confirm"
        " address_unit. The part of scratch that is safe to use without that is too small for the tests:"
        f" name a scratch of {MIN_SCRATCH_BYTES * GRAIN:,} bytes or more."
    )


_NOTHING_EXCEEDS = {"unsupported": _NothingToTry.ALL_SUPPORTED, "over-limit": _NothingToTry.NO_LIMIT}


class Planner:
    def __init__(self, bench: Bench, traits: LinkTraits) -> None:
        self._declared = bench.rmap
        self._commands = Commands(bench, scratch_of(bench))
        self._guard = Guard(bench, self._commands.area, traits)
        self._options = lru_cache(_REMEMBERED)(self._find_options)

    def plan(self, written: Sequence[steps.Step], random: Random, earlier: Sequence[Planned] = ()) -> Plan:
        """A step of which nothing is possible skips the scenario, unless it is one of several `command`s."""
        plan = Plan()
        reasons: dict[str, str] = {}
        size = sum(map(count_of, earlier))
        for step in written:
            if not (self._declared.scratch or isinstance(step, steps.Read | steps.Write | Wait | Restart)):
                return Plan(skip=NO_SCRATCH)
            options = self._options(step)
            size += sum(count_of(option) for option, _ in options)
            if size > MAX_COMMANDS:
                raise InputError(f"its steps expand past the limit of {MAX_COMMANDS:,} commands")
            if obstacle := next((why for _, why in options if isinstance(why, _OwnLimit)), ""):
                return Plan(unplayable=obstacle)
            if not isinstance(step, steps.Command | steps.Bare) and all(why for _, why in options):
                return Plan(skip=options[0][1] if options else _NothingToTry.NO_SUCH_COMMAND)
            plan.steps += [option for option, why in options if not why]
            reasons |= {why: _name(option) for option, why in reversed(options) if why}
        telling = [why for why in reasons if why is not _NothingToTry.NO_SUCH_COMMAND]
        if not plan.steps or (reasons and not any(isinstance(each, Case) for each in plan.steps)):
            return Plan(skip=telling[0] if telling else _NothingToTry.NO_SUCH_COMMAND)
        plan.omitted = [
            f"not tested with {reasons[why]}: {why}" for why in telling if not isinstance(why, _NothingToTry)
        ]
        return plan

    def _find_options(self, step: steps.Step) -> list[tuple[Planned, str]]:
        """Each with the reason why it cannot be done, if there is one."""
        assert not isinstance(step, Mix), "the session draws its steps"
        if not isinstance(step, steps.Command | steps.Bare):
            return [(step, self._why_not(step))]
        options = (each for case in self._cases(step) for each in self._forms(case, step.form))
        return list(islice(options, MAX_COMMANDS + 1))

    def _cases(self, step: steps.Command | steps.Bare) -> Iterator[Case]:
        names, bare = (step.bare, step) if isinstance(step, steps.Bare) else (step.command, None)
        for name, fault, length in product(names, step.fault, step.length):
            operation, faults = Operation(name), () if fault == "none" else tuple(fault.split("+"))
            for size, increment, reply, data, offset, *rest in product(
                self._sizes(operation, length, faults),
                step.increment,
                step.reply,
                step.data,
                step.offset,
                step.reply_address,
                step.initiator,
                step.transaction,
            ):
                if data not in steps.PATTERNS:
                    size = len(data) // (4 if operation is Operation.RMW else 2)
                if (reply or operation in (Operation.WRITE, Operation.VERIFIED_WRITE)) and (
                    increment or operation is not Operation.RMW
                ):
                    for at in self._offsets(offset, size, is_bare=bool(bare)):
                        case = Case(operation, size, increment, reply, faults, data, at, *rest)  # type: ignore[arg-type]
                        yield case._replace(times=step.count, bare=bare)

    def _offsets(self, offset: int | str, size: int, *, is_bare: bool) -> list[int]:
        """A bare command's offset counts from the start of scratch, and a case's from its first place."""
        if isinstance(offset, int):
            return [offset - FIRST_PLACE * is_bare]
        before = max(size // 2 - size // 2 % self._declared.alignment, self._declared.alignment)
        starts = [each - before - FIRST_PLACE for each in self._commands.boundaries()]
        room = self._commands.area.bytes - FIRST_PLACE - size - (0 if is_bare else GUARD_BYTES + GRAIN)
        return [each for each in starts if -FIRST_PLACE * is_bare <= each <= room]

    def _sizes(self, operation: Operation, length: steps.Size, faults: tuple[str, ...]) -> list[int]:
        declared, word = self._declared, self._declared.alignment
        if "overrun" in faults:
            buffer = declared.verify_buffer or 0
            return [buffer - buffer % word + word]
        if "over-limit" in faults:
            return self._sizes_with({"over_limit"}, operation, self._edges(operation))[:3] or [word]
        if length in ("edges", "longest"):
            sizes = self._sizes_with(set(), operation, self._edges(operation)) or [word]
            return sizes if length == "edges" else [max(sizes)]
        if length == "usual":
            sure = operation is not Operation.VERIFIED_WRITE or declared.limits_verified_writes
            liked = [4, 2, 1] if operation is Operation.RMW else [8, 4, 2, 1] if sure else [4, 8, 2, 1]
            return (
                self._sizes_with(set(), operation, [*liked, *(declared.verified_lengths or ())])
                or [max(word, 4)]
            )[:1]
        return [word if length == "word" else length]

    def _edges(self, operation: Operation) -> list[int]:
        """The first few words, and around each power of two and each stated limit."""
        declared, word = self._declared, self._declared.alignment
        if operation is Operation.RMW:
            return [length // 2 for length in RMW_LENGTHS if length]
        most = self._commands.area.bytes - FIRST_PLACE - GUARD_BYTES
        if operation is Operation.VERIFIED_WRITE and not declared.limits_verified_writes:
            most = _SHORT_BYTES
        limits = (
            declared.max_read,
            declared.max_write,
            declared.max_verified_write,
            declared.verify_buffer,
            *(declared.verified_lengths or ()),
        )
        marks = [*(1 << power for power in range(18)), *(limit - limit % word for limit in limits if limit)]
        sizes = {mark + step for mark in marks for step in (-word, 0, word)}.union(
            range(word, 12 * word + 1, word)
        )
        return sorted(size for size in sizes if 0 < size <= most)

    def _sizes_with(self, errors: set[str], operation: Operation, sizes: list[int]) -> list[int]:
        commands = self._commands
        return [size for size in sizes if commands.errors_of(commands.sample(operation, size)) == errors]

    def _forms(self, case: Case, only: int | None) -> Iterator[tuple[Planned, str]]:
        if why := self._why_not_case(case):
            yield case, why
            return
        command = case.command(self._commands, bytes(case.size), Random(0), 0)
        intended = {_EXCESS_ATOMS[fault] for fault in case.faults if fault in _EXCESS_ATOMS}
        errors = self._commands.errors_of(command)
        # A bare command with fields of its own is whatever its bits make it.
        is_spelt_out = case.bare and (case.bare.address, case.bare.key, case.bare.target) != (None,) * 3
        if not is_spelt_out and (errors != intended or case.offset % self._declared.alignment):
            lacking = next(
                (_NOTHING_EXCEEDS[fault] for fault in case.faults if fault in _NOTHING_EXCEEDS), ""
            )
            yield case, lacking if errors == set() and lacking else _NothingToTry.NO_SUCH_COMMAND
            return
        forms = list(enumerate(case.forms(command, self._commands, self._guard)))
        for form, packet in forms if only is None or not forms else [forms[only % len(forms)]]:
            unable = self._guard.permissions.why_unable(Capability.EEP) if packet.eep else ""
            yield (
                case._replace(form=form),
                unable or self._guard.why_harmful(packet.data, register=case.has_own_address),
            )

    def _why_not_case(self, case: Case) -> str:
        if case.operation not in self._declared.commands and "unsupported" not in case.faults:
            return _NothingToTry.NO_SUCH_COMMAND
        for fault in case.faults:
            key, meaning = _NEEDED_KEYS.get(fault, ("", ""))
            if key and getattr(self._declared, key) is None:
                return f"needs `{key}` under [rmap]: {meaning}"
        if why := self._why_no_room(0 if case.has_own_address else case.watched.stop):
            return _NO_ROOM_TO_OVERRUN if why == _NO_ROOM and "overrun" in case.faults else why
        writes = case.operation is not Operation.READ and "unsupported" not in case.faults
        if writes and (why := self._why_no_writer()):
            return why
        return (
            ""
            if case.operation is not Operation.RMW or 2 * case.size in RMW_LENGTHS
            else _NothingToTry.NO_SUCH_COMMAND
        )

    def _why_not(self, step: Planned) -> str:
        match step:
            case steps.Read() | steps.Write():
                command = register_command(step, self._commands)
                return self._guard.why_harmful(encode_command(command), register=True)
            case Restart():
                return self._guard.permissions.why_no_restart()
            case steps.Overlap() if (self._declared.depth or 1) < 2:
                return (
                    "needs a target that accepts commands back to back; if yours does, set `depth` under"
                    " [rmap] to 2 or more"
                )
            case steps.Overlap():
                return self._why_no_room(FIRST_PLACE + GRAIN * (self._declared.depth or 1))
            case steps.Sweep():
                return self._why_no_writer()
        return ""

    def _why_no_room(self, size: int) -> str:
        """What the smallest scratch has room for must run on every bench."""
        if size <= self._commands.area.bytes:
            return ""
        return (
            _OwnLimit.UNCONFIRMABLE
            if size <= min(MIN_SCRATCH_BYTES, self._commands.usable.bytes)
            else _NO_ROOM
        )

    def _why_no_writer(self) -> str:
        if self._commands.writer:
            return ""
        return (
            _NO_WRITER
            if {"write", "verified-write"}.isdisjoint(self._declared.commands)
            else _OwnLimit.ODD_WRITES
        )


def _name(option: Planned) -> str:
    if not isinstance(option, Case):
        return f"the step '{option.__struct_fields__[0]}'"
    fault = f" that have the fault '{'+'.join(option.faults)}'" if option.faults else ""
    return f"{option.operation} commands{fault}" if fault else f"some {option.operation} commands"


def count_of(step: steps.Step | Planned) -> int:
    """How many times it is performed in a row."""
    return step.count if isinstance(step, steps.Read) else step.times if isinstance(step, Case) else 1
