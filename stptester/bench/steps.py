"""The steps that every protocol has, and how a step is read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, to_builtins
from msgspec.structs import fields

from stptester.bench.toml_file import TomlFile
from stptester.errors import InputError, suggest
from stptester.logic.parser import parse, window_ns
from stptester.protocol import Step, SuiteType
from stptester.settings import Place, encode_custom

MAX_COUNT = 10_000
#: A `mix` of so many steps has long bursts and waits, and may reset the device or set its timers.
LONG_MIX = 400

#: A step as a scenario file has it.
StepTable = dict[str, Any]

_EVERY_EFFECT = 0xFF
_NO_FILE = TomlFile(Path(), "", {})


class Wait(Step, frozen=True):
    """The link is served for a time such as "2*resend + 5ms", or until all is "settled"."""

    argument: ClassVar[str] = "duration"

    wait: str


class Restart(Step, frozen=True):
    """The tester restarts the link."""

    restart: Literal["link"]


class Mix(Step, frozen=True):
    """So many steps, drawn by the run's seed from whatever the bench can do."""

    argument: ClassVar[str] = "steps"

    mix: Annotated[int, Meta(ge=1, le=MAX_COUNT)]

    @property
    def lasting_effects(self) -> int:
        return _EVERY_EFFECT if self.mix >= LONG_MIX else 0


def step_from(table: StepTable, protocol: SuiteType) -> Step:
    """For a table that stands in no file. Raises InputError."""
    return read_step(_NO_FILE, table, (), protocol)


def table_of(step: Step) -> StepTable:
    """As a person would write it: with no defaults, and no list of one value."""
    values = {
        each.name: getattr(step, each.name)
        for each in fields(step)
        if getattr(step, each.name) != each.default
    }
    plain = {
        key: value[0] if isinstance(value, tuple) and len(value) == 1 else value
        for key, value in values.items()
    }
    table: StepTable = to_builtins(plain, enc_hook=encode_custom)
    return table


def read_step(file: TomlFile, table: Mapping[str, Any], place: Place, protocol: SuiteType) -> Step:
    """`table` stands at `place` in the file."""
    names = [key.lower() for key in table if key.lower() in protocol.steps]
    if not names:
        first = next(iter(table), "")
        raise file.error(f"unknown step '{first}'{suggest(first, protocol.steps)}", place)
    step = file.convert(table, protocol.steps[names[0]], place)
    if isinstance(step, Wait) and step.wait != "settled":
        try:
            duration_ns(step.wait, protocol.settings().timings().by_name)
        except ValueError as error:
            raise file.error(str(error), place) from error
    return step


def duration_ns(text: str, durations: Mapping[str, int]) -> int:
    """Written like the end of a formula's window: `2*resend + 5ms`. Raises ValueError."""
    refusal = f"'{text}' is not a duration; write one such as 20ms or 2*resend + tolerance(resend)"
    try:
        formula = parse(f"AF[<={text}] true")
    except InputError:
        raise ValueError(refusal) from None
    if formula.window is None:
        raise ValueError(refusal)
    try:
        return window_ns(formula.window, durations, formula)[1]
    except InputError as error:
        raise ValueError(f"{refusal}: {error.cause.splitlines()[0]}") from None
