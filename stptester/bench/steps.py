"""The steps that every protocol has, and how a step is read."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from msgspec import Meta

from stptester.bench.toml_file import TomlFile
from stptester.errors import InputError, suggest
from stptester.logic.parser import parse, window_ns
from stptester.protocol import Step, SuiteType
from stptester.settings import Place

MAX_COUNT = 10_000

_DRAWS_PER_STEP = 20
_Drawn = TypeVar("_Drawn")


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

    def drawn(self, draw: Callable[[], _Drawn | None]) -> Iterator[_Drawn]:
        """`draw` gives None for a step that the bench cannot do."""
        draws = (draw() for _ in range(self.mix * _DRAWS_PER_STEP))
        return islice((each for each in draws if each is not None), self.mix)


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
    refusal = f"'{text}' is no duration such as 20ms or 2*resend + tolerance(resend)"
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
