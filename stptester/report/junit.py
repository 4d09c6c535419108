"""junit.xml: a test case for each scenario, and one for the run if they do not explain its verdict."""

from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stptester.judge.results import RunResult, ScenarioResult, Verdict, worst
from stptester.report import wording
from stptester.report.sentences import sentence
from stptester.text import SECOND, printable

_PROPERTIES = (
    *("verdict", "unit", "firmware", "operator", "link"),
    *("tool_version", "tool_commit", "judged_by_version", "bench_sha256", "seed"),
)
# JUnit has no word for inconclusive, and CI shows a skip as harmless.
_TAGS = {
    Verdict.FAIL: "failure",
    Verdict.ERROR: "error",
    Verdict.INCONCLUSIVE: "error",
    Verdict.SKIPPED: "skipped",
}


def junit_xml(run: RunResult, folder: Path) -> bytes:
    root = Element("testsuites", name="stptester")
    suite = _add(root, "testsuite", name=_suite_name(run))
    if run.began_utc:
        suite.set("timestamp", printable(run.began_utc[: len("2026-01-05T10:15:00")]))
    _add_properties(suite, run)
    repeats: Counter[str] = Counter()
    for scenario in run.scenarios:
        repeats[scenario.id] += 1
        _add_scenario(suite, scenario, repeats[scenario.id], folder)
    for scenario_id in run.not_run:
        why = "Not run yet." if run.still_running else "Not run: the run ended before this scenario."
        _add(_add_case(suite, scenario_id, 1, 0), "skipped", message=why)
    _add_run_verdict(suite, run)
    totals = _totals(suite, run)
    suite.attrib |= totals
    # The schema of Jenkins' xUnit plugin has no `skipped` on the root.
    root.attrib |= {name: total for name, total in totals.items() if name != "skipped"}
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})


def _suite_name(run: RunResult) -> str:
    """Each class name begins with it too, since GitLab does not show the suite's."""
    marks = ", ".join(wording.marks_of(run))
    return f"stptester ({marks})" if marks else "stptester"


def _add_properties(suite: Element, run: RunResult) -> None:
    properties = _add(suite, "properties")
    for name in _PROPERTIES:
        if (value := getattr(run, name)) not in ("", None):
            _add(properties, "property", name=name, value=str(value))
    for name, value in run.fields.items():
        _add(properties, "property", name=f"report.{name}", value=value)
    _add(properties, "property", name="counts", value=wording.format_tally(run.counts))


def _add_case(suite: Element, scenario_id: str, repeat: int, duration_ns: int) -> Element:
    return _add(
        suite,
        "testcase",
        classname=".".join([suite.attrib["name"], *scenario_id.split("/")[:-1]]),
        # CI servers merge cases that have the same name.
        name=scenario_id if repeat == 1 else f"{scenario_id} #{repeat}",
        time=_seconds(duration_ns),
    )


def _add_scenario(suite: Element, scenario: ScenarioResult, repeat: int, folder: Path) -> None:
    case = _add_case(suite, scenario.id, repeat, scenario.duration_ns)
    reason = sentence(scenario.reason)
    if scenario.verdict is Verdict.SKIPPED:
        _add(case, _TAGS[scenario.verdict], message=reason)
    elif scenario.verdict is not Verdict.PASS:
        _add_trouble(case, scenario.verdict, reason).text = wording.failure_text(scenario, folder)
    if scenario.notes:
        _add(case, "system-out").text = "\n".join(map(printable, scenario.notes))


def _add_trouble(case: Element, verdict: Verdict, reason: str) -> Element:
    return _add(case, _TAGS[verdict], type=verdict.value, message=reason)


def _add_run_verdict(suite: Element, run: RunResult) -> None:
    of_scenarios = worst([Verdict.PASS, *(scenario.verdict for scenario in run.scenarios)])
    if run.trouble:
        verdict = Verdict.ERROR
    elif worst([run.verdict, of_scenarios]) is not of_scenarios:
        verdict = run.verdict
    elif run.interrupted:
        verdict = Verdict.INCONCLUSIVE
    else:
        return
    case = _add(
        suite, "testcase", classname=suite.attrib["name"], name="the run as a whole", time=_seconds(0)
    )
    reason = wording.run_reason(run) or wording.format_tally(run.counts)
    _add_trouble(case, verdict, reason).text = printable(reason)


def _totals(suite: Element, run: RunResult) -> dict[str, str]:
    tags = Counter(element.tag for element in suite.iter())
    return {
        "tests": str(tags["testcase"]),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "skipped": str(tags["skipped"]),
        "time": _seconds(sum(scenario.duration_ns for scenario in run.scenarios)),
    }


def _seconds(nanoseconds: int) -> str:
    return f"{nanoseconds / SECOND:.3f}"
