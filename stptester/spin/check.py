"""Checks a Promela model with SPIN. Each check has its own search, so one error cannot hide another."""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from stptester.spin.model_source import Source, preprocess
from stptester.spin.pan.output import Search, unreached_statements
from stptester.spin.pan.source import WITH_ACCEPT_LABELS, WITHOUT_ASSERTIONS, generate
from stptester.spin.pan.trail import replay_with_pan, replay_with_spin
from stptester.spin.pan.verifier import Limits, Mode, Pan
from stptester.spin.results import Counterexample, Kind, Result, SearchVerdict, Statement, Unreached
from stptester.spin.tools import require_tools

DEFAULT_LIMITS = Limits()

_DEADLOCK = "invalid end state"
_SAFETY = ("-DNOCLAIM", "-DSAFETY")
_ASSERTIONS_AND_DEADLOCK = Mode(_SAFETY)
_ASSERTIONS_ONLY = Mode(_SAFETY, ("-E",))
_DEADLOCK_ONLY = Mode((*_SAFETY, WITHOUT_ASSERTIONS))
_REACHABILITY_ONLY = Mode((*_SAFETY, WITHOUT_ASSERTIONS), ("-E",))
# Never -f: with it, pan misses a violation in a run whose processes end.
_ACCEPTANCE = Mode(("-DNOCLAIM", WITHOUT_ASSERTIONS, WITH_ACCEPT_LABELS), ("-a", "-E"))
_NON_PROGRESS = Mode(("-DNOCLAIM", "-DNP", WITHOUT_ASSERTIONS), ("-l",))

_PROPERTIES: dict[Kind, str] = {
    "assertions": "no assertion fails",
    "deadlock": "the processes never deadlock outside an end state",
    "acceptance": "no run passes an accept label forever",
    "non-progress": "every endless run keeps passing a progress label",
    "never": "no run matches the never claim",
}


def check_promela(
    path: Path, defines: Sequence[str] = (), non_progress: bool = False, limits: Limits = DEFAULT_LIMITS
) -> Generator[Result | Unreached, None, None]:
    """Yields each result as soon as it is known, and finally the unreached code."""
    require_tools()
    source = preprocess(path, defines)
    with TemporaryDirectory(prefix="stptester-spin-") as folder:
        yield from _Checks(source, Path(folder), limits).all(non_progress)


class _Checks:
    def __init__(self, source: Source, folder: Path, limits: Limits) -> None:
        self._source = source
        self._folder = folder
        self._generated = generate(source, folder)
        self._pan = Pan(source, folder, limits)
        self._search: Callable[[Mode], Search] = cache(
            lambda mode: self._pan.search(self._reduced_if_sound(mode))
        )

    def all(self, non_progress: bool) -> Iterator[Result | Unreached]:
        # One search checks both assertions and deadlock, unless an error of one kind ends it early.
        first_error = self._search(_ASSERTIONS_AND_DEADLOCK).error
        assertions = _ASSERTIONS_ONLY if first_error == _DEADLOCK else _ASSERTIONS_AND_DEADLOCK
        deadlock = _ASSERTIONS_AND_DEADLOCK if first_error in (None, _DEADLOCK) else _DEADLOCK_ONLY
        yield self._check("assertions", assertions)
        yield self._check("deadlock", deadlock)
        for name, formula in self._generated.claims.items():
            yield self._check_claim(name, formula)
        if self._generated.has_accept_labels:
            yield self._check("acceptance", _ACCEPTANCE)
        if non_progress:
            yield self._check("non-progress", _NON_PROGRESS)
        yield self._unreached([assertions, deadlock, _REACHABILITY_ONLY])

    def _reduced_if_sound(self, mode: Mode) -> Mode:
        return mode if self._generated.reducible else _unreduced(mode)

    def _check_claim(self, name: str, formula: str | None) -> Result:
        mode = Mode((WITHOUT_ASSERTIONS,), ("-a", "-N", name))
        if formula is None:
            # A hand-written claim may count steps, which partial-order reduction reorders.
            return self._check("never", _unreduced(mode), name)
        if self._generated.has_exclusive_channels:
            mode = _unreduced(mode)  # Or pan refuses a claim that looks at such a channel.
        return self._check("ltl", mode, name, formula)

    def _check(self, kind: Kind, mode: Mode, name: str | None = None, formula: str | None = None) -> Result:
        found = self._search(mode)
        check = (kind, name or kind, formula or _PROPERTIES[kind])
        if found.error is None:
            verdict: SearchVerdict = "pass" if found.complete else "inconclusive"
            return Result(*check, verdict, found.cut_short or "", found.statistics, None)
        reason = _violation(kind, found.error)
        if reason is None:
            reason = f"the search stopped at another error: {found.error}"
            return Result(*check, "inconclusive", reason, found.statistics, None)
        counterexample = self._explain(self._reduced_if_sound(mode), found)
        return Result(*check, "fail", reason, found.statistics, counterexample)

    def _explain(self, mode: Mode, found: Search) -> Counterexample | None:
        trail = self._pan.shorten(mode, found).trail
        if not self._generated.has_c_code:
            return replay_with_spin(trail, self._source, self._folder)
        with_claim = "-N" in mode.run_flags or "-l" in mode.run_flags
        return replay_with_pan(trail, self._source, self._folder, self._pan.program(mode), with_claim)

    def _unreached(self, modes: list[Mode]) -> Unreached:
        found = next((search for search in map(self._search, modes) if search.error is None), None)
        if found is None or not found.complete:
            return Unreached(None)
        rows = unreached_statements(found.output)
        return Unreached([Statement(name, self._source.place(line), text) for name, line, text in rows])


def _unreduced(mode: Mode) -> Mode:
    return Mode((*mode.compile_flags, "-DNOREDUCE"), mode.run_flags)


def _violation(kind: Kind, error: str) -> str | None:
    """Why pan's error fails this kind of check, or None if the error is about something else."""
    if kind == "assertions":
        return error
    if kind == "deadlock":
        return "no process can move, and not all are at a valid end" if error == _DEADLOCK else None
    if error in ("acceptance cycle", "accept stutter", "non-progress cycle"):
        return "an endless run violates the claim"
    claim_matched = error.startswith(("assertion violated", "end state in claim reached"))
    if kind in ("ltl", "never") and claim_matched and "invalid array index" not in error:
        return "a run violates the claim"
    return None
