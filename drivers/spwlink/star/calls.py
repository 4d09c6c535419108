"""A log of the calls into the vendor's library, for a bug report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from ctypes import Structure, c_void_p, cast
from time import perf_counter
from typing import Any

_SHOWN_BYTES = 16

Write = Callable[[str], object]

#: Where the log goes, and when it began.
_log: ContextVar[tuple[Write, float] | None] = ContextVar("log", default=None)


@contextmanager
def logging_calls(write: Write) -> Iterator[None]:
    """Links that are opened within this give `write` a line for each call, in two pieces."""
    token = _log.set((write, perf_counter()))
    try:
        yield
    finally:
        _log.reset(token)


def logged(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function itself, unless calls are being logged."""
    if (log := _log.get()) is None:
        return function
    write, zero_s = log

    def call(*arguments: object) -> Any:
        given = ", ".join("&" if _is_reference(each) else _shown(each) for each in arguments)
        # The first piece is out before the call, so that a crash or a hang shows where it was.
        write(f"{perf_counter() - zero_s:11.6f} s  {name}({given})")
        began_s = perf_counter()
        result = function(*arguments)
        took_us = (perf_counter() - began_s) * 1e6
        answers = "".join(f", & = {_shown(_target(each))}" for each in arguments if _is_reference(each))
        write(f" = {_shown(result)}{answers}  [{took_us:.0f} us]\n")
        return result

    return call


def _is_reference(argument: object) -> bool:
    return hasattr(argument, "_obj")


def _target(reference: Any) -> object:
    return reference._obj


def _shown(value: Any) -> str:
    if isinstance(value, bytes):
        return value[:_SHOWN_BYTES].hex() + ("..." if len(value) > _SHOWN_BYTES else "")
    if isinstance(value, Structure):
        return "{" + " ".join(f"{field[0]}={getattr(value, field[0])}" for field in value._fields_) + "}"
    if hasattr(type(value), "contents"):
        value = cast(value, c_void_p)
    number = getattr(value, "value", value)
    return hex(number) if isinstance(number, int) and number > 0xFFFF else str(number)
