"""Lays out a measured time against its limits. Lengths are in SVG pixels."""

from typing import NamedTuple

from stptester.judge.results import Measurement

WIDTH = 240

_EDGE = 6
_NARROWEST_BAR = 3


class Plot(NamedTuple):
    low: float
    high: float
    least: float
    bar_width: float


def lay_out_margin(measured: Measurement) -> Plot:
    times = measured.low_limit_ns, measured.high_limit_ns, measured.least_ns, measured.most_ns
    scale = (WIDTH - 2 * _EDGE) / max(max(times) - min(times), 1)
    low, high, least, most = (round(_EDGE + (time - min(times)) * scale, 1) for time in times)
    bar_width = round(max(most - least, _NARROWEST_BAR), 1)
    return Plot(low, high, round((least + most - bar_width) / 2, 1), bar_width)
