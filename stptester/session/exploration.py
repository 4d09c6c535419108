"""A campaign of drawn scenarios, which keeps count of what it has covered and of each distinct failure."""

from collections.abc import Callable

from msgspec.structs import replace

from stptester.bench.scenario import Scenario
from stptester.bench.selection import select
from stptester.bench.steps import LONG_MIX, Mix
from stptester.errors import InputError
from stptester.judge.results import RunResult, ScenarioResult, Verdict
from stptester.session.campaign import Campaign, Schedule, Watcher
from stptester.session.reproduction import Failure, first_failed
from stptester.session.session import Session

COVERAGE_FILE = "coverage.txt"


def drawn_scenario(protocol: str) -> Scenario:
    """The protocol's soak, with a long mix."""
    soak = next(each for each in select((), protocol) if isinstance(each.steps[0], Mix))
    return Scenario(replace(soak.header, id="explore", sha256=""), (Mix(LONG_MIX),), protocol)


class Exploration:
    """Raises InputError for a protocol that has nothing to draw from."""

    def __init__(self, session: Session, schedule: Schedule) -> None:
        if session.generator is None:
            raise InputError(f"explore cannot draw scenarios for {session.suite.title}; use `stptester run`")
        self._session, self._generator = session, session.generator
        self.campaign = Campaign(session, [drawn_scenario(session.suite.name)], schedule)
        #: For each, the first trace that shows it.
        self.failures: dict[Failure, str] = {}

    def run(self, watcher: Watcher, report_so_far: Callable[[RunResult], None]) -> Exception | None:
        self._watcher = watcher
        return self.campaign.run(self, lambda run: report_so_far(self.with_coverage(run)))

    def begin(self, scenario_id: str) -> None:
        self._watcher.begin(scenario_id)

    def finish(self, result: ScenarioResult) -> None:
        self._watcher.finish(result)
        if result.verdict is Verdict.PASS:
            self._generator.coverage.note(self._generator.drawn_events, result.labels)
        elif failed := first_failed(result):
            failure = Failure.of(failed)
            # A device that stays broken would hide its other defects. A power cycle wears it, so it is rare.
            self._session.renew(may_power_cycle=failure not in self.failures and not failure.is_hang)
            self.failures.setdefault(failure, result.trace)

    def coverage(self) -> dict[str, str]:
        left_out = ", ".join(self._generator.left_out)
        return self._generator.coverage.summary() | (
            {"Not possible on this bench": left_out} if left_out else {}
        )

    def with_coverage(self, run: RunResult) -> RunResult:
        """Also lists what was not reached, in the run's folder."""
        assert self._session.traces.folder
        listing = "".join(f"{line}\n" for line in self._generator.coverage.listing())
        (self._session.traces.folder / COVERAGE_FILE).write_text(listing, encoding="utf-8")
        return replace(run, fields=run.fields | self.coverage() | {"Not reached": f"see {COVERAGE_FILE}"})
