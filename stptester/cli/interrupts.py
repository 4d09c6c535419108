"""Ctrl-C and SIGTERM: the first asks the work to stop, the second exits at once."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from stptester.judge.results import EXIT_INTERRUPTED


@contextmanager
def stop_on_signal() -> Iterator[Event]:
    stop = Event()

    def on_signal(*_: object) -> None:
        if stop.is_set():
            os._exit(EXIT_INTERRUPTED)
        stop.set()

    previous = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
