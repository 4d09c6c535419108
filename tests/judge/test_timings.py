import csv
from pathlib import Path
from random import Random

from stptester.judge import timings
from stptester.judge.illustration import STALLS_DRAWN, illustrate
from stptester.judge.reasons import NO_REASON
from stptester.judge.results import Sample, ScenarioResult, Verdict
from stptester.judge.timings import MOST_TREND_POINTS, Measurements
from stptester.records import Measured, Record, Start
from stptester.report import plots
from stptester.report.wording import uncertainty_lines
from stptester.text import MILLISECOND as MS
from stptester.trace.trace import Trace


def sample(ns, low_ns=30, high_ns=50, uncertainty_ns=0):
    return Sample(Measured("period", ns, low_ns, high_ns), uncertainty_ns)


def measured(*samples):
    measurements = Measurements()
    for place, each in enumerate(samples, start=1):
        measurements.add([each], place)
    return measurements.all(histogram=True, trend=True)[0]


def illustrated(records):
    trace = Trace.from_records(Start(1), sorted(records, key=lambda record: record.t), Path())
    return illustrate(ScenarioResult("it", Verdict.PASS, NO_REASON, "", ()), trace)


def test_a_time_is_kept_with_the_stalls_that_overlap_it():
    period = Measured("period", 250 * MS, 225 * MS, 275 * MS)
    times = [Record("state", t * MS, measured=period) for t in (300, 600, 900)]
    stalls = [
        Record("stall", t * MS, ns=ns * MS) for t, ns in ((20, 9), (100, 2), (200, 3), (604, 5), (950, 7))
    ]
    result = illustrated(times + stalls)
    assert [each.uncertainty_ns for each in result.samples] == [5 * MS, 5 * MS, 0]
    (period,) = result.measurements
    assert (period.count, period.uncertain, period.uncertainty_ns) == (3, 2, 5 * MS)


def test_only_the_longest_stalls_are_drawn():
    stalls = [Record("stall", t, ns=t) for t in range(1, 200)]
    drawn = illustrated([Record("state", 0), *stalls, Record("state", 200)]).timeline
    assert [entry.t for entry in drawn] == [0, *range(200 - STALLS_DRAWN, 200), 200]


def test_a_time_is_outside_only_by_more_than_its_uncertainty():
    doubtful = measured(sample(40), sample(55, uncertainty_ns=5))
    assert (doubtful.outside, doubtful.margin_ns) == (0, -5)
    assert list(uncertainty_lines([doubtful, doubtful])) == [
        "2 of these 4 times may be off by up to 0.000005 ms, because the tester's computer stalled or the"
        " clock is coarse.",
        "That can explain the times outside the limits for: period; period.",
    ]
    assert measured(sample(56, uncertainty_ns=5), sample(24, uncertainty_ns=5)).outside == 2


def test_the_margin_is_to_each_times_own_limits():
    period = measured(sample(60, 0, 50), sample(70, 0, 100))
    assert (period.margin_ns, period.outside, period.high_limit_ns) == (-10, 1, 100)


def test_the_statistics_of_known_times():
    times = list(range(1, 1001))
    Random(1).shuffle(times)
    period = measured(*map(sample, times))
    assert (period.least_ns, period.median_ns, period.p99_ns, period.most_ns) == (1, 500, 990, 1000)
    assert [each.count for each in period.histogram] == [
        sum(each.from_ns <= ns < each.below_ns for ns in times) for each in period.histogram
    ]
    assert sum(each.count for each in period.histogram) == 1000
    assert MOST_TREND_POINTS / 2 <= len(period.trend) <= MOST_TREND_POINTS
    assert [each.total_ns for each in period.trend] == [
        sum(times[each.first - 1 : each.last]) for each in period.trend
    ]


def test_a_long_run_counts_in_coarser_steps_but_keeps_its_extremes(monkeypatch):
    monkeypatch.setattr(timings, "MOST_EXACT_VALUES", 100)
    period = measured(*map(sample, range(3, 1003)))
    assert (period.count, period.least_ns, period.most_ns) == (1000, 3, 1002)
    assert 502 - 16 < period.median_ns <= 502
    assert sum(each.count for each in period.histogram) == 1000


def test_one_time_of_zero_can_be_plotted():
    period = measured(sample(0))
    assert [bar.height for bar in plots.histogram(period)] == [plots.HEIGHT]
    assert len(plots.trend(period)[0]) == 1


def test_the_plot_has_the_bar_within_the_band_or_past_it():
    inside = plots.margin(measured(sample(35), sample(45)))
    assert round(inside.least - inside.low) == round(inside.high - inside.least - inside.bar_width) > 0
    late = plots.margin(measured(sample(70)))
    assert late.low < late.high < late.least


def test_a_run_writes_every_time_and_the_benchs_own_fields(run):
    done = run("soak", "--repeat", 2, bench='[report]\n"Serial <number>" = 17\nProcedure = "TP-4"')
    rows = list(csv.reader((done.folder / "timings.csv").read_text().splitlines()[1:]))
    for each in done.report["measurements"]:
        times = sorted(int(row[1]) for row in rows if row[0] == each["what"])
        assert (len(times), times[(len(times) - 1) // 2]) == (each["count"], each["median_ns"])
        assert each["histogram"] and each["trend"]
    assert done.report["fields"] == {"Serial <number>": "17", "Procedure": "TP-4"}
    assert "Serial &lt;number&gt;" in (done.folder / "report.html").read_text()
