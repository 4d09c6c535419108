"""One check on one trace."""

from collections.abc import Callable, Collection
from functools import cached_property, lru_cache

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from stptester.errors import InputError
from stptester.judge.checks import durations_for, result_of, why_skipped
from stptester.judge.clock import Stalls, too_coarse
from stptester.judge.explanation import Explanation, explain
from stptester.judge.labelling import label_anew
from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import CheckResult, Verdict
from stptester.logic.formula import Formula, Op, triggers_of
from stptester.logic.parser import parse, require_known
from stptester.logic.traces.check import TraceOutcome, check_trace
from stptester.logic.traces.table import StateTable
from stptester.records import Check
from stptester.text import MILLISECOND
from stptester.trace.trace import Trace

Rows = NDArray[np.intp]


class CheckEvaluator:
    def __init__(
        self, trace: Trace, slack_ns: int = 0, leave_out: Callable[[Trace], Collection[int]] = lambda _: ()
    ) -> None:
        """`leave_out` gives the packets that no check sees. Labelling anew may give them other numbers."""
        self._leave_out = leave_out
        self.trace = trace
        self.stalls = Stalls.among(trace.events)
        self._slack_ns = slack_ns + trace.start.clock_error_ns
        self._suite = trace.suite
        stated = self._suite.bench.timings().by_name
        self._deadlines = {name: ns for name, ns in stated.items() if name.endswith("_within")}
        self._durations = durations_for(trace)
        self._occurring = frozenset[str]().union(*trace.table.label_sets)
        self._spellings = {atom.lower(): atom for atom in self._occurring}
        self._vocabulary = self._suite.vocabulary
        self._known_atoms = self._occurring.union(self._vocabulary.atoms)
        self._tables: dict[frozenset[str], tuple[StateTable, Rows | None]] = {}

    def examine(self, check: Check) -> CheckResult:
        """Raises FormulaError for a formula that cannot be asked of this trace."""
        formula = parse(check.formula)
        require_known(formula, self._known_atoms, self._durations)
        self._refuse_other_case(formula)
        check = replace(check, says=self._filled_in(check.says))
        if reason := why_skipped(check, self._suite, self.trace.start.observable):
            return result_of(check, Verdict.SKIPPED, reason)
        outcome, explanation = self._evaluate(check, formula)
        if outcome.vacuous:
            reason = _never_triggered(check, formula)
            return result_of(check, Verdict.SKIPPED if check.optional else Verdict.INCONCLUSIVE, reason)
        if explanation is None:
            code = ReasonCode.HELD_WHEN_TRIGGERED if outcome.triggers else ReasonCode.HELD
            return result_of(check, Verdict.PASS, Reason(code, triggers=outcome.triggers))
        if outcome.holds is None:
            doubt = too_coarse(self.trace, outcome.evidence) or explanation.reason
        else:
            explanation, doubt = self._weigh_failure(check, formula, explanation)
        result = result_of(
            check, Verdict.INCONCLUSIVE if doubt else Verdict.FAIL, doubt or explanation.reason
        )
        return replace(result, packet=explanation.packet, counterexample=explanation.entries)

    def can_trigger(self, check: Check) -> bool:
        """False if no state has the atoms that a trigger needs: a quick way past most invariants."""
        return all(
            needed <= self._occurring and any(needed <= labels for labels in self.trace.table.label_sets)
            for needed in _atoms_of_triggers(check.formula)
        )

    def _refuse_other_case(self, formula: Formula) -> None:
        """`err_snd` would be silently false in a trace that spells it `ERR_SND`."""
        for atom in formula.atoms - self._occurring:
            if other := self._spellings.get(atom.lower()):
                raise InputError(f"the trace spells the atom '{atom}' as '{other}'; letter case counts")

    def _filled_in(self, says: str) -> str:
        """In a check's `says`, a deadline's name after "within" is a placeholder for the bench's value."""
        for name, ns in self._deadlines.items():
            says = says.replace(f"within {name}", f"within {ns / MILLISECOND:g} ms")
        return says

    def _weigh_failure(
        self, check: Check, formula: Formula, found: Explanation
    ) -> tuple[Explanation, Reason]:
        """Gives the counterexample to show, and the reason to doubt it, if there is one."""
        if found.ambiguous:
            certain = self._certain_failure(check, formula)
            if certain is None:
                return found, Reason(ReasonCode.AMBIGUOUS, failure=found.reason)
            found = certain
        if check.doubt:
            return found, Reason(ReasonCode.DOUBTED, failure=found.reason, doubt=check.doubt)
        if not self.stalls.slack_ns:
            return found, NO_REASON
        outcome, lenient = self._lenient._evaluate(check, formula)
        if outcome.holds is False and lenient:
            return lenient, NO_REASON
        return found, Reason(
            ReasonCode.STALL_MAY_EXPLAIN, failure=found.reason, stalled_ns=self.stalls.slack_ns
        )

    def _certain_failure(self, check: Check, formula: Formula) -> Explanation | None:
        """In a capture, a packet that matches no exchange must not hide a failure elsewhere."""
        if not self.trace.start.is_capture:
            return None

        def left_out(trace: Trace) -> list[int]:
            return [*self._leave_out(trace), *_packets_with("ambiguous", trace.table)]

        outcome, explanation = CheckEvaluator(self.trace, leave_out=left_out)._evaluate(check, formula)
        return explanation if outcome.holds is False else None

    def _evaluate(self, check: Check, formula: Formula) -> tuple[TraceOutcome, Explanation | None]:
        table, rows = self._without(
            self._vocabulary.ignored_atoms - formula.atoms if check.rule else frozenset()
        )
        outcome = check_trace(
            formula, table, over=check.over, durations=self._durations, slack_ns=self._slack_ns
        )
        if outcome.evidence is None or outcome.vacuous:
            return outcome, None
        states = [row if rows is None else int(rows[row]) for row in outcome.evidence.states]
        return outcome, explain(self.trace, states, outcome.evidence, settled=outcome.holds is False)

    def _without(self, atoms: frozenset[str]) -> tuple[StateTable, Rows | None]:
        """The table without the states that have one of these atoms, and the rows that remain."""
        if atoms not in self._tables:
            table = self.trace.table
            kept = np.array([atoms.isdisjoint(labels) for labels in table.label_sets], bool)
            left_out = list(self._leave_out(self.trace))
            if self.trace.start.is_capture:
                left_out += _packets_with("spoiled", table)
            if kept.all() and not left_out:
                self._tables[atoms] = table, None
            else:
                rows = np.flatnonzero(kept[table.label_ids] & ~np.isin(table.packets, left_out))
                columns = table.times[rows], table.packets[rows], table.label_ids[rows]
                self._tables[atoms] = StateTable(*columns, table.label_sets, table.end_ns, table.cut), rows
        return self._tables[atoms]

    @cached_property
    def _lenient(self) -> "CheckEvaluator":
        """The same traffic, with every tolerance and window widened by the stalls."""
        trace, slack_ns = self.trace, self.stalls.slack_ns
        if trace.start.bench is not None:
            records = list(label_anew(trace.start, trace.records(), slack_ns))
            trace = Trace.from_records(trace.start, records, trace.path)
        return CheckEvaluator(trace, slack_ns, self._leave_out)


def _never_triggered(check: Check, formula: Formula) -> Reason:
    """Quotes the check's own wording. A check that has none is shown by its formula."""
    if check.says:
        return Reason(ReasonCode.NO_TRIGGER, what=Reason(ReasonCode.CHECK_WORDING, says=check.says))
    triggers = tuple(f"`{each}`" for each in triggers_of(formula))
    return Reason(ReasonCode.NO_TRIGGER, what=Reason(ReasonCode.TRIGGER_FORMULA, triggers=triggers))


def _packets_with(atom: str, table: StateTable) -> list[int]:
    has_it = np.array([atom in labels for labels in table.label_sets], bool)
    return list(map(int, np.unique(table.packets[has_it[table.label_ids]])))


@lru_cache(maxsize=1024)
def _atoms_of_triggers(text: str) -> list[frozenset[str]]:
    return [
        frozenset(part.name for part in trigger.conjuncts if part.op is Op.ATOM).difference({"start", "end"})
        for trigger in triggers_of(parse(text))
    ]
