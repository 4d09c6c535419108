import pytest

from stptester.logic.parser import parse
from stptester.spin.export.ltl import MOST_TEMPORAL_OPERATORS, is_exportable


@pytest.mark.parametrize(
    "text",
    [
        "p <-> q",
        "AG(p -> AF q)",
        "AG AF p & A[p U q]",
        "AG(p -> A[AF q W r]) | q",
        "A[p R AG q]",
        "!EF(p & EG !q)",
        "EF p -> q",
        "!E[p U EF q]",
        "!(EF p | EG q)",
    ],
)
def test_formulas_that_mean_the_same_in_ltl(text):
    assert is_exportable(parse(text))


@pytest.mark.parametrize(
    "text",
    [
        "AF AG p",
        "AF(p & AF q)",
        "AG p | AG q",
        "AG p -> q",
        "AG p -> AG q",
        "p <-> AG q",
        "EF p",
        "!AG p",
        "AG EF p",
        "AX p",
        "!EX p",
        "AF[<=20ms] p",
        "A[p U AG q]",
        "A[p W AG q]",
        "A[AG p R q]",
        "!EG EF p",
        "!E[EF p U q]",
        "!E[p W EF q]",
        "!(EF p & EF q)",
        "AG " * (MOST_TEMPORAL_OPERATORS + 1) + "p",
        "!" * 900 + "AG p",
    ],
    ids=lambda text: text[:30],
)
def test_formulas_that_are_left_out(text):
    assert not is_exportable(parse(text))
