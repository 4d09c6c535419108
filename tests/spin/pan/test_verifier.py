"""The bounds of a search grow as needed, and reaching a limit is never a pass."""

import pytest

from stptester.spin.pan.verifier import FIRST_DEPTH, Limits
from tests.spin.checking import check, verdicts

pytestmark = pytest.mark.needs("spin", "gcc")

COUNT_TO = "int x; active proctype P() {{ do :: x < {0} -> x++ :: else -> break od; {1} }}\n"


def test_the_search_deepens_and_replays_only_the_end_of_a_long_run(tmp_path):
    result = check(tmp_path, COUNT_TO.format(60_000, "assert(false)"))["assertions"]
    assert result.verdict == "fail"
    assert result.statistics.depth > FIRST_DEPTH
    assert result.counterexample.skipped > 100_000
    assert result.counterexample.steps[-3].effects == ["x = 60000"]


def test_the_state_vector_grows(tmp_path):
    model = "int a[1000]; active proctype P() { a[999] = 1; assert(a[999]) }"
    assert verdicts(check(tmp_path, model)) == {"assertions": "pass", "deadlock": "pass"}


@pytest.mark.parametrize(
    ("model", "limits", "reason"),
    [
        (COUNT_TO.format(1000, "assert(false)"), Limits(depth=100), "depth limit of 100"),
        (COUNT_TO.format(10**6, "skip"), Limits(memory_mb=16), "out of memory"),
        ("int a[1000]; active proctype P() { a[1] = a[2] }", Limits(vector_bytes=1024), "1,024 bytes"),
        ("active proctype P() { c_code { for (;;) ; } }", Limits(seconds=0.1), "within 0.1 s"),
        ("active proctype P() { c_code { abort(); } }", Limits(), "signal 6"),
    ],
    ids=["depth", "memory", "vector", "time", "crash"],
)
def test_an_incomplete_search_is_inconclusive(tmp_path, model, limits, reason):
    found = check(tmp_path, model, limits=limits)
    assert verdicts(found) == {"assertions": "inconclusive", "deadlock": "inconclusive"}
    assert reason in found["assertions"].reason
    assert found["unreached"].statements is None


def test_an_error_beside_a_path_that_is_too_deep_is_still_found(tmp_path):
    model = "int x; active proctype P() { do :: x++ :: x == 1 -> assert(false) od }"
    assert check(tmp_path, model, limits=Limits(depth=100))["assertions"].verdict == "fail"


def test_a_wandering_counterexample_is_replaced_by_a_short_one(tmp_path):
    model = "int x; active proctype P() { end: do :: x < 500 -> x++ :: assert(x == 0) od }"
    result = check(tmp_path, model)["assertions"]
    assert result.statistics.depth >= 1000
    assert len(result.counterexample.steps) <= 40
