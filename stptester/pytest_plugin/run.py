"""The one run of a pytest session: its bench, its folder, its runner and its reports."""

import gc
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, nullcontext
from pathlib import Path

import pytest

from stptester.bench.bench_file import BenchSource
from stptester.errors import BenchError, InputError
from stptester.interrupts import interrupt_on_signal
from stptester.judge.replay import Replay
from stptester.judge.results import RunResult, Verdict
from stptester.pytest_plugin.outcomes import NoVerdict
from stptester.report.files import write_reports
from stptester.session.session import Session
from stptester.text import printable, write_output


class Run:
    """Touches neither the disk nor the link until a test needs them."""

    def __init__(self, config: pytest.Config) -> None:
        """Raises InputError for a bad bench file, link or seed."""
        self._config = config
        self._home = config.invocation_params.dir
        source = BenchSource(*map(config.getoption, ("stp_bench", "stp_link", "stp_protocol")))
        session = Session(
            source,
            config.getoption("stp_seed"),
            only_looking=config.getoption("collectonly"),
            runs_hooks=True,
        )
        session.say = self._prompt
        self._opened = ExitStack()
        self.session = self._opened.enter_context(session)
        self._begun = False

    @property
    def folder(self) -> Path | None:
        return self.session.traces.folder

    @property
    def shown_folder(self) -> Path:
        folder = self.folder or self._home
        return folder.relative_to(self._home) if folder.is_relative_to(self._home) else folder

    def make_folder(self, out: Path | None) -> None:
        # A test may have changed the working folder.
        with chdir(self._home):
            self.session.traces.folder = self._home / self.session.make_folder(out, "--stp-out")

    def begin(self) -> Session:
        """The session, with a folder for its traces."""
        if self.folder is None:
            self.make_folder(None)
        if self.session.traits.hardware and not self._begun:
            self._prepare_for_real_time()
        self._begun = True
        return self.session

    @contextmanager
    def reporting_bench_errors(self) -> Iterator[None]:
        """For trouble that no trace can record, such as a full disk."""
        try:
            yield
        except (BenchError, InputError) as trouble:
            self.session.troubles.append(str(trouble))
            raise NoVerdict(Verdict.ERROR, printable(f"ERROR {trouble}")) from None

    def gather_from_workers(self) -> None:
        if self.folder is not None:
            paths = sorted(self.folder.glob("gw*/*.jsonl"))
            replay = Replay((), None, "", illustrated=True)
            for start, result in replay.results(paths, self.folder, lambda _: None):
                self.session.enter(start, result)

    def close(self) -> None:
        self.session.finish()
        self._opened.close()

    def report(self, *, whole_run: bool, interrupted: bool) -> RunResult:
        result = self.session.result(whole_run=whole_run, interrupted=interrupted)
        with chdir(self._home):
            write_reports(result, self.shown_folder)
        return result

    def _prepare_for_real_time(self) -> None:
        # A full collection of all that pytest has loaded would stall the tester.
        gc.freeze()
        self._opened.callback(gc.unfreeze)
        if threading.current_thread() is threading.main_thread():
            # SIGTERM or a closed terminal would otherwise leave the device held, or its memory changed.
            self._opened.enter_context(interrupt_on_signal())

    def _prompt(self, text: str) -> None:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            write_output("".join(f"\n{printable(line)}" for line in text.split("\n")) + "\n")
