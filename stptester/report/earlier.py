"""The report.json of an earlier run, read back."""

import json
from collections.abc import Collection
from pathlib import Path

import msgspec

from stptester.errors import InputError
from stptester.judge.results import FORMAT, RunResult
from stptester.report.wording import TROUBLE
from stptester.text import read_text

MAX_REPORT_BYTES = 256 << 20


def read_report(run: Path) -> RunResult:
    """`run` is a run's folder, or its report.json."""
    path = run / "report.json" if run.is_dir() else run
    if run.is_dir() and not path.exists():
        raise InputError("holds no report.json; `stptester replay RUN --out DIR` makes one from traces", run)
    try:
        report = msgspec.convert(json.loads(read_text(path, MAX_REPORT_BYTES)), RunResult)
    except json.JSONDecodeError as error:
        raise InputError(f"not a report.json: {error.msg}", path, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a report.json: {error}", path) from error
    if report.format != FORMAT:
        raise InputError(f"has the format {report.format}, and this version reads {FORMAT}", path)
    return report


def not_passed(report: RunResult) -> Collection[str]:
    """The ids of the scenarios that were judged, and did not pass."""
    return dict.fromkeys(each.id for each in report.scenarios if each.verdict in TROUBLE).keys()
