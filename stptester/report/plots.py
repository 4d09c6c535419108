"""Measured times as shapes for the HTML report, in SVG pixels."""

from math import log1p
from typing import NamedTuple

from stptester.judge.results import Measurement

WIDTH = 440
HEIGHT = 70
MARGIN_WIDTH = 150

_EDGE = 6
_NARROWEST_BAR = 3


class Margin(NamedTuple):
    """The span of the times, against the band between the limits."""

    low: float
    high: float
    least: float
    bar_width: float


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def margin(measured: Measurement) -> Margin:
    times = measured.low_limit_ns, measured.high_limit_ns, measured.least_ns, measured.most_ns
    scale = (MARGIN_WIDTH - 2 * _EDGE) / max(max(times) - min(times), 1)
    low, high, least, most = (round(_EDGE + (time - min(times)) * scale, 1) for time in times)
    bar_width = round(max(most - least, _NARROWEST_BAR), 1)
    return Margin(low, high, round((least + most - bar_width) / 2, 1), bar_width)


def histogram(measured: Measurement) -> list[Bar]:
    """A bar for each bin. Heights are logarithmic, so that a single late answer still shows."""
    width = WIDTH / len(measured.histogram)
    scale = HEIGHT / log1p(max(each.count for each in measured.histogram))
    heights = [log1p(each.count) * scale for each in measured.histogram]
    return [_bar(at * width, HEIGHT - height, width - 1, height) for at, height in enumerate(heights)]


def trend(measured: Measurement) -> tuple[list[Bar], str]:
    """For each point a bar from its least time to its most, and the line through the means."""
    first, last = measured.trend[0].first, measured.trend[-1].last
    across = WIDTH / (last + 1 - first)
    up = (HEIGHT - 2) / max(measured.most_ns - measured.least_ns, 1)

    def y_of(ns: float) -> float:
        return 1 + (measured.most_ns - ns) * up

    bars, means = [], []
    for point in measured.trend:
        x, width = (point.first - first) * across, (point.last + 1 - point.first) * across
        height = max((point.most_ns - point.least_ns) * up, 1)
        bars.append(_bar(x, y_of(point.most_ns), max(width, 1), height))
        means.append(f"{x + width / 2:.1f},{y_of(point.total_ns / point.count):.1f}")
    return bars, " ".join(means)


def _bar(*sizes: float) -> Bar:
    return Bar(*(round(size, 1) for size in sizes))
