"""A duration in a step."""

from collections.abc import Mapping

from stptester.errors import InputError
from stptester.logic.parser import parse, window_ns


def duration_ns(text: str, durations: Mapping[str, int]) -> int:
    """Written like the end of a formula's window: `2*resend + 5ms`. Raises ValueError."""
    try:
        formula = parse(f"AF[<={text}] true")
        if formula.window is not None:
            return window_ns(formula.window, durations, formula)[1]
        cause = ""
    except InputError as error:
        cause = f": {error.cause.splitlines()[0]}" if "unknown timing" in error.cause else ""
    raise ValueError(f"'{text}' is no duration such as 20ms or 2*resend + tolerance(resend){cause}")
