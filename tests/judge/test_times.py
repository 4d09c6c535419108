import pytest

from stptester.text import format_ms
from tests.stpiss.observer.test_capture import CLOSING, DISTINCT, OPENING, sent
from tests.trace.captures.samples import judged, log


@pytest.mark.parametrize(
    ("nanoseconds", "shown"),
    [
        (0, "0.00 ms"),
        (7, "0.000007 ms"),
        (-1500, "-0.0015 ms"),
        (401_240, "0.401 ms"),
        (12_400_000, "12.40 ms"),
        (60_000_002_400, "60000.002 ms"),
    ],
)
def test_a_time_is_shown_to_the_microsecond_or_finer(nanoseconds, shown):
    assert format_ms(nanoseconds) == shown


def test_an_imported_trace_of_a_fast_bench_tells_a_time_from_its_limits(cli):
    timing = 'timing = { resend = "400us", tolerance = "2us", tolerance_share = 0 }'
    result = judged(cli, log(*OPENING, *sent(100.001, 100.397), *CLOSING), f"{DISTINCT}\n{timing}")
    assert result.failed == {"resend"}
    assert "0.396 ms after" in result.reason
    assert "expected 0.397 ms to 0.403 ms" in result.reason
