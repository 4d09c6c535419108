"""Why a formula is not true on a trace, told in rows of its table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stptester.logic.formula import Formula, Op
from stptester.logic.obligation import Claim, Obligation, obligation_of
from stptester.logic.traces.labels import TraceLabels
from stptester.logic.traces.tree import SINK, States

MAX_STORY_ROWS = 40


@dataclass(frozen=True)
class Evidence:
    """`states` are rows of one branch, from its first to the decisive one; a long branch has gaps.

    `trigger` is where the obligation arose, and `window` its window in absolute nanoseconds. Either `culprit`
    should not have been, or `missing` did not come; if it came late, that is the last of `states`. There is
    neither when the observation merely ended too soon. `reached_end`: the story runs to the end of it.
    """

    states: tuple[int, ...] = ()
    trigger: int | None = None
    culprit: int | None = None
    missing: str | None = None
    window: tuple[int, int] | None = None
    reached_end: bool = False


@dataclass(frozen=True)
class _Lead:
    """A claim that is not met at `state`, which was reached along the branch of the row `via`."""

    claim: Claim
    state: States
    via: States = 0
    trigger: States = 0
    window: tuple[int, int] | None = None


@dataclass(frozen=True)
class _Finding:
    time_ns: int
    evidence: Evidence


def explain(conjuncts: Sequence[Formula], labels: TraceLabels, settled: bool) -> Evidence:
    """The earliest failure of conjuncts that are false at `start` or, if not `settled`, unknown there."""
    search = _Search(labels, settled)
    leads = [_Lead(Claim(conjunct, True), labels.tree.start) for conjunct in reversed(conjuncts)]
    findings = []
    while leads:
        for result in search.follow(leads.pop()):
            if isinstance(result, _Lead):
                leads.append(result)
            else:
                findings.append(result)
    return min(findings, key=lambda finding: (finding.time_ns, not finding.evidence.states)).evidence


class _Search:
    def __init__(self, labels: TraceLabels, settled: bool) -> None:
        self._labels, self._tree, self._settled = labels, labels.tree, settled

    def follow(self, lead: _Lead) -> Iterator[_Lead | _Finding]:
        formula = lead.claim.formula
        if lead.state == SINK and self._tree.cut:
            yield self._ran_out(lead, None)
        elif formula.op is Op.IMPLIES and lead.claim.wanted:
            yield self._alternative(replace(lead, trigger=lead.state))
        elif not formula.temporal:
            yield self._wrong_state(lead)
        elif formula.quantifier:
            yield self._temporal(
                replace(lead, trigger=lead.trigger if self._is_row(lead.trigger) else lead.state)
            )
        elif formula.op is not Op.IFF and lead.claim.needs_every_part:
            unmet = [part for part in lead.claim.parts if self._unmet(part) & lead.state]
            yield from (replace(lead, claim=part) for part in reversed(unmet))
        else:
            yield self._alternative(lead)

    def _unmet(self, claim: Claim) -> States:
        surely, possibly = self._labels[claim.formula]
        if claim.wanted:
            return self._tree.all ^ (possibly if self._settled else surely)
        return surely if self._settled else possibly

    def _alternative(self, lead: _Lead) -> _Lead:
        """Every alternative failed: follow the one with most to tell, by choice one that is still open."""
        parts = lead.claim.parts
        if lead.claim.formula.op is Op.IFF:
            sides = lead.claim.formula.operands
            parts = [Claim(side, not self._labels.value(side, lead.state)) for side in sides]

        def interest(part: Claim) -> tuple[bool, bool]:
            return self._labels.value(part.formula, lead.state) is None, part.formula.temporal

        return replace(lead, claim=max(reversed(parts), key=interest))

    def _temporal(self, lead: _Lead) -> _Lead | _Finding:
        formula = lead.claim.formula
        if formula.op is Op.NEXT:
            return self._next(lead)
        duty = obligation_of(lead.claim)
        if formula.window:
            return self._timed(lead, duty)
        lead = replace(lead, window=None)
        if self._about_no_branch(lead) and duty.strong:
            return self._ran_out(lead, duty.goal)
        return self._untimed(lead, duty)

    def _next(self, lead: _Lead) -> _Lead | _Finding:
        tree, operand = self._tree, lead.claim.parts[0]
        lead = replace(lead, window=None)
        if self._about_no_branch(lead):
            return self._ran_out(lead, operand)
        if lead.state == tree.start:
            state = tree.earliest(tree.after_start & self._unmet(operand))
        else:
            state = SINK if lead.state & (tree.lasts | SINK) else lead.state >> 1
        return self._ran_out(lead, operand) if state == SINK else self._move(lead, operand, state)

    def _untimed(self, lead: _Lead, duty: Obligation) -> _Lead | _Finding:
        tree, paths = self._tree, self._future(lead.state)
        if lead.state == tree.start and duty.goal:
            paths = tree.start | SINK | tree.branches_from(self._unmet(lead.claim))
        state = tree.earliest(paths & self._unmet(duty.keep)) if duty.keep else 0
        if duty.keep and state and (state != SINK or not duty.goal):
            return self._move(lead, duty.keep, state)
        return self._ran_out(self._onto_branch(lead, self._unmet(lead.claim)), duty.goal)

    def _timed(self, lead: _Lead, duty: Obligation) -> _Lead | _Finding:
        tree, formula, now = self._tree, lead.claim.formula, self._time_of(lead.state)
        low, high = self._labels.windows[formula]
        lead = replace(lead, trigger=lead.state, window=(now + low, now + high))
        # The window that decided the value: to be false, F must fail in the widest and G in the narrowest.
        low, high = (self._labels.widest if duty.strong == self._settled else self._labels.narrowest)(formula)
        inside = tree.between(now + low, now + high)
        if duty.keep:
            state = tree.earliest(self._future(lead.state) & inside & self._unmet(duty.keep))
            return self._move(lead, duty.keep, state) if state else self._ran_out(lead, None)
        return self._overdue(lead, inside, now + high)

    def _overdue(self, lead: _Lead, inside: States, deadline_ns: int) -> _Finding:
        tree, goal = self._tree, lead.claim.parts[0]
        if self._about_no_branch(lead):
            return self._ran_out(lead, goal)
        met = tree.all ^ self._unmet(goal)
        lead = self._onto_branch(lead, ~tree.until(tree.all, met & inside, universal=True))
        late = tree.earliest(self._future(lead.via or SINK) & met & tree.from_time(deadline_ns + 1) & ~SINK)
        finding = self._ran_out(lead, goal)
        if late:
            story = self._story(replace(lead, via=late), to_the_end=False)
            return replace(finding, evidence=replace(story, missing=str(goal)))
        return finding

    def _about_no_branch(self, lead: _Lead) -> bool:
        """Whether the claim is that some packet does something, so that none is to blame."""
        return lead.state == self._tree.start and not lead.claim.universal

    def _onto_branch(self, lead: _Lead, failing: States) -> _Lead:
        if lead.state != self._tree.start:
            return lead
        return replace(lead, via=self._tree.earliest(self._tree.after_start & failing) & ~SINK)

    def _move(self, lead: _Lead, claim: Claim, state: States) -> _Lead:
        return replace(lead, claim=claim, state=state, via=state if self._is_row(state) else lead.via)

    def _future(self, state: States) -> States:
        if not self._is_row(state):
            return SINK if state == SINK else self._tree.all
        last = self._tree.state_at(self._tree.branch_around(state)[-1])
        return (state << 1) - last | SINK

    def _wrong_state(self, lead: _Lead) -> _Finding:
        if lead.state == SINK:
            return self._ran_out(lead, lead.claim)
        if lead.state == self._tree.start:
            return _Finding(0, Evidence(missing=str(lead.claim), window=lead.window))
        story = self._story(lead, to_the_end=False)
        return _Finding(self._time_of(lead.state), replace(story, culprit=self._row_of(lead.state)))

    def _ran_out(self, lead: _Lead, missing: Claim | None) -> _Finding:
        time_ns = min(lead.window[1], self._tree.end_ns) if lead.window else self._tree.end_ns
        story = self._story(lead, to_the_end=True)
        return _Finding(time_ns, replace(story, missing=str(missing) if missing else None))

    def _story(self, lead: _Lead, to_the_end: bool) -> Evidence:
        tree, places = self._tree, range(0)
        if lead.via:
            places = tree.branch_around(lead.via)
            places = places if to_the_end else range(places.start, tree.place_of(lead.via) + 1)
        trigger = tree.place_of(lead.trigger) if self._is_row(lead.trigger) else places.start
        rows = tuple(int(tree.rows[place]) for place in _shortened(places, trigger))
        return Evidence(rows, self._row_of(lead.trigger), window=lead.window, reached_end=to_the_end)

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
    """The beginning, the trigger with what is around it, and the end."""
    if len(places) <= MAX_STORY_ROWS:
        return places
    eighth = MAX_STORY_ROWS // 8
    around = (place for place in range(trigger - eighth, trigger + 3 * eighth) if place in places)
    return sorted({*places[:eighth], *around, *places[-3 * eighth :]})
