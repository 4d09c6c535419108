"""Scenario files as pytest's collectors, and their scenarios as its tests."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from stptester.bench.scenario import Scenario
from stptester.bench.selection import load_file, may_be_scenario
from stptester.errors import InputError
from stptester.pytest_plugin.outcomes import raise_unless_passed
from stptester.pytest_plugin.run import Run
from stptester.session.retries import run_scenario
from stptester.text import printable


class ScenarioFile(pytest.File):
    def __init__(self, *, run: Run, **node: Any) -> None:
        super().__init__(**node)
        self._run = run

    def collect(self) -> Iterator["ScenarioItem"]:
        if self._is_passed_over():
            return
        folder = next(filter(self.session.isinitpath, reversed(self.path.parents)), None)
        try:
            session = self._run.session
            scenarios = load_file(self.path, folder, session.suite.name)
            for scenario in scenarios:
                session.plan(scenario)  # Refuses one that is past a limit.
            # An id depends on the folder named. A test's name must not, or --last-failed would miss it.
            names = [scenario.id for scenario in load_file(self.path, self.path.parent, session.suite.name)]
        except InputError as error:
            raise self.CollectError("\n".join(map(printable, str(error).split("\n")))) from error
        for name, scenario in zip(names, scenarios, strict=True):
            yield ScenarioItem.from_parent(self, name=printable(name), scenario=scenario, run=self._run)

    def _is_passed_over(self) -> bool:
        bench_file = self._run.session.source.file
        if self.path.name.lower() == "pyproject.toml" or (bench_file and self.path.samefile(bench_file)):
            return True
        return not (self.session.isinitpath(self.path) or may_be_scenario(self.path))


class ScenarioItem(pytest.Item):
    def __init__(self, *, scenario: Scenario, run: Run, **node: Any) -> None:
        super().__init__(**node)
        self.scenario = scenario
        self._run = run
        self.extra_keyword_matches.add(scenario.id)

    def runtest(self) -> None:
        with self._run.reporting_bench_errors():
            result = run_scenario(self._run.begin(), self.scenario)
        raise_unless_passed(result, self._run.shown_folder)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return super().repr_failure(excinfo, "value" if excinfo.errisinstance(AssertionError) else style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def turn_of(item: pytest.Item) -> tuple[int, bool]:
    """Python tests may change the timers too, so they follow the scenarios that do not."""
    if isinstance(item, ScenarioItem):
        return item.scenario.turn, False
    return 0, True
