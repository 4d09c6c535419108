"""A run on standard output while it lasts: a line for each scenario, and the state of a soak."""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from threading import Event, RLock, Thread
from typing import Self

from stptester.judge.results import ScenarioResult, Verdict
from stptester.report import wording
from stptester.report.sentences import sentence
from stptester.report.terminal import print_lines
from stptester.report.wording import TROUBLE, headline
from stptester.text import counted, printable, write_output

PIPED_STATUS_EVERY_S = 60


class Progress:
    """A line for each finished scenario and, on a terminal, a live line for the one under way."""

    def __init__(self, folder: Path, total: int | None) -> None:
        self._folder = folder
        self._total = total
        self._counts: Counter[Verdict] = Counter()
        self._live_lines: list[str] = []
        self._lock = RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._show_live([])

    def begin(self, scenario_id: str) -> None:
        place = f"{self._counts.total() + 1}" + (f"/{self._total}" if self._total else "")
        so_far = f"  ({wording.format_counts(self._counts)})" if self._counts else ""
        self._show_live([f"[{place}] {scenario_id}{so_far}"])

    def count(self, result: ScenarioResult) -> None:
        """Without a line of its own."""
        self._counts[result.verdict] += 1

    def finish(self, result: ScenarioResult) -> None:
        self.count(result)
        detail = "" if result.verdict is Verdict.PASS else sentence(result.reason)
        self._show_live([])
        print_lines([headline(result.verdict, result.id, detail)])

    def say(self, text: str) -> None:
        with self._lock:
            under_way = self._live_lines
            self._show_live([])
            print_lines(text.split("\n"))
            self._show_live(under_way)

    def _show_live(self, lines: list[str]) -> None:
        if not sys.stdout.isatty() or not (lines or self._live_lines):
            return
        # The cursor goes back by rows, so each line is kept to one row, of narrow characters.
        width = shutil.get_terminal_size().columns - 1
        with self._lock:
            erase = "\x1b[A".join([f"\r{'':{width}}\r"] * len(self._live_lines))
            self._live_lines = [
                printable(line).encode("ascii", "backslashreplace").decode()[:width] for line in lines
            ]
            write_output(erase + "\n".join(self._live_lines))


class SoakProgress(Progress):
    """Lines only for what did not pass. The state is live on a terminal, and piped once a minute."""

    def __init__(
        self,
        folder: Path,
        seconds: float | None,
        spent_s: float = 0,
        clock: Callable[[], float] = time.monotonic,
        packets: int | None = None,
    ) -> None:
        super().__init__(folder, None)
        self._seconds, self._most_packets = seconds, packets
        self._clock = clock
        self._printed = clock()
        self._began = self._printed - spent_s
        self._packets = 0
        self._failures: Counter[str] = Counter()
        self._latest = ""
        self._over = Event()
        self._ticker = Thread(target=self._tick_until_over, daemon=True)

    def __enter__(self) -> Self:
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._ticker.join()
        super().__exit__()

    def begin(self, scenario_id: str) -> None:
        self.tick()

    def count(self, result: ScenarioResult) -> None:
        with self._lock:
            super().count(result)
            self._packets += result.packets
            if rules := [*dict.fromkeys(each.rule for each in result.checks if each.verdict is Verdict.FAIL)]:
                self._failures.update(rules)
                self._latest = f"{', '.join(rules)} in {result.trace}"

    def finish(self, result: ScenarioResult) -> None:
        self.count(result)
        if result.verdict in TROUBLE:
            # The id does not tell which round it was.
            detail = f"{sentence(result.reason)}    {wording.trace_path(result, self._folder)}"
            self.say(headline(result.verdict, result.id, detail))

    def tick(self) -> None:
        with self._lock:
            if sys.stdout.isatty():
                self._show_live(self._state())
            elif self._clock() - self._printed >= PIPED_STATUS_EVERY_S:
                self._printed += (
                    (self._clock() - self._printed) // PIPED_STATUS_EVERY_S * PIPED_STATUS_EVERY_S
                )
                print_lines([" ".join(self._state())])

    def _tick_until_over(self) -> None:
        while not self._over.wait(1):
            self.tick()

    def _state(self) -> list[str]:
        elapsed_s = int(self._clock() - self._began)
        times = f"{timedelta(seconds=elapsed_s)} elapsed"
        if self._seconds is not None:
            times += f", {timedelta(seconds=max(int(self._seconds) - elapsed_s, 0))} left"
        goal = f" of {self._most_packets:,}" if self._most_packets else ""
        so_far = f" {wording.format_tally(self._counts)}." if self._counts else ""
        state = f"{times}. {counted(self._packets, 'packet')}{goal}.{so_far}"
        if not self._failures:
            return [state, "No failure so far."]
        by_rule = ", ".join(f"{rule} {count:,}" for rule, count in self._failures.most_common())
        return [state, f"Failures by rule: {by_rule}.", f"The latest: {self._latest}"]
