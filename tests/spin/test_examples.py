"""The examples at their smallest size say what their READMEs say."""

from pathlib import Path

import pytest

from tests.spin.checking import check_file, verdicts

pytestmark = pytest.mark.needs("spin", "gcc")

EXAMPLES = Path(__file__).parents[2] / "examples"


def failing(findings):
    assert "inconclusive" not in verdicts(findings).values()
    return {name for name, verdict in verdicts(findings).items() if verdict == "fail"}


def test_the_atm_state_machine_keeps_its_limits():
    found = check_file(EXAMPLES / "atm/efsm.pml")
    assert failing(found) == set()
    assert found["unreached"].statements == []


def test_the_third_atm_property_needs_both_conditions():
    found = check_file(EXAMPLES / "atm/atm.pml", non_progress=True)
    assert failing(found) == {"paid_as_worded", "paid_below_limit", "paid_if_no_error"}
    assert found["unreached"].statements == []
    printed = [step.printed for step in found["paid_if_no_error"].counterexample.steps if step.printed]
    assert printed[-1].endswith("too_many (balance 20, withdrawals 6)")


@pytest.mark.parametrize(
    ("defines", "broken"),
    [
        (["WISHES"], {"gets_acked", "delivered_at_most_once"}),
        (["RELIABLE"], set()),
        (["RELIABLE", "NO_ACK"], {"gets_acked", "delivered_at_most_once"}),
        (["IDS=1"], {"acked_means_delivered"}),
    ],
)
def test_what_stp_iss_promises(defines, broken):
    assert failing(check_file(EXAMPLES / "stp-iss/stp-iss.pml", defines)) == broken
