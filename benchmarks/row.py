"""One line of the benchmark table, and how it is timed."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import get_context
from statistics import median_low
from typing import TypeVar

Figure = TypeVar("Figure")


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


def in_a_new_process(measure: Callable[[str], Figure], name: str) -> Figure:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, name).result()


def medians(*sides: Callable[[], Figure], runs: int = 3) -> list[Figure]:
    """Measures the sides in turns, so that other load falls on all alike, and gives each one's median.

    A side that gives a tuple is ranked by its first figure.
    """
    rounds = [[side() for side in sides] for _ in range(runs)]
    return [median_low(figures) for figures in zip(*rounds, strict=True)]


def timed(work: Callable[[], object]) -> Callable[[], float]:
    """A side for `medians`, which gives the seconds that the work takes."""

    def seconds() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return seconds
