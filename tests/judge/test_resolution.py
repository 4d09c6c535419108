from pathlib import Path

import pytest

from tests.trace.captures.samples import judged
from tests.trace.traffic import ACK, MESSAGE

CASES = Path(__file__).parents[1] / "trace/captures/cases"


def test_ticks_longer_than_the_deadline_settle_nothing(cli):
    result = judged(cli, (CASES / "coarse-clock-fail.pcapng").read_bytes())
    assert (result.verdict, "resolution is 100 ms" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("sent", "acked", "verdict", "words"),
    [
        ("0.00", "0.01", "pass", ""),
        ("0.00", "0.02", "inconclusive", "resolution is 10 ms"),
        ("0.00", "0.03", "fail", "no ack"),
        ("0.000", "0.019", "pass", ""),
        ("10:15:00", "10:15:01", "inconclusive", "resolution is 1 s"),
        ("10:15:00", "10:15:02", "fail", "no ack"),
        ("0.000000", "0.000000", "inconclusive", "all equal"),
    ],
)
def test_a_deadline_is_judged_as_finely_as_the_clock(cli, sent, acked, verdict, words):
    result = judged(cli, f"{sent} out {MESSAGE.hex()}\n{acked} in {ACK.hex()}".encode())
    assert (result.verdict, words in result.reason) == (verdict, True)
