"""A run's folder, and the reports in it."""

import errno
import json
import re
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec

from stptester.errors import BenchError, InputError
from stptester.files import replacing
from stptester.judge.reasons import Reason
from stptester.judge.results import RunResult, TimelineEntry
from stptester.report.compliance import compliance_csv
from stptester.report.journals import HOOK_CALLS, TIMINGS
from stptester.report.junit import junit_xml
from stptester.report.matrix import matrix_csv
from stptester.report.sentences import sentence

LOGS = Path("logs")
RESUME_FILE = "resume.json"

_REPORTS = ("report.html", "junit.xml", "report.json", "matrix.csv", "compliance.csv")
_OF_A_RUN = (*_REPORTS, RESUME_FILE, TIMINGS, HOOK_CALLS)
_TRACE_ENDINGS = (".jsonl", ".jsonl.gz")
_COMMAND_IN_URL = re.compile(r"^\s*hdl://[^?]+", re.IGNORECASE)
_NOT_IN_JSON = {
    "timeline",
    "entries_before",
    "entries_after",
    "structure",
    "labels",
    "failed_states",
    "omissions",
    "origin",
    "samples",
    "findings",
    "observed",
    "waveforms",
}


def new_run_folder(out: Path | None, option: str = "--out") -> Path:
    """Makes `logs/<UTC time>/`, or the folder given, which may exist if it holds no earlier run."""
    try:
        return _new_dated_folder() if out is None else _unused_folder(out, option)
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        problem = f"cannot be used as the run's folder: {cause}"
        if error.errno == errno.ENOSPC:
            raise BenchError(f"{out or LOGS}: {problem}") from error
        raise InputError(f"{problem}; choose another with {option}", out or LOGS) from error


def _new_dated_folder() -> Path:
    LOGS.mkdir(exist_ok=True)
    name = f"{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"
    folder, suffixes = LOGS / name, count(2)
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = LOGS / f"{name}-{next(suffixes)}"


def _unused_folder(folder: Path, option: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(folder.iterdir()):
        if path.name.lower() in _OF_A_RUN or path.name.lower().endswith(_TRACE_ENDINGS):
            raise InputError(
                f"holds an earlier run ({path.name}), which is never overwritten; choose another {option}",
                folder,
            )
    return folder


def keep_bench_file(bench: Path | None, folder: Path) -> None:
    """Copies it to bench.toml or, if another file has that name, to bench-2.toml and so on."""
    if bench is None:
        return
    if bench.parent.samefile(folder):
        return
    content = _without_commands(bench.read_bytes())
    for name in chain(["bench.toml"], (f"bench-{number}.toml" for number in count(2))):
        copy = folder / name
        if not copy.exists():
            copy.write_bytes(content)
        if copy.is_file() and copy.read_bytes() == content:
            return


def url_without_command(url: str) -> str:
    return _COMMAND_IN_URL.sub("hdl://", url)


def _without_commands(bench: bytes) -> bytes:
    """A run's folder is passed on to others, so nothing in it may start a program."""
    import tomlkit

    document, changed = tomlkit.parse(bench.decode("utf-8-sig")), False
    for name in [name for name in document if name.lower() == "hooks"]:
        del document[name]
        changed = True
    for link in (table for name, table in document.items() if name.lower() == "link"):
        for key in list(link):
            if key.lower() == "simulator":
                del link[key]
                changed = True
            elif key.lower() == "url" and _COMMAND_IN_URL.match(link[key]):
                link[key], changed = url_without_command(link[key]), True
    return document.as_string().encode() if changed else bench


def write_reports(run: RunResult, folder: Path, interim: bool = False) -> None:
    """No report is replaced until all are on the disk, so a full disk leaves the earlier ones whole.

    An interim report that another program has open is left for the next time.
    """
    from stptester.report.html import report_html  # jinja2 is slow to import

    contents = {
        "report.html": report_html(run).encode(),
        "junit.xml": junit_xml(run, folder),
        "report.json": _report_json(run),
    }
    if run.requirements:
        contents["matrix.csv"] = matrix_csv(run)
    if run.clauses:
        contents["compliance.csv"] = compliance_csv(run)
    try:
        with ExitStack() as drafts:
            for name, content in contents.items():
                drafts.enter_context(replacing(folder / name, insist=not interim)).write_bytes(content)
    except OSError as error:
        raise BenchError(
            f"cannot write the reports in {folder}: {error.strerror}; "
            "`stptester replay` can make them later from the traces"
        ) from error


def _report_json(run: RunResult) -> bytes:
    # json, unlike msgspec, can write a file name that is not valid Unicode.
    return json.dumps(run, indent=2, default=_for_json).encode() + b"\n"


def _for_json(value: Any) -> object:
    if isinstance(value, Reason):
        return sentence(value)
    if isinstance(value, TimelineEntry):
        return msgspec.to_builtins(value, enc_hook=int)  # It leaves out what does not apply.
    table = {key: each for key, each in msgspec.structs.asdict(value).items() if key not in _NOT_IN_JSON}
    if isinstance(table.get("reason"), Reason):
        table["reason_code"] = table["reason"].code
    return table
