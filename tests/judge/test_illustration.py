from stptester.judge.illustration import Measurements
from stptester.judge.results import Measurement
from stptester.records import Measured
from stptester.report.html import lay_out_margin
from stptester.report.wording import format_times, is_outside_limits, left_out_lines


def measured(*times):
    measurements = Measurements()
    for ns, low_ns, high_ns, stalled in times:
        measurements.note(Measured(what="period", ns=ns, low_ns=low_ns, high_ns=high_ns), stalled)
    return measurements.all()[0]


def test_times_in_a_stall_are_counted_but_not_shown():
    period = measured((900, 30, 50, True), (42, 30, 50, False), (35, 30, 50, False), (1, 30, 50, True))
    assert period == Measurement("period", 2, 35, 42, 30, 50, left_out=2, margin_ns=5)
    (line,) = left_out_lines([period])
    assert "2 of 4 times, which overlapped a stall" in line


def test_a_timer_that_was_always_stalled_shows_no_time():
    period = measured((900, 30, 50, True))
    assert (format_times(period), is_outside_limits(period)) == (("-", "-", "-"), False)


def test_the_margin_is_to_each_times_own_limits():
    period = measured((60, 0, 50, False), (70, 0, 100, False))
    assert (period.margin_ns, is_outside_limits(period)) == (-10, True)


def test_the_plot_has_the_bar_within_the_band_or_past_it():
    inside = lay_out_margin(measured((35, 30, 50, False), (45, 30, 50, False)))
    assert inside.least - inside.low == inside.high - inside.least - inside.bar_width > 0
    late = lay_out_margin(measured((70, 30, 50, False)))
    assert late.low < late.high < late.least
