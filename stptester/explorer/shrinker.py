"""Delta debugging on a scenario's steps, as the tables that a file has for them."""

from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from math import ceil
from typing import NamedTuple

from stptester.bench.scenario import MAX_EXPANSION, MAX_STEPS
from stptester.bench.steps import MAX_COUNT, StepTable

# With more steps and more work than this, a failure may depend on how often they are taken, not on which.
_FEW_STEPS, _LITTLE_WORK = 2, 4
_TRIED_ALONE = 3
#: Enough to wrap a counter of 10 bits, and to keep a scenario within its limit on packets.
_BURST, _MOST_IN_BURSTS = 1100, 15_000


class Candidate(NamedTuple):
    steps: Sequence[StepTable]
    #: How many times the whole scenario is played, on one device.
    rounds: int = 1

    @property
    def work(self) -> int:
        return self.rounds * sum(map(_count_of, self.steps))

    def repeated_to(self, work: int) -> "Candidate":
        """With as many rounds as that much work takes."""
        return Candidate(self.steps, min(ceil(work / Candidate(self.steps).work), MAX_EXPANSION))


def after_bursts(steps: Sequence[StepTable], has_count: Callable[[StepTable], bool], most: int) -> Candidate:
    """The steps, after a burst of each fault and of each kind of packet among them."""
    kinds = {str(step.get("fault") or next(iter(step.items()))): step for step in steps if has_count(step)}
    count = min(most, _BURST, _MOST_IN_BURSTS // max(len(kinds), 1))
    bursts = [_with_count(step, count) for step in kinds.values()]
    return Candidate([*bursts, *steps][-MAX_STEPS:], ceil(min(most, _BURST) / count))


class Shrinker:
    """`failing_round` plays a candidate, and gives the round that failed, or 0. It may raise to give up."""

    def __init__(
        self,
        failing: Candidate,
        failing_round: Callable[[Candidate], int],
        has_count: Callable[[StepTable], bool],
    ) -> None:
        self.best = failing
        self._failing_round = failing_round
        self._has_count = has_count
        self._tried = {repr(failing)}

    def run(self) -> None:
        if self.best.rounds > 1:
            self._try_each_alone()
        before = None
        while before != self.best:
            before = self.best
            self._remove_steps(self._as_they_are)
            self._fold_repeats()
            for at in range(len(self.best.steps)):
                while any(self._adopt(self._with(at, step)) for step in _simpler(self.best.steps[at])):
                    pass
            if len(self.best.steps) > _FEW_STEPS and self.best.work > _LITTLE_WORK:
                self._remove_steps(self._more_often)
                self._fold_repeats()
            for at in range(len(self.best.steps)):
                self._lower_count(at)

    def _adopt(self, candidate: Candidate) -> bool:
        if not candidate.steps or repr(candidate) in self._tried:
            return False
        self._tried.add(repr(candidate))
        if rounds := self._failing_round(candidate):
            self.best = Candidate(candidate.steps, rounds)
        return bool(rounds)

    def _remove_steps(self, variants: Callable[[list[StepTable]], Iterator[Candidate]]) -> None:
        """Halves first, then quarters and so on, from the end: what follows the failure goes at once."""
        size = len(self.best.steps)
        while size > 1:
            size, end = ceil(min(size, len(self.best.steps)) / 2), len(self.best.steps)
            while end > 0:
                steps, start = self.best.steps, max(end - size, 0)
                if rest := [*steps[:start], *steps[end:]]:
                    any(map(self._adopt, variants(rest)))
                end = start

    def _as_they_are(self, steps: list[StepTable]) -> Iterator[Candidate]:
        """If it takes several rounds already, then as many more as make up for the steps that are gone."""
        yield Candidate(steps).repeated_to(2 * self.best.work) if self.best.rounds > 1 else Candidate(steps)

    def _more_often(self, steps: list[StepTable]) -> Iterator[Candidate]:
        """The steps that are left make up for the others: by higher counts, or by more rounds."""
        work = self.best.work
        factor = ceil(work / Candidate(steps).work)
        yield Candidate([self._times(step, factor) for step in steps]).repeated_to(work)
        yield Candidate(steps).repeated_to(2 * work)

    def _try_each_alone(self) -> None:
        """Where a counter wraps, one step may do, and halving the steps would take many long trials."""
        longest = nlargest(_TRIED_ALONE, filter(self._has_count, self.best.steps), key=_count_of)
        work = self.best.work
        any(self._adopt(Candidate([_with_count(step, work)]).repeated_to(work)) for step in longest)

    def _fold_repeats(self) -> None:
        for at in reversed(range(1, len(self.best.steps))):
            *before, one, other = self.best.steps[: at + 1]
            if self._has_count(one) and _with_count(one, 1) == _with_count(other, 1):
                both = _with_count(one, _count_of(one) + _count_of(other))
                self._adopt(self.best._replace(steps=[*before, both, *self.best.steps[at + 1 :]]))
        steps, rounds = self.best
        if rounds > 1:
            each_alone = (self._with(at, self._times(step, rounds)).steps for at, step in enumerate(steps))
            together = [self._times(step, rounds) for step in steps]
            any(self._adopt(Candidate(each)) for each in [*each_alone, together])

    def _lower_count(self, at: int) -> None:
        """By bisection, after a try with no count at all."""
        step = self.best.steps[at]
        too_few, enough, count = 0, _count_of(step), 1
        while too_few + 1 < enough:
            if self._adopt(self._with(at, _with_count(step, count))):
                enough = count
            else:
                too_few = count
            count = (too_few + enough) // 2

    def _with(self, at: int, step: StepTable) -> Candidate:
        return self.best._replace(steps=[*self.best.steps[:at], step, *self.best.steps[at + 1 :]])

    def _times(self, step: StepTable, factor: int) -> StepTable:
        return _with_count(step, _count_of(step) * factor) if self._has_count(step) else step


def _simpler(step: StepTable) -> Iterator[StepTable]:
    """With a key left to its default, or with a part of a list. The first key names the step."""
    for key in list(step)[1:]:
        yield {other: value for other, value in step.items() if other != key}
    for key, values in step.items():
        if isinstance(values, list | tuple) and len(values) > 1:
            yield from (step | {key: value} for value in values)
            yield from (step | {key: [*values[:at], *values[at + 1 :]]} for at in range(len(values)))


def _count_of(step: StepTable) -> int:
    count = step.get("count")
    return count if isinstance(count, int) else 1


def _with_count(step: StepTable, count: int) -> StepTable:
    plain = {key: value for key, value in step.items() if key != "count"}
    return plain | {"count": min(count, MAX_COUNT)} if count > 1 else plain
