"""Why a formula is not true on a trace, as rows of its state table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stptester.logic.formula import Formula, Op
from stptester.logic.obligation import Claim, Obligation, obligation_of
from stptester.logic.traces.labels import TraceLabels
from stptester.logic.traces.tree import SINK, States

MAX_EVIDENCE_ROWS = 40


@dataclass(frozen=True)
class Evidence:
    """`states` are rows of one branch, from its first to the decisive one; a long branch has gaps.

    `trigger` is the row where the obligation arose, and `window` its window in absolute nanoseconds.
    `culprit` is a row that should not have occurred. `missing` is what did not occur in time; if it came
    late, it is the last of `states`. Neither is set if the observation merely ended too soon.
    `reached_end` says that the branch was followed to the end of the observation.
    """

    states: tuple[int, ...] = ()
    trigger: int | None = None
    culprit: int | None = None
    missing: str | None = None
    window: tuple[int, int] | None = None
    reached_end: bool = False


@dataclass(frozen=True)
class _Failure:
    """A claim that is not met at `state`, which was reached along the branch of the row `via`."""

    claim: Claim
    state: States
    via: States = 0
    trigger: States = 0
    window: tuple[int, int] | None = None


@dataclass(frozen=True)
class _Finding:
    """Evidence, with the time at which the failure became apparent."""

    time_ns: int
    evidence: Evidence


def explain(conjuncts: Sequence[Formula], labels: TraceLabels, settled: bool) -> Evidence:
    """The earliest failure of conjuncts that are false at `start` or, if not `settled`, unknown there."""
    search = _Search(labels, settled)
    pending = [_Failure(Claim(conjunct, True), labels.tree.start) for conjunct in reversed(conjuncts)]
    findings = []
    while pending:
        for result in search.follow(pending.pop()):
            if isinstance(result, _Failure):
                pending.append(result)
            else:
                findings.append(result)
    return min(findings, key=lambda finding: (finding.time_ns, not finding.evidence.states)).evidence


class _Search:
    """Traces a failure down through the subformulas, to a wrong state or a missing one."""

    def __init__(self, labels: TraceLabels, settled: bool) -> None:
        self._labels, self._tree, self._settled = labels, labels.tree, settled

    def follow(self, failure: _Failure) -> Iterator[_Failure | _Finding]:
        formula = failure.claim.formula
        if failure.state == SINK and self._tree.cut:
            yield self._trace_ended(failure, None)
        elif formula.op is Op.IMPLIES and failure.claim.wanted:
            yield self._alternative(replace(failure, trigger=failure.state))
        elif not formula.temporal:
            yield self._wrong_state(failure)
        elif formula.quantifier:
            yield self._temporal(
                replace(failure, trigger=failure.trigger if self._is_row(failure.trigger) else failure.state)
            )
        elif formula.op is not Op.IFF and failure.claim.needs_every_part:
            unmet = [part for part in failure.claim.parts if self._unmet(part) & failure.state]
            yield from (replace(failure, claim=part) for part in reversed(unmet))
        else:
            yield self._alternative(failure)

    def _unmet(self, claim: Claim) -> States:
        surely, possibly = self._labels[claim.formula]
        if claim.wanted:
            return self._tree.all ^ (possibly if self._settled else surely)
        return surely if self._settled else possibly

    def _alternative(self, failure: _Failure) -> _Failure:
        """Every alternative failed: follow one whose value is unknown, or else a temporal one."""
        parts = failure.claim.parts
        if failure.claim.formula.op is Op.IFF:
            sides = failure.claim.formula.operands
            parts = [Claim(side, not self._labels.value(side, failure.state)) for side in sides]

        def priority(part: Claim) -> tuple[bool, bool]:
            return self._labels.value(part.formula, failure.state) is None, part.formula.temporal

        return replace(failure, claim=max(reversed(parts), key=priority))

    def _temporal(self, failure: _Failure) -> _Failure | _Finding:
        formula = failure.claim.formula
        if formula.op is Op.NEXT:
            return self._next(failure)
        obligation = obligation_of(failure.claim)
        if formula.window:
            return self._timed(failure, obligation)
        failure = replace(failure, window=None)
        if self._about_some_packet(failure) and obligation.strong:
            return self._trace_ended(failure, obligation.goal)
        return self._untimed(failure, obligation)

    def _next(self, failure: _Failure) -> _Failure | _Finding:
        tree, operand = self._tree, failure.claim.parts[0]
        failure = replace(failure, window=None)
        if self._about_some_packet(failure):
            return self._trace_ended(failure, operand)
        if failure.state == tree.start:
            state = tree.earliest(tree.after_start & self._unmet(operand))
        else:
            state = SINK if failure.state & (tree.lasts | SINK) else failure.state >> 1
        return self._trace_ended(failure, operand) if state == SINK else self._move(failure, operand, state)

    def _untimed(self, failure: _Failure, obligation: Obligation) -> _Failure | _Finding:
        tree, paths = self._tree, self._future(failure.state)
        if failure.state == tree.start and obligation.goal:
            paths = tree.start | SINK | tree.branches_from(self._unmet(failure.claim))
        state = tree.earliest(paths & self._unmet(obligation.keep)) if obligation.keep else 0
        if obligation.keep and state and (state != SINK or not obligation.goal):
            return self._move(failure, obligation.keep, state)
        return self._trace_ended(self._onto_branch(failure, self._unmet(failure.claim)), obligation.goal)

    def _timed(self, failure: _Failure, obligation: Obligation) -> _Failure | _Finding:
        tree, formula, now = self._tree, failure.claim.formula, self._time_of(failure.state)
        low, high = self._labels.windows[formula]
        failure = replace(failure, trigger=failure.state, window=(now + low, now + high))
        # The window that decided the value: to be false, F must fail in the widest and G in the narrowest.
        deciding = self._labels.widest if obligation.strong == self._settled else self._labels.narrowest
        low, high = deciding(formula)
        inside = tree.between(now + low, now + high)
        if obligation.keep:
            state = tree.earliest(self._future(failure.state) & inside & self._unmet(obligation.keep))
            return self._move(failure, obligation.keep, state) if state else self._trace_ended(failure, None)
        return self._overdue(failure, inside, now + high)

    def _overdue(self, failure: _Failure, inside: States, deadline_ns: int) -> _Finding:
        tree, goal = self._tree, failure.claim.parts[0]
        if self._about_some_packet(failure):
            return self._trace_ended(failure, goal)
        met = tree.all ^ self._unmet(goal)
        failure = self._onto_branch(failure, ~tree.until(tree.all, met & inside, universal=True))
        after_deadline = tree.from_time(deadline_ns + 1) & ~SINK
        late = tree.earliest(self._future(failure.via or SINK) & met & after_deadline)
        finding = self._trace_ended(failure, goal)
        if late:
            evidence = self._branch_evidence(replace(failure, via=late), to_the_end=False)
            return replace(finding, evidence=replace(evidence, missing=str(goal)))
        return finding

    def _about_some_packet(self, failure: _Failure) -> bool:
        """Whether the claim is that some packet does something, so that no one packet is at fault."""
        return failure.state == self._tree.start and not failure.claim.universal

    def _onto_branch(self, failure: _Failure, failing: States) -> _Failure:
        if failure.state != self._tree.start:
            return failure
        return replace(failure, via=self._tree.earliest(self._tree.after_start & failing) & ~SINK)

    def _move(self, failure: _Failure, claim: Claim, state: States) -> _Failure:
        return replace(failure, claim=claim, state=state, via=state if self._is_row(state) else failure.via)

    def _future(self, state: States) -> States:
        if not self._is_row(state):
            return SINK if state == SINK else self._tree.all
        last = self._tree.state_at(self._tree.branch_around(state)[-1])
        return (state << 1) - last | SINK

    def _wrong_state(self, failure: _Failure) -> _Finding:
        if failure.state == SINK:
            return self._trace_ended(failure, failure.claim)
        if failure.state == self._tree.start:
            return _Finding(0, Evidence(missing=str(failure.claim), window=failure.window))
        evidence = self._branch_evidence(failure, to_the_end=False)
        return _Finding(self._time_of(failure.state), replace(evidence, culprit=self._row_of(failure.state)))

    def _trace_ended(self, failure: _Failure, missing: Claim | None) -> _Finding:
        time_ns = min(failure.window[1], self._tree.end_ns) if failure.window else self._tree.end_ns
        evidence = self._branch_evidence(failure, to_the_end=True)
        return _Finding(time_ns, replace(evidence, missing=str(missing) if missing else None))

    def _branch_evidence(self, failure: _Failure, to_the_end: bool) -> Evidence:
        tree, places = self._tree, range(0)
        if failure.via:
            places = tree.branch_around(failure.via)
            places = places if to_the_end else range(places.start, tree.place_of(failure.via) + 1)
        trigger = tree.place_of(failure.trigger) if self._is_row(failure.trigger) else places.start
        rows = tuple(int(tree.rows[place]) for place in _shortened(places, trigger))
        return Evidence(rows, self._row_of(failure.trigger), window=failure.window, reached_end=to_the_end)

    def _is_row(self, state: States) -> bool:
        return SINK < state < self._tree.start

    def _row_of(self, state: States) -> int | None:
        return int(self._tree.rows[self._tree.place_of(state)]) if self._is_row(state) else None

    def _time_of(self, state: States) -> int:
        row = self._row_of(state)
        if row is None:
            return self._tree.end_ns if state == SINK else 0
        return int(self._tree.times[row])


def _shortened(places: range, trigger: int) -> Sequence[int]:
    """Of a long branch, keeps the beginning, the rows around the trigger, and the end."""
    if len(places) <= MAX_EVIDENCE_ROWS:
        return places
    eighth = MAX_EVIDENCE_ROWS // 8
    around = (place for place in range(trigger - eighth, trigger + 3 * eighth) if place in places)
    return sorted({*places[:eighth], *around, *places[-3 * eighth :]})
