"""Pools of processes that leave Ctrl-C to their parent, and end with it."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from threading import Event, Thread

#: In a worker, whether the user has pressed Ctrl-C.
INTERRUPTED = Event()


@contextmanager
def workers(count: int | None = None, start_method: str | None = None) -> Iterator[Executor]:
    """By default, one for each processor. Work that has not begun by the end is dropped."""
    pool = ProcessPoolExecutor(count, multiprocessing.get_context(start_method), _prepare)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare() -> None:
    signal.signal(signal.SIGINT, lambda *_: INTERRUPTED.set())
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
