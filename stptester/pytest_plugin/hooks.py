"""The hooks of a session that uses the bench."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest

from stptester.errors import BenchError, InputError
from stptester.judge.results import Verdict
from stptester.judge.scenario import judge
from stptester.protocol import Plan
from stptester.pytest_plugin.collecting import ScenarioFile, ScenarioItem, turn_of
from stptester.pytest_plugin.fixture import Stp, header_for
from stptester.pytest_plugin.outcomes import NoVerdict
from stptester.pytest_plugin.run import Run
from stptester.report import wording
from stptester.text import printable

_LIVE = pytest.StashKey[Stp]()


class Hooks:
    """Registered from the start by an option, or else by the first test that takes the fixture."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._worker: dict[str, Any] = getattr(config, "workerinput", {})
        self._asked = False
        self._summary: list[str] = []
        with _as_usage_error():
            self._run = Run(config)

    def open_fixture(self, request: pytest.FixtureRequest) -> Stp:
        self._count_planned(request.node)
        stp = request.node.stash[_LIVE] = Stp(self._run, request.node)
        request.addfinalizer(stp._conclude)
        return stp

    def pytest_sessionstart(self) -> None:
        self._asked, out = True, self._config.getoption("stp_out")
        if self._distributes() and self._run.session.traits.hardware:
            raise pytest.UsageError(
                "pytest-xdist's workers cannot share a real link and its device; run with -n 0"
            )
        with _as_usage_error():
            if "stp_folder" in self._worker:
                self._run.make_folder(Path(self._worker["stp_folder"], self._worker["workerid"]))
            elif (out or self._distributes()) and not self._config.getoption("collectonly"):
                self._run.make_folder(out)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["stp_folder"] = str(self._run.folder)

    def pytest_report_header(self) -> list[str]:
        return self._run.session.banner.split("\n")[:1]

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> ScenarioFile | None:
        if file_path.suffix.lower() != ".toml":
            return None
        return ScenarioFile.from_parent(parent, path=file_path, run=self._run)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items.sort(key=turn_of)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._count_planned(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            yield
        except BaseException as raised:
            _conclude(item, raised)
            raise
        _conclude(item, None)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        raised = call.excinfo.value if call.excinfo else None
        if isinstance(raised, NoVerdict):
            # An xfail mark expects the device to fail, and that was not shown.
            report.outcome = "failed"
            vars(report).pop("wasxfail", None)
            vars(report)["stp_word"] = raised.word
        elif isinstance(report.longrepr, tuple) and _uses_bench(item):
            # The place of a skip is the test, not this plugin.
            report.longrepr = str(item.path), (item.location[1] or 0) + 1, report.longrepr[2]
        if call.when == "setup" and raised and _uses_bench(item):
            with suppress(NoVerdict):
                self._count_unstarted(item, raised)
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._run.close()
        if self._run.folder is None or "stp_folder" in self._worker:
            return
        try:
            self._report(session)
        except (BenchError, InputError) as trouble:
            self._summary = [f"ERROR  {trouble}"]
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("stptester")
            for line in self._summary:
                terminalreporter.line(printable(line))

    def _report(self, session: pytest.Session) -> None:
        if self._distributes():
            self._run.gather_from_workers()
        interrupted = session.exitstatus == pytest.ExitCode.INTERRUPTED
        run = self._run.report(whole_run=not self._worker, interrupted=interrupted)
        self._summary = [
            *self._run.session.banner.split("\n"),
            *(f"NOTE  {warning}" for warning in run.warnings),
            wording.format_tally(run.counts),
            f"{wording.LABELS[run.verdict]}  {wording.run_reason(run)}".rstrip(),
            f"Reports: {self._run.shown_folder / 'report.html'}, with report.json and junit.xml beside it",
        ]
        if run.trouble:
            session.exitstatus = run.exit_code
        elif self._asked and set(run.counts) == {Verdict.SKIPPED}:
            session.exitstatus = session.exitstatus or pytest.ExitCode.NO_TESTS_COLLECTED

    def _distributes(self) -> bool:
        return self._config.pluginmanager.has_plugin("dsession")

    def _count_planned(self, item: pytest.Item) -> None:
        """From the first test that uses the bench, so that a session that stops early does not pass."""
        traces = self._run.session.traces
        if not traces.run.planned and _uses_bench(item):
            items = item.session.items
            traces.change(planned=sum(map(_uses_bench, items[items.index(item) :])))

    def _count_unstarted(self, item: pytest.Item, raised: BaseException) -> None:
        """A skipped test is recorded as such. One whose setup failed stays missing from the run."""
        if _LIVE in item.stash:
            _conclude(item, raised)
        elif isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception):
            header = item.scenario.header if isinstance(item, ScenarioItem) else header_for(item)
            with self._run.reporting_bench_errors():
                trace = self._run.begin().play(header, Plan(skip=raised.msg or "skipped by pytest"))
            self._run.session.count(trace, judge(trace))


def _conclude(item: pytest.Item, raised: BaseException | None) -> None:
    __tracebackhide__ = True
    if _LIVE in item.stash:
        item.stash[_LIVE]._conclude(raised)


def _uses_bench(item: pytest.Item) -> bool:
    return isinstance(item, ScenarioItem) or "stp" in getattr(item, "fixturenames", ())


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except (BenchError, InputError) as error:
        raise pytest.UsageError(printable(str(error))) from error
