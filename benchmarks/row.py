"""One line of the benchmark table, and how it is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


def rows_of(module: str) -> list[Row]:
    return list(import_module(f"benchmarks.{module}").rows())


def best_seconds(work: Callable[[], object], runs: int = 3) -> float:
    """The fastest of a few runs: other load on the machine can only add time."""
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)
