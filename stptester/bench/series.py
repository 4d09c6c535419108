"""The traces of one run: their numbers, their file names and their start records."""

import re
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from spwlink import Link
from stptester.bench.sink import Sink
from stptester.records import FORMAT, RunHeader, ScenarioHeader, Start
from stptester.settings import Bench
from stptester.station.station import Abilities

_LONGEST_NAME = 120


class TraceSeries:
    def __init__(
        self, bench: Bench, abilities: Abilities, seed: int, run: RunHeader, folder: Path | None
    ) -> None:
        """`run` has the number of the trace before the first."""
        self._common = Start(
            FORMAT,
            bench=bench.with_simulator(None),
            seed=seed,
            observable=abilities.observable,
            driven_by=abilities.driven_by,
            simulated=abilities.simulated,
            protocol=bench.protocol,
            simulator=abilities.simulator,
        )
        self._run = run
        self._folder = folder

    def give_away(self) -> RunHeader:
        """For another series, whose first trace then has this one's next place."""
        run, self._run = self._run, replace(self._run, number=self._run.number + 1)
        return run

    def next_path(self, header: ScenarioHeader) -> Path | None:
        """With no ending."""
        return self._folder and self._folder / self._stem(header, self._run.number + 1)

    def note_life(self, last_answered: str, hung_in: str) -> None:
        """What the next trace has to know if the device does not answer its first probe."""
        self._run = replace(self._run, last_answered=last_answered, hung_in=hung_in)

    def new_sink(self, header: ScenarioHeader, attempt: int, link: Link | None) -> Sink:
        self._run = run = replace(self._run, number=self._run.number + (attempt == 1), attempt=attempt)
        start = replace(
            self._common,
            scenario=header,
            run=run,
            clock="virtual" if link and link.virtual else "host, monotonic",
            utc=utc_now(),
            byte_ns=link.byte_ns if link else 0,
            latency_ns=link.latency_ns if link else 0,
            began_ns=link.now_ns() if link and link.simulator else 0,
        )
        again = f".try{attempt}" if attempt > 1 else ""
        return Sink(start, f"{self._stem(header, run.number)}{again}.jsonl", self._folder)

    def _stem(self, header: ScenarioHeader, number: int) -> str:
        digits = max(len(str(self._run.planned)), 3) if self._run.planned else 8
        return f"{number:0{digits}}-{re.sub(r'[^A-Za-z0-9_+-]+', '-', header.id)[:_LONGEST_NAME]}"


def utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
