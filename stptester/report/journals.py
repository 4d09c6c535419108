"""The files of a run that grow as it goes: each measured time, and each call of a hook."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from stptester.errors import BenchError
from stptester.judge.results import HookCall, ScenarioResult
from stptester.report.matrix import as_text

TIMINGS = "timings.csv"
HOOK_CALLS = "hook-calls.log"

_COLUMNS = (
    "what",
    "ns",
    "uncertainty_ns",
    "low_limit_ns",
    "high_limit_ns",
    "scenario",
    "trace",
    "packet",
    "t_ns",
)


@dataclass(frozen=True)
class Journals:
    #: With None, nothing is written.
    folder: Path | None = None

    def add_timings(self, result: ScenarioResult) -> None:
        if not (self.folder and result.samples):
            return
        text = io.StringIO()
        table = csv.writer(text)
        if not (self.folder / TIMINGS).exists():
            table.writerow(_COLUMNS)
        place = as_text(result.id), as_text(result.trace)
        for measured, uncertainty_ns, t, packet in result.samples:
            limits = measured.low_ns, measured.high_ns
            table.writerow((as_text(measured.what), measured.ns, uncertainty_ns, *limits, *place, packet, t))
        _append(self.folder / TIMINGS, text.getvalue().encode())

    def add_hook(self, call: HookCall) -> None:
        if self.folder:
            _append(self.folder / HOOK_CALLS, msgspec.json.encode(call) + b"\n")


def hook_calls_in(folder: Path) -> Iterator[HookCall]:
    with suppress(FileNotFoundError), (folder / HOOK_CALLS).open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError):  # A full disk cut it.
                yield msgspec.json.decode(line, type=HookCall)


def _append(path: Path, data: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise BenchError(f"cannot write {path}: {error.strerror}") from error
