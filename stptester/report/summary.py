"""The parts of a run's summary that the terminal and the HTML report share: causes and waivers."""

from collections.abc import Iterator
from pathlib import Path

from stptester.judge.causes import example_rank
from stptester.judge.reasons import FATAL, ReasonCode
from stptester.judge.results import (
    Cause,
    CheckResult,
    Excused,
    RunResult,
    ScenarioResult,
    Verdict,
    WaiverResult,
)
from stptester.report.sentences import sentence
from stptester.report.wording import INDENT, finding_lines, findings, headline, indented, rules_named
from stptester.text import counted, printable

_SCENARIOS_NAMED = 4
_FATAL_TITLES = {ReasonCode.CRASHED: "the simulation failed", ReasonCode.HUNG: "the device hung"}

_EXCUSED_NAMED = 3


def example_of(cause: Cause, run: RunResult) -> tuple[ScenarioResult, list[CheckResult]]:
    """The cause's smallest example: a scenario, and its checks of that rule that share one counterexample."""
    examples = (
        (scenario, own)
        for scenario in run.scenarios
        if scenario.id == cause.scenarios[0] and scenario.verdict is Verdict.FAIL
        for checks in findings(scenario)
        if (own := [check for check in checks if _belongs(check, cause)])
    )
    return min(examples, key=lambda each: (not _has_note(each[1][0]), example_rank(each[0], each[1][0])))


def _belongs(check: CheckResult, cause: Cause) -> bool:
    is_fatal = check.reason.code in FATAL or cause.reason_code in FATAL
    return check.reason.code is cause.reason_code if is_fatal else check.rule == cause.rule


def cause_title(cause: Cause, run: RunResult) -> str:
    fatal = _FATAL_TITLES.get(cause.reason_code)
    what = f"{fatal} (rule {cause.rule})" if fatal else f"rule {cause.rule}"
    scenarios = counted(len(cause.scenarios), "scenario")
    if cause.runs <= len(cause.scenarios):
        return f"{what}, in {scenarios}"
    # A long soak counts all its failures, but lists only the first ones.
    listed = sum(each.verdict is Verdict.FAIL for each in run.scenarios)
    at_least = "at least " if listed < run.counts.get(Verdict.FAIL, 0) else ""
    return f"{what}, in {at_least}{cause.runs:,} runs of {scenarios}"


def _has_note(check: CheckResult) -> bool:
    """An example with a note is clearer: the note says what came and what was expected."""
    return any(entry.marked and entry.note for entry in check.counterexample)


def cause_facts(cause: Cause) -> Iterator[str]:
    if cause.only:
        yield f"Only packets of this kind failed: {', '.join(cause.only)}."
    if cause.also_failed:
        yield f"Other rules that failed in the same scenarios: {', '.join(cause.also_failed)}."


def cause_text(number: int, cause: Cause, run: RunResult, folder: Path) -> str:
    scenario, checks = example_of(cause, run)
    others = cause.scenarios[1:]
    more = f" and {len(others) - _SCENARIOS_NAMED:,} more" if len(others) > _SCENARIOS_NAMED else ""
    lines = [
        f"CAUSE {number} of {len(run.causes)}: {cause_title(cause, run)}",
        *indented(cause_facts(cause)),
        headline(Verdict.FAIL, scenario.id, rules_named(checks, run.protocol)),
        *finding_lines(scenario, checks, folder),
        *indented([f"Also in: {', '.join(others[:_SCENARIOS_NAMED])}{more}"] if others else []),
    ]
    return "\n".join(map(printable, lines))


def reason_of(waiver: WaiverResult) -> str:
    return waiver.reason or "no reason is given"


def effect_of(waiver: WaiverResult) -> str:
    effects = []
    if waiver.failures:
        effects.append(f"excused {counted(waiver.failures, 'check')} that did not pass")
    if waiver.unjudged:
        effects.append(f"kept {counted(waiver.unjudged, 'check')} from running")
    return f"This waiver {' and '.join(effects) or 'excused nothing'}."


def detail_of(excused: Excused) -> str:
    return f"rule {excused.rule}: {sentence(excused.failure) or 'not judged.'}"


def waiver_lines(waiver: WaiverResult) -> Iterator[str]:
    yield f"WAIVED  {waiver.waiver}: {reason_of(waiver)}"
    yield INDENT + effect_of(waiver)
    for excused in waiver.excused[:_EXCUSED_NAMED]:
        yield f"{INDENT}  {excused.scenario}, {detail_of(excused)}"
    if more := len(waiver.excused[_EXCUSED_NAMED:]):
        yield f"{INDENT}  ... and {more:,} more, which the reports list."
