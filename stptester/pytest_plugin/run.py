"""The one run of a pytest session: its bench, its folder, its runner and its reports."""

import gc
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, nullcontext
from pathlib import Path

import pytest

from stptester.bench.bench_file import bench_options, file_hash, load_bench
from stptester.bench.runner import Runner, RunOptions
from stptester.errors import BenchError, InputError
from stptester.interrupts import interrupt_on_signal
from stptester.judge.replay import Replay
from stptester.judge.results import RunResult, Verdict
from stptester.judge.tally import Tally
from stptester.pytest_plugin.outcomes import NoVerdict
from stptester.report.files import keep_bench_file, new_run_folder, write_reports
from stptester.report.terminal import banner
from stptester.text import printable, write_output

MAX_SEED = 2**63 - 1


class Run:
    """Touches neither the disk nor the link until a test needs them."""

    def __init__(self, config: pytest.Config) -> None:
        """Raises InputError for a bad bench file, link or seed."""
        self._config = config
        self._home = config.invocation_params.dir
        self.bench_file: Path | None = config.getoption("stp_bench")
        named = self.bench_file, config.getoption("stp_link"), config.getoption("stp_protocol")
        self.bench, self._bench_options = load_bench(*named), bench_options(*named)
        self._bench_sha256 = file_hash(self.bench_file)
        self._opened = ExitStack()
        seed, only_looking = _checked(config.getoption("stp_seed")), config.getoption("collectonly")
        self.runner = self._opened.enter_context(Runner(self.bench, seed, only_looking=only_looking))
        self._begun = False
        self.tally = Tally(self.bench.protocol)
        self.planned = 0
        self.folder: Path | None = None
        self._trouble = ""

    @property
    def banner(self) -> str:
        bench = self.bench
        return banner(
            bench.device.name,
            bench.link.url,
            self.runner.abilities.simulated,
            bench.provisional,
            self.runner.seed,
        )

    @property
    def shown_folder(self) -> Path:
        folder = self.folder or self._home
        return folder.relative_to(self._home) if folder.is_relative_to(self._home) else folder

    def make_folder(self, out: Path | None) -> Path:
        try:
            # A test may have changed the working folder.
            with chdir(self._home):
                self.folder = self._home / new_run_folder(out)
                keep_bench_file(self.bench_file, self.folder)
        except InputError as error:
            raise InputError(error.cause.replace("--out", "--stp-out"), error.file) from error
        return self.folder

    def begun(self) -> Runner:
        """The runner, with a folder for its traces."""
        if not self._begun:
            folder = self.folder or self.make_folder(None)
            if not self.runner.abilities.harmless:
                self._prepare_for_real_time()
            options = RunOptions(
                folder,
                self._bench_sha256,
                planned=self.planned,
                prompt=self._prompt,
                bench_options=self._bench_options,
            )
            self.runner.begin(options)
            self._begun = True
        return self.runner

    @contextmanager
    def minding_the_host(self) -> Iterator[None]:
        """For trouble that no trace can record, such as a full disk."""
        try:
            yield
        except (BenchError, InputError) as trouble:
            self._trouble = str(trouble)
            raise NoVerdict(Verdict.ERROR, printable(f"ERROR {trouble}")) from None

    def gather_from_workers(self) -> None:
        if self.folder is not None:
            paths = sorted(self.folder.glob("gw*/*.jsonl"))
            replay = Replay((), None, "", illustrated=True)
            for start, result in replay.results(paths, self.folder, lambda _: None):
                self.tally.add(start, result)

    def close(self) -> None:
        self._trouble = " ".join(filter(None, (self._trouble, *self.runner.finish())))
        self._opened.close()

    def report(self, *, whole_run: bool, interrupted: bool) -> RunResult:
        result = self.tally.result(whole_run=whole_run, interrupted=interrupted, trouble=self._trouble)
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


def _checked(seed: int | None) -> int | None:
    if seed is not None and not 0 <= seed <= MAX_SEED:
        raise InputError(f"--stp-seed must lie between 0 and {MAX_SEED}")
    return seed
