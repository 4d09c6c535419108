import numpy as np
import pytest

from stptester.logic.parser import FormulaError, parse
from stptester.logic.traces.check import check_trace
from stptester.logic.traces.evidence import MAX_EVIDENCE_ROWS, Evidence
from stptester.logic.traces.table import StateTable


def check(text, trace, end=100, cut=False, **options):
    """`trace` lists time:packet:atoms."""
    fields = (state.split(":") for state in trace.split())
    states = [(int(time), int(packet), atoms.split(",")) for time, packet, atoms in fields]
    return check_trace(parse(text), StateTable.from_states(states, end, cut), **options)


def test_one_ack_does_not_answer_two_messages():
    trace = "1:1:snd 2:2:snd 3:2:ack"
    assert check("AG(snd -> AF ack)", trace).evidence == Evidence((0,), 0, missing="ack", reached_end=True)
    assert check("AG(snd -> AF ack)", trace, over="timeline").holds is True


@pytest.mark.parametrize(("time", "holds"), [(29, False), (30, True), (50, True), (51, False)])
def test_both_ends_belong_to_a_window(time, holds):
    assert check("AG(p -> AF[20ns, 40ns] q)", f"10:1:p {time}:1:q").holds is holds


@pytest.mark.parametrize(
    ("end", "cut", "holds"), [(30, False, False), (29, False, None), (30, True, None), (31, True, False)]
)
def test_a_window_past_the_observation_is_unknown(end, cut, holds):
    assert check("AG(p -> AF[<=20ns] q)", "10:1:p", end, cut).holds is holds


@pytest.mark.parametrize(("time", "holds"), [(11, True), (25, True), (26, None), (35, None), (36, False)])
def test_slack_blurs_a_deadline(time, holds):
    assert check("AG(p -> AF[<=20ns] q)", f"10:1:p {time}:1:q", slack_ns=5).holds is holds


def test_named_bounds():
    durations = {"resend": 20, "tolerance(resend)": 25}
    text = "AG(p -> AF[resend - tolerance(resend), 2*resend + 1ns] q)"
    assert check(text, "10:1:p", durations=durations).evidence.window == (10, 51)
    with pytest.raises(FormulaError, match="above its upper end"):
        check("AF[resend, 5ns] q", "", durations=durations)


@pytest.mark.parametrize(
    ("text", "whole", "cut"),
    [("AX end", True, None), ("AG !p", True, None), ("EF p", False, None), ("start", True, True)],
)
def test_the_empty_trace(text, whole, cut):
    assert (check(text, "").holds, check(text, "", 0, cut=True).holds) == (whole, cut)


@pytest.mark.parametrize(
    ("text", "trace", "expected"),
    [
        ("AG(p -> AF q)", "1:1:r", (True, True, 0)),
        ("AG(p -> AF q)", "1:1:p 2:2:p,q 3:1:q", (True, False, 2)),
        ("AG(p -> q) & AG(r -> r)", "1:1:r", (True, True, 1)),
        ("EF(p & r) & AG(r & p -> q)", "1:1:r", (False, True, 0)),
        ("EF p & AG(p -> q) & AG !r", "1:1:r", (False, False, 0)),
        ("AG(p -> q) & AG !r", "1:1:r", (False, False, 0)),
        ("EF q & AG(p -> q)", "1:1:r", (False, False, 0)),
        ("AG !p", "1:1:r", (True, False, 0)),
    ],
)
def test_vacuity(text, trace, expected):
    outcome = check(text, trace)
    assert (outcome.holds, outcome.vacuous, outcome.triggers) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("EF z", Evidence(missing="z", reached_end=True)),
        ("AG !r", Evidence((1, 2), culprit=2)),
        ("AG !q & AG !r", Evidence((1, 2), culprit=2)),
        ("AG(p -> q)", Evidence((0,), 0, 0)),
        ("AG(p -> AX q)", Evidence((1, 2), 1, 2)),
        ("AG(q -> AX r)", Evidence((0, 3), 3, missing="r", reached_end=True)),
        ("AG(p -> A[p U q])", Evidence((1, 2), 1, 2)),
        ("AG(p -> A[!z U q])", Evidence((1, 2), 1, missing="q", reached_end=True)),
        ("AG(p -> A[!r W q])", Evidence((1, 2), 1, 2)),
        ("A[z R !(q | r)]", Evidence((1, 2), culprit=2)),
        ("AF q", Evidence((1, 2), missing="q", reached_end=True)),
        ("AG(p -> z | AF[<=5ns] q)", Evidence((0, 3), 0, missing="q", window=(10, 15))),
        ("AG(p -> AG[<=10ns] !r)", Evidence((1, 2), 1, 2, window=(20, 30))),
        ("AG(p -> !EF r)", Evidence((1, 2), 1, 2)),
        ("AG(q -> AG[<=1s] !r)", Evidence((0, 3), 3, window=(40, 10**9 + 40), reached_end=True)),
    ],
)
def test_evidence(text, expected):
    assert check(text, "10:9:p 20:2:p 30:2:r 40:9:q").evidence == expected


def test_long_evidence_keeps_its_beginning_trigger_and_culprit():
    trace = " ".join(f"{row}:1:{ {300: 'p', 700: 'r'}.get(row, 'x') }" for row in range(1000))
    states = check("AG(p -> AG !r)", trace, 1000).evidence.states
    assert len(states) <= MAX_EVIDENCE_ROWS
    assert (states[0], 300 in states, states[-1]) == (0, True, 700)


def test_windows_on_more_rows_than_are_scanned_at_once():
    rows = np.arange(200_000)
    times = rows * 10
    times[150_001:] += 1
    table = StateTable(times, rows // 3, (rows % 3).astype(np.int32), [{"p"}, {"x"}, {"q"}], 10**7, False)
    outcome = check_trace(parse("AG(p -> AF[15ns, 20ns] q)"), table)
    assert (outcome.holds, outcome.evidence.states) == (False, (150_000, 150_001, 150_002))


def test_deep_and_wide_formulas():
    assert check("AX " * 1000 + "p", "1:1:p").evidence.missing
    assert check("EF(" + " & ".join(f"!a{n}" for n in range(1000)) + ")", "1:1:p").holds is True
