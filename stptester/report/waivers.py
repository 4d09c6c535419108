"""A waiver and what it excused, in words."""

from collections.abc import Iterator

from stptester.judge.results import Excused, WaiverResult
from stptester.report.sentences import sentence
from stptester.report.wording import INDENT
from stptester.text import counted

_SHOWN_ON_A_TERMINAL = 3


def reason_of(waiver: WaiverResult) -> str:
    return waiver.reason or "no reason is given"


def effect_of(waiver: WaiverResult) -> str:
    effects = []
    if waiver.failures:
        effects.append(f"excused {counted(waiver.failures, 'check')} that did not pass")
    if waiver.unjudged:
        effects.append(f"kept {counted(waiver.unjudged, 'check')} from being made")
    return f"It {' and '.join(effects) or 'excused nothing'}."


def detail_of(excused: Excused) -> str:
    return f"rule {excused.rule}: {sentence(excused.failure) or 'not judged.'}"


def waiver_lines(waiver: WaiverResult) -> Iterator[str]:
    yield f"WAIVED  {waiver.waiver}: {reason_of(waiver)}"
    yield INDENT + effect_of(waiver)
    for excused in waiver.excused[:_SHOWN_ON_A_TERMINAL]:
        yield f"{INDENT}  {excused.scenario}, {detail_of(excused)}"
    if more := len(waiver.excused[_SHOWN_ON_A_TERMINAL:]):
        yield f"{INDENT}  ... and {more:,} more, which the reports list."
