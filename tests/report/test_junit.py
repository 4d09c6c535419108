import re
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stptester.judge.results import Verdict
from stptester.report.junit import junit_xml
from stptester.report.wording import failure_text
from tests.report.runs import HOSTILE, hostile_run, run_of, scenario


def suite_of(run):
    return fromstring(junit_xml(run, Path("logs"))).find("testsuite")


def outcomes(suite):
    return [[(child.tag, child.get("type")) for child in case] for case in suite.iter("testcase")]


def test_each_verdict_has_its_own_outcome():
    suite = suite_of(run_of(*map(scenario, Verdict), simulated=True))
    assert outcomes(suite) == [
        [("skipped", None)],
        [],
        [("error", "inconclusive")],
        [("error", "error")],
        [("failure", "fail")],
    ]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "1", "2", "1"]
    assert len({case.get("name") for case in suite.iter("testcase")}) == 5
    assert suite.find("testcase/failure").text == failure_text(scenario(), Path("logs"))
    assert "SIMULATED" in suite.get("name")


@pytest.mark.parametrize(
    "run",
    [
        run_of(
            scenario(Verdict.PASS), verdict=Verdict.INCONCLUSIVE, reason="A required rule was not judged."
        ),
        run_of(scenario(Verdict.SKIPPED), verdict=Verdict.INCONCLUSIVE),
        run_of(scenario(Verdict.PASS), interrupted=True),
        run_of(verdict=Verdict.INCONCLUSIVE),
    ],
)
def test_a_run_that_did_not_pass_is_never_green(run):
    suite = suite_of(run)
    assert outcomes(suite)[-1] == [("error", "inconclusive")]
    assert suite.get("errors") == "1"
    assert suite.find("testcase/error").get("message")


def test_it_keeps_to_the_schema_of_the_xunit_plugin_for_jenkins():
    totals = {"name", "tests", "failures", "errors"}
    outcome = (set(), {"type", "message"}, set())
    # What junit-10.xsd demands of each element, what else it allows, and the children that it allows.
    schema = {
        "testsuites": (set(), {*totals, "time"}, {"testsuite"}),
        "testsuite": (totals, {"time", "skipped", "timestamp"}, {"properties", "testcase"}),
        "properties": (set(), set(), {"property"}),
        "property": ({"name", "value"}, set(), set()),
        "testcase": ({"name"}, {"time", "classname"}, {"skipped", "error", "failure", "system-out"}),
        "system-out": (set(), set(), set()),
    } | dict.fromkeys(("skipped", "error", "failure"), outcome)
    run = run_of(*(scenario(verdict, notes=("a note",)) for verdict in Verdict), interrupted=True)
    elements = list(fromstring(junit_xml(run, Path("logs"))).iter())
    assert {element.tag for element in elements} == set(schema)
    for element in elements:
        required, optional, children = schema[element.tag]
        assert required <= set(element.attrib) <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))


def test_every_class_name_has_the_marks():
    suite = suite_of(run_of(scenario(), simulated=True, provisional_layout=True, interrupted=True))
    marks = [case.get("classname").partition(".")[0] for case in suite.iter("testcase")]
    assert marks == ["stptester (SIMULATED, PROVISIONAL LAYOUT)"] * 2


def test_a_run_that_passed_is_green():
    assert outcomes(suite_of(run_of(scenario(Verdict.PASS)))) == [[]]


def test_foreign_text_adds_no_element():
    root = fromstring(junit_xml(hostile_run(), Path(HOSTILE)))
    assert root.find(".//script") is None
    assert "<script>alert(1)</script>]]>&x;" in root.find(".//failure").text


@given(st.text(st.characters(exclude_categories=())))
def test_it_parses_whatever_a_device_printed(text):
    suite = suite_of(run_of(scenario(Verdict.ERROR, id=text, reason=text, notes=(text,)), unit=text))
    assert suite.get("errors") == "1"
