"""The traces of one run: their numbers, their file names and their start records."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from spwlink import Link
from stptester.commit import commit
from stptester.records import RunHeader, ScenarioHeader, Start
from stptester.trace.recorder import Recorder

_LONGEST_NAME = 120


@dataclass
class TraceSeries:
    #: What all the start records share.
    common: Start
    #: It has the number of the latest trace.
    run: RunHeader
    #: With None, the traces stay in memory.
    folder: Path | None = None

    def change(self, **fields: object) -> None:
        self.run = replace(self.run, **fields)

    def next_path(self, header: ScenarioHeader) -> Path | None:
        """With no ending."""
        return self.folder and self.folder / self._stem(header, self.run.number + 1)

    def recorder(self, header: ScenarioHeader, attempt: int, link: Link | None) -> Recorder:
        self.change(number=self.run.number + (attempt == 1))
        # A run that is resumed keeps the try that was cut short.
        while self.folder and (self.folder / self._name(header, attempt)).exists():
            attempt += 1
        self.change(attempt=attempt, tool_commit=commit() if self.folder else "")
        return Recorder(self.start(header, link), self.folder and self.folder / self._name(header, attempt))

    def earlier_tries(self, header: ScenarioHeader) -> tuple[str, ...]:
        """The traces of the latest scenario, but for its last."""
        return tuple(self._name(header, attempt) for attempt in range(1, self.run.attempt))

    def start(self, header: ScenarioHeader, link: Link | None) -> Start:
        return replace(
            self.common,
            scenario=header,
            run=self.run,
            clock="virtual" if link and link.virtual else "host, monotonic",
            utc=utc_now(),
            byte_ns=link.byte_ns if link else 0,
            latency_ns=link.latency_ns if link else 0,
            began_ns=link.now_ns() if link and link.simulator else 0,
        )

    def _name(self, header: ScenarioHeader, attempt: int) -> str:
        again = f".try{attempt}" if attempt > 1 else ""
        return f"{self._stem(header, self.run.number)}{again}.jsonl"

    def _stem(self, header: ScenarioHeader, number: int) -> str:
        digits = max(len(str(self.run.planned)), 3) if self.run.planned else 8
        return f"{number:0{digits}}-{re.sub(r'[^A-Za-z0-9_+-]+', '-', header.id)[:_LONGEST_NAME]}"


def utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
