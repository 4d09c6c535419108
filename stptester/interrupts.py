"""Ctrl-C, Ctrl-Break, SIGTERM and a closed terminal, which all end the work in good order."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event
from typing import Any

EXIT_INTERRUPTED = 130

# `make` and `timeout` pass a signal on, so one key press can arrive twice.
_SAME_PRESS_S = 0.2
# A closed terminal sends it more than once. Windows has none.
_HANGUP = getattr(signal, "SIGHUP", None)


@contextmanager
def stop_on_signal(stop: Event) -> Iterator[None]:
    """The first signal asks the work to stop, and the second exits at once, unless it is a hangup."""
    first_at = 0.0

    def on_signal(number: int, _: object) -> None:
        nonlocal first_at
        if not first_at:
            first_at = time.monotonic()
            stop.set()
        elif number != _HANGUP and time.monotonic() - first_at > _SAME_PRESS_S:
            os._exit(EXIT_INTERRUPTED)

    with _handling(on_signal):
        yield


def interrupt_on_signal() -> AbstractContextManager[None]:
    """Each signal raises KeyboardInterrupt. Further hangups do not, or they would cut the clean-up short."""

    def on_signal(number: int, _: object) -> None:
        if number == _HANGUP:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    return _handling(on_signal)


@contextmanager
def _handling(on_signal: Callable[..., Any]) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
    if _HANGUP and signal.getsignal(_HANGUP) != signal.SIG_IGN:
        numbers.append(_HANGUP)
    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
