"""Ctrl-C, SIGTERM and a closed terminal: the first signal asks the work to stop, the second exits at once."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from stptester.judge.results import EXIT_INTERRUPTED

# `make` and `timeout` pass a signal on, so one key press can arrive twice.
_SAME_PRESS_S = 0.2


@contextmanager
def stop_on_signal() -> Iterator[Event]:
    stop, first_at = Event(), 0.0

    def on_signal(*_: object) -> None:
        nonlocal first_at
        if not first_at:
            first_at = time.monotonic()
            stop.set()
        elif time.monotonic() - first_at > _SAME_PRESS_S:
            os._exit(EXIT_INTERRUPTED)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
