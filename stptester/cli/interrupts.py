"""Ctrl-C, Ctrl-Break, SIGTERM and a closed terminal, which all end the work in good order."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event
from typing import Any

from stptester.judge.results import EXIT_INTERRUPTED

# `make` and `timeout` pass a signal on, so one key press can arrive twice.
_SAME_PRESS_S = 0.2


@contextmanager
def stop_on_signal() -> Iterator[Event]:
    """The first signal asks the work to stop, and the second exits at once."""
    stop, first_at = Event(), 0.0

    def on_signal(*_: object) -> None:
        nonlocal first_at
        if not first_at:
            first_at = time.monotonic()
            stop.set()
        elif time.monotonic() - first_at > _SAME_PRESS_S:
            os._exit(EXIT_INTERRUPTED)

    with _handling(on_signal):
        yield stop


def interrupt_on_signal() -> AbstractContextManager[None]:
    """Each signal raises KeyboardInterrupt."""
    return _handling(signal.default_int_handler)


@contextmanager
def _handling(on_signal: Callable[..., Any]) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
