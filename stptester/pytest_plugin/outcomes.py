"""A scenario's verdict as a pytest outcome."""

from pathlib import Path

import pytest

from stptester.judge.results import ScenarioResult, Verdict
from stptester.report.sentences import sentence
from stptester.report.wording import failure_text
from stptester.text import printable


class NoVerdict(pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """Neither a pass nor the device's fault. Like pytest's own outcomes, it gets past `except Exception`."""

    # So that pytest's one-line summary has room for the message.
    __module__ = "builtins"

    def __init__(self, verdict: Verdict, text: str) -> None:
        super().__init__(text, pytrace=False)
        self.word = "INCONCLUSIVE" if verdict is Verdict.INCONCLUSIVE else "BENCH ERROR"


def raise_unless_passed(result: ScenarioResult, folder: Path) -> None:
    __tracebackhide__ = True
    if result.verdict is Verdict.SKIPPED:
        pytest.skip(printable(sentence(result.reason)))
    if result.verdict is Verdict.FAIL:
        raise AssertionError(failure_text(result, folder))
    if result.verdict is not Verdict.PASS:
        raise NoVerdict(result.verdict, failure_text(result, folder))
