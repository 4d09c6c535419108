"""Recorded traces judged again."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from stptester.errors import InputError
from stptester.files import seen_from
from stptester.judge.illustration import illustrate
from stptester.judge.labelling import label_anew
from stptester.judge.reasons import Reason, ReasonCode
from stptester.judge.results import ScenarioResult, Verdict
from stptester.judge.scenario import judge
from stptester.records import Check, RunHeader, Start
from stptester.settings import Bench
from stptester.trace.reader.traces import read_trace
from stptester.trace.trace import Trace


class Replay:
    """Gives a result for each scenario. Of several tries, the last one counts, as in the live run."""

    def __init__(
        self, formulas: Sequence[Check], bench: Bench | None, bench_sha256: str, illustrated: bool
    ) -> None:
        self._formulas = formulas
        self._bench = bench
        self._bench_sha256 = bench_sha256
        self._illustrated = illustrated

    def results(
        self,
        paths: Sequence[Path],
        relative_to: Path,
        begin: Callable[[str], None],
        named: Collection[Path] = (),
    ) -> Iterator[tuple[Start, ScenarioResult]]:
        """An unreadable trace is inconclusive, unless the user `named` it or no other can be read."""
        unreadable: list[tuple[Path, InputError]] = []
        pending: tuple[Path, Start, ScenarioResult] | None = None
        for path in paths:
            begin(path.name)
            try:
                trace = read_trace(path)
            except InputError as error:
                if path in named:
                    raise
                unreadable.append((path, error))
                continue
            start, result = self._judge(trace, relative_to)
            if pending and pending[0].parent == path.parent and _is_next_try(pending[1].run, start.run):
                result = replace(result, earlier_tries=(*pending[2].earlier_tries, pending[2].trace))
            elif pending:
                yield pending[1:]
            pending = path, start, result
        if pending:
            yield pending[1:]
        for path, cause in unreadable:
            if pending is None:
                raise cause
            reason = Reason(ReasonCode.UNREADABLE, cause=cause.cause)
            place = _relative(path, relative_to)
            yield (
                pending[1],
                ScenarioResult(
                    path.name, Verdict.INCONCLUSIVE, reason, place, (), protocol=pending[1].protocol
                ),
            )

    def _judge(self, trace: Trace, relative_to: Path) -> tuple[Start, ScenarioResult]:
        path = trace.path
        if not (self._formulas or (trace.start.scenario and trace.start.scenario.checks)):
            raise InputError("this trace carries no checks; give one with --formula", path)
        if trace.start.scenario is None:
            # Another program's `error` or `skip` is not ours to interpret.
            trace.events = []
        if self._bench is not None:
            trace = self._labelled_anew(trace, self._bench)
        try:
            result = judge(trace, self._formulas)
        except InputError as error:
            raise InputError(error.cause, path) from error
        if self._illustrated or not self._formulas:
            result = illustrate(result, trace)
        return trace.start, replace(result, trace=_relative(path, relative_to))

    def _labelled_anew(self, trace: Trace, bench: Bench) -> Trace:
        start = trace.start
        if start.bench is None:
            # A list of states has no traffic to label: only the timings apply.
            trace.start = replace(start, bench=bench, protocol=bench.protocol)
            return trace
        if bench.protocol != start.protocol:
            raise InputError(
                f"a trace of {start.protocol}, but the bench file is for {bench.protocol}", trace.path
            )
        run = start.run and replace(start.run, bench_sha256=self._bench_sha256)
        start = replace(start, bench=bench.on_link_of(start.bench), run=run)
        try:
            anew = Trace.from_records(start, list(label_anew(start, trace.records())), trace.path)
        except ValueError as error:
            raise InputError(f"a record's bytes are not hex: {error}", trace.path) from error
        anew.damage = trace.damage
        return anew


def _relative(path: Path, folder: Path) -> str:
    return seen_from(folder, path).as_posix()


def _is_next_try(earlier: RunHeader | None, later: RunHeader | None) -> bool:
    if earlier is None or later is None:
        return False
    return (earlier.began_utc, earlier.number) == (
        later.began_utc,
        later.number,
    ) and later.attempt > earlier.attempt
