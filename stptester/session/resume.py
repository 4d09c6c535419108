"""What `run --resume` needs to finish a run: what was asked for, and what has been done."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from stptester.bench.bench_file import BenchSource
from stptester.errors import BenchError, InputError
from stptester.files import replacing, seen_from
from stptester.judge.reasons import ReasonCode
from stptester.judge.replay import Replay
from stptester.judge.results import ScenarioResult, Verdict
from stptester.records import RunHeader, Start
from stptester.report.files import RESUME_FILE, url_without_command
from stptester.report.journals import TIMINGS, Journals, hook_calls_in
from stptester.session.session import Session
from stptester.text import read_text

FORMAT = 1
_MAX_BYTES = 16 << 20
_CUT_SHORT = (ReasonCode.CUT, ReasonCode.INTERRUPTED)


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    """What the user asked `run` for."""

    selectors: tuple[str, ...] = ()
    bench: str | None = None
    link: str | None = None
    protocol: str | None = None
    seed: int | None = None
    repeat: int | None = None
    duration: str | None = None
    require: tuple[str, ...] = ()
    #: So many rounds are played whatever the clock says.
    least_rounds: int = 0

    @property
    def source(self) -> BenchSource:
        return BenchSource(Path(self.bench) if self.bench else None, self.link, self.protocol)

    def moved(self, old: Path, new: Path) -> Self:
        """With its paths, which led from the folder `old`, leading from `new`."""

        def move(name: str) -> str:
            return seen_from(new.resolve(), Path(os.path.normpath(old.resolve() / name))).as_posix()

        selectors = tuple(move(each) if (old / each).exists() else each for each in self.selectors)
        return replace(self, selectors=selectors, bench=self.bench and move(self.bench))

    def with_bench_of(self, given: Self) -> Self:
        """The link may have moved since the run began, but the test must be the same. Raises InputError."""
        given = given.moved(Path(), Path())
        for name in ("selectors", "protocol", "seed", "repeat", "duration", "require"):
            if getattr(given, name) not in (None, (), getattr(self, name)):
                what = "the selectors" if name == "selectors" else f"--{name}"
                raise InputError(f"--resume continues the run with its original options; leave out {what}")
        return replace(self, bench=given.bench or self.bench, link=given.link or self.link)


class Unfinished(Struct, frozen=True, forbid_unknown_fields=True):
    """A run's folder holds this until the run has reached its end."""

    format: int
    request: Request
    #: The ids of one round.
    scenarios: tuple[str, ...]
    run: RunHeader
    simulated: bool
    spent_s: float = 0

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        file = folder / RESUME_FILE
        if not file.is_file():
            return None
        try:
            stored = msgspec.convert(json.loads(read_text(file, _MAX_BYTES)), cls)
        except (ValueError, RecursionError) as error:
            raise InputError(f"is damaged: {error}", file) from error
        if stored.format != FORMAT:
            raise InputError(f"has the format {stored.format}, and this version reads {FORMAT}", file)
        return replace(stored, request=stored.request.moved(folder, Path()))

    def store(self, folder: Path) -> None:
        request = self.request.moved(Path(), folder)
        request = replace(request, link=request.link and url_without_command(request.link))
        try:
            with replacing(folder / RESUME_FILE) as draft:
                # json, unlike msgspec, can write a file name that is not valid Unicode.
                draft.write_text(json.dumps(msgspec.to_builtins(replace(self, request=request)), indent=2))
        except OSError as error:
            raise BenchError(f"cannot write {folder / RESUME_FILE}: {error.strerror}") from error


class Done(NamedTuple):
    """The places in the run of the scenarios that need not be played again."""

    last: int = 0
    gaps: frozenset[int] = frozenset()

    def has(self, place: int) -> bool:
        return place <= self.last and place not in self.gaps


def take_over(
    session: Session, folder: Path, unfinished: Unfinished, count: Callable[[ScenarioResult], None]
) -> Done:
    """Enters what the folder's traces show into the session, which then goes on in that folder."""
    if session.traits.simulated != unfinished.simulated:
        kind = "a simulation" if unfinished.simulated else "a real link"
        raise InputError(
            f"this run began on {kind}, and one report cannot mix simulated and real results", folder
        )
    session.traces.folder, session.journals = folder, Journals(folder)
    session.traces.run = replace(unfinished.run, bench_sha256=session.traces.run.bench_sha256)
    session.tester.resume(folder)
    (folder / TIMINGS).unlink(missing_ok=True)
    for call in hook_calls_in(folder):
        session.tally.add_hook(call)
    last = 0
    gaps: set[int] = set()
    #: What gave no verdict at the very end is played again, since it may be why the run stopped.
    pending: list[tuple[Start, ScenarioResult]] = []
    replay = Replay((), None, "", illustrated=True)
    for start, result in replay.results(_traces(folder), folder, lambda _: None):
        if result.verdict is not Verdict.FAIL and result.reason.code in _CUT_SHORT:
            continue
        pending.append((start, result))
        if result.verdict in (Verdict.PASS, Verdict.FAIL) or result.reason.code is ReasonCode.UNREADABLE:
            session.watchdog.has_answered = session.watchdog.in_doubt = True
            for each_start, each in pending:
                session.enter(each_start, each)
                count(each)
                place = each_start.run.number if each_start.run else 0
                gaps.update(range(last + 1, place))
                last = max(last, place)
            pending.clear()
    return Done(last, frozenset(gaps))


def _traces(folder: Path) -> Sequence[Path]:
    for path in folder.glob("*.jsonl"):
        if not path.stat().st_size:  # The run was killed just as it began this one.
            path.unlink()
    return sorted(folder.glob("*.jsonl"))
