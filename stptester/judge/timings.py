"""Each measured time with its uncertainty, and their statistics in bounded memory."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from math import ceil

import numpy as np

from stptester.judge.clock import Stalls
from stptester.judge.results import Bin, Measurement, Sample, TrendPoint
from stptester.records import Measured, Record
from stptester.text import MILLISECOND
from stptester.trace.trace import Trace

#: Beyond so many different values, the times are counted in coarser steps.
MOST_EXACT_VALUES = 20_000
MOST_TREND_POINTS = 120
HISTOGRAM_BINS = 30

_STALL_NOTICED_WITHIN_NS = MILLISECOND


class Sampler:
    """A time is uncertain by the clock's tick, and by the stalls of the tester's host that overlap it."""

    def __init__(self, trace: Trace) -> None:
        self._clock_error_ns = trace.start.clock_error_ns
        self._stalls = [event for event in trace.events if event.event == "stall"]
        self._ends_ns = [stall.t for stall in self._stalls]
        self._longest_ns = Stalls.among(self._stalls).longest_ns

    def sample(self, record: Record, measured: Measured) -> Sample:
        uncertainty_ns = self._clock_error_ns
        if self._stalls:
            # A stall is noted at its end.
            first = bisect_left(self._ends_ns, record.t - measured.ns - _STALL_NOTICED_WITHIN_NS)
            last = bisect_right(self._ends_ns, record.t + self._longest_ns)
            overlapping = [stall for stall in self._stalls[first:last] if stall.t - stall.ns < record.t]
            uncertainty_ns += Stalls.among(overlapping).slack_ns
        return Sample(measured, uncertainty_ns, record.t, record.packet)


class Measurements:
    def __init__(self) -> None:
        self._by_name: dict[str, _Timing] = {}

    def add(self, samples: Iterable[Sample], place: int = 1) -> None:
        """`place` is that of their scenario in the run."""
        for sample in samples:
            what = sample.measured.what
            if what not in self._by_name:
                self._by_name[what] = _Timing(sample.measured)
            self._by_name[what].add(sample, place)

    def all(self, *, histogram: bool = False, trend: bool = False) -> tuple[Measurement, ...]:
        return tuple(timing.result(histogram, trend) for timing in self._by_name.values())


class _Timing:
    def __init__(self, first: Measured) -> None:
        self._what = first.what
        self._low_ns, self._high_ns = first.low_ns, first.high_ns
        self._margin_ns = first.high_ns - first.ns
        self._outside = self._uncertain = self._uncertainty_ns = 0
        self._counts: Counter[int] = Counter()
        self._step_ns = 1
        self._trend: list[TrendPoint] = []
        self._scenarios_per_point = 1

    def add(self, sample: Sample, place: int) -> None:
        measured, ns = sample.measured, sample.measured.ns
        self._low_ns = min(self._low_ns, measured.low_ns)
        self._high_ns = max(self._high_ns, measured.high_ns)
        self._margin_ns = min(self._margin_ns, sample.margin_ns)
        self._outside += sample.margin_ns + sample.uncertainty_ns < 0
        self._uncertain += sample.uncertainty_ns > 0
        self._uncertainty_ns = max(self._uncertainty_ns, sample.uncertainty_ns)
        self._counts[ns - ns % self._step_ns] += 1
        if len(self._counts) > MOST_EXACT_VALUES:
            self._coarsen()
        self._extend_trend(TrendPoint(place, place, 1, ns, ns, ns))
        while len(self._trend) > MOST_TREND_POINTS:
            self._scenarios_per_point *= 2
            finer, self._trend = self._trend, []
            for point in finer:
                self._extend_trend(point)

    def result(self, histogram: bool, trend: bool) -> Measurement:
        least_ns = min(point.least_ns for point in self._trend)
        most_ns = max(point.most_ns for point in self._trend)
        values = sorted(self._counts)
        ranks = list(accumulate(self._counts[value] for value in values))

        def percentile(percent: int) -> int:
            return max(values[bisect_left(ranks, ceil(ranks[-1] * percent / 100))], least_ns)

        return Measurement(
            self._what,
            ranks[-1],
            least_ns,
            most_ns,
            self._low_ns,
            self._high_ns,
            margin_ns=self._margin_ns,
            median_ns=percentile(50),
            p99_ns=percentile(99),
            outside=self._outside,
            uncertain=self._uncertain,
            uncertainty_ns=self._uncertainty_ns,
            histogram=tuple(self._bins(least_ns, most_ns)) if histogram else (),
            trend=tuple(self._trend) if trend else (),
        )

    def _coarsen(self) -> None:
        self._step_ns *= 2
        finer, self._counts = self._counts, Counter()
        for ns, count in finer.items():
            self._counts[ns - ns % self._step_ns] += count

    def _extend_trend(self, point: TrendPoint) -> None:
        width = self._scenarios_per_point
        if self._trend and (self._trend[-1].first - 1) // width == (point.first - 1) // width:
            last = self._trend.pop()
            point = TrendPoint(
                last.first,
                point.last,
                last.count + point.count,
                min(last.least_ns, point.least_ns),
                max(last.most_ns, point.most_ns),
                last.total_ns + point.total_ns,
            )
        self._trend.append(point)

    def _bins(self, least_ns: int, most_ns: int) -> Iterator[Bin]:
        """They widen geometrically, so that one late answer does not squeeze all others into one bin."""
        spaced = np.geomspace if least_ns > 0 else np.linspace
        edges = np.unique(spaced(least_ns, most_ns + 1, HISTOGRAM_BINS + 1).round())
        values = np.maximum(list(self._counts), least_ns)
        counts, _ = np.histogram(values, edges, weights=list(self._counts.values()))
        return map(Bin, map(int, edges), map(int, edges[1:]), map(int, counts))
