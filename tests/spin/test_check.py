"""The checks are independent, and avoid the SPIN options that would give a false pass."""

import pytest

from tests.spin.checking import check, verdicts

pytestmark = pytest.mark.needs("spin", "gcc")


def test_an_assertion_neither_fails_a_claim_nor_hides_a_deadlock_or_a_broken_claim(tmp_path):
    found = check(
        tmp_path,
        """byte x;
        active proctype P() { assert(x == 1); x = 2;
          x == 3;
          x = 4 }
        ltl small { [] (x < 4) }
        ltl zero { [] (x == 0) }
        ltl reaches_two { <> (x == 2) }
        ltl reaches_four { <> (x == 4) }""",
    )
    assert verdicts(found) == {
        "assertions": "fail",
        "deadlock": "fail",
        "small": "pass",
        "zero": "fail",
        "reaches_two": "pass",
        "reaches_four": "fail",
    }
    assert [waiting.place.line for waiting in found["deadlock"].counterexample.unfinished] == [3]
    assert [statement.text for statement in found["unreached"].statements] == ["x = 4"]


def test_a_deadlock_does_not_hide_an_assertion(tmp_path):
    found = check(tmp_path, "bit x; active proctype P() { if :: skip; x :: skip; assert(x) fi }")
    assert verdicts(found) == {"assertions": "fail", "deadlock": "fail"}


def test_liveness_fails_when_the_processes_end(tmp_path):
    found = check(tmp_path, "bit x; active proctype P() { x = 0 } ltl { <> x }")
    assert verdicts(found) == {"assertions": "pass", "deadlock": "pass", "ltl_0": "fail"}
    example = found["ltl_0"].counterexample
    assert example.loop_from > example.steps[-1].number


def test_accept_and_progress_labels_have_their_own_verdicts(tmp_path):
    model = """bit x;
        active proctype P() { do :: x = 0; accept: x = 1 :: x = 0; progress: x = 1 od }
        ltl flips { [] <> x }"""
    found = check(tmp_path, model, non_progress=True)
    assert [found[name].verdict for name in ("flips", "acceptance", "non-progress")] == [
        "pass",
        "fail",
        "fail",
    ]
    example = found["non-progress"].counterexample
    assert {step.statement.text for step in example.steps if step.number >= example.loop_from} == {
        "x = 0",
        "x = 1",
    }


def test_a_never_claim_that_counts_steps_is_searched_without_reduction(tmp_path):
    model = """bit x;
        active proctype A() { x = 1 }
        active proctype B() { byte own; own = 1; own == 1; printf("%d", own) }
        never { true; x }"""
    assert check(tmp_path, model)["never_0"].verdict == "fail"


def test_a_model_that_forbids_reduction_is_searched_without_it(tmp_path):
    model = "byte x; active [2] proctype P() { x++; assert(_last < 2) }"
    assert verdicts(check(tmp_path, model)) == {"assertions": "pass", "deadlock": "pass"}


def test_a_bad_index_fails_the_assertions_and_proves_nothing_else(tmp_path):
    found = check(tmp_path, "byte a[2], i = 2; active proctype P() { a[i] = 1 } ltl p { [] (a[0] == 0) }")
    assert verdicts(found) == {"assertions": "fail", "deadlock": "inconclusive", "p": "inconclusive"}


def test_embedded_c_is_run_in_the_counterexample(tmp_path):
    model = """byte x; active proctype P() {
        do :: c_code { now.x = 7; Printf("x is %d\\n", now.x); }; x == 7 -> x = 0 od }"""
    example = check(tmp_path, model, non_progress=True)["non-progress"].counterexample
    assert example.steps[0].printed == "x is 7"
    assert example.steps[0].statement.process == "P[0]"
    assert "x = 0" in [step.statement.text for step in example.steps]


def test_an_assertion_on_a_process_number_is_not_reduced_away(tmp_path):
    found = check(tmp_path, "init { run worker() } active proctype worker() { assert(_pid < 2) }")
    assert found["assertions"].verdict == "fail"


def test_no_deadlock_does_not_claim_that_no_process_waits(tmp_path):
    model = """bit tick; byte credit;
        active proctype timer() { do :: tick = 1 - tick od }
        active proctype sender() { credit > 0 -> credit-- }"""
    found = check(tmp_path, model)["deadlock"]
    assert (found.verdict, "never deadlock" in found.formula) == ("pass", True)


def test_a_claim_on_an_exclusive_channel_is_judged(tmp_path):
    found = check(
        tmp_path,
        """chan c = [2] of { byte };
        active proctype S() { xs c; c ! 1; c ! 2 }
        active proctype R() { xr c; c ? _; c ? _ }
        ltl never_full { [] (len(c) < 2) }
        ltl bounded { [] (len(c) < 3) }""",
    )
    assert (verdicts(found)["never_full"], verdicts(found)["bounded"]) == ("fail", "pass")
