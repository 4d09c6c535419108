"""The report.json of an earlier run, read back."""

import json
import re
from collections.abc import Collection
from math import ceil
from pathlib import Path

import msgspec

from stptester.errors import InputError
from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import FORMAT, RunResult, ScenarioResult
from stptester.report.wording import TROUBLE
from stptester.text import read_text

MAX_REPORT_BYTES = 256 << 20


def read_report(run: Path) -> RunResult:
    """`run` is a run's folder, or its report.json."""
    path = run / "report.json" if run.is_dir() else run
    if run.is_dir() and not path.exists():
        raise InputError("holds no report.json; `stptester replay RUN --out DIR` makes one from traces", run)
    try:
        report = msgspec.convert(
            json.loads(read_text(path, MAX_REPORT_BYTES)), RunResult, dec_hook=_stored_reason
        )
    except json.JSONDecodeError as error:
        raise InputError(f"not a report.json: {error.msg}", path, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a report.json: {error}", path) from error
    if report.format != FORMAT:
        raise InputError(f"has the format {report.format}, and this version reads {FORMAT}", path)
    return report


def _stored_reason(_: type, text: object) -> Reason:
    if not isinstance(text, str):
        raise TypeError("Expected `str`")
    return Reason(ReasonCode.FROM_REPORT, note=text) if text else NO_REASON


def to_run_again(report: RunResult) -> tuple[Collection[str], int]:
    """The ids of the scenarios, and how many rounds of them repeat all that did not pass.

    What failed in a later round may need all that came before it, so then no scenario is left out.
    """
    troubled = [each for each in report.scenarios if each.verdict in TROUBLE]
    every_id = dict.fromkeys(each.id for each in report.scenarios)
    rounds = max((ceil(_place_in_run(each) / len(every_id)) for each in troubled), default=0)
    return (every_id if rounds > 1 else dict.fromkeys(each.id for each in troubled)).keys(), rounds


def _place_in_run(scenario: ScenarioResult) -> int:
    """A run's traces are named by it."""
    number = re.match(r"(\d{3,8})-", Path(scenario.trace).name)
    return int(number[1]) if number else 1
