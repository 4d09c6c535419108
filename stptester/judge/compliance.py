"""The compliance matrix: a verdict for each requirement of the standard, and for each subset of them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import (
    ClauseEvidence,
    ClauseFinding,
    ClauseResult,
    ScenarioResult,
    SubsetResult,
    Suspects,
    Verdict,
    worst,
)
from stptester.standard import Clause, ClauseCheck, Standard

#: How many scenarios a piece of evidence names, and how many reasons an untested requirement gives.
MOST_NAMED = 3


@dataclass
class _Alike:
    """The scenarios in which one check gave one requirement the same verdict, with the same suspects."""

    reason: Reason
    count: int = 0
    #: The first ones, each with whether the check was only an invariant there.
    named: dict[str, bool] = field(default_factory=dict)

    def add(self, scenario: str, incidental: bool) -> None:
        self.count += 1
        if sum(each == incidental for each in self.named.values()) < MOST_NAMED:
            self.named.setdefault(scenario, incidental)


class Compliance:
    """In constant memory, however often a run repeats its scenarios."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, ClauseCheck], dict[tuple[Verdict, tuple[Suspects, ...]], _Alike]]
        self._found = defaultdict(dict)
        #: By a check's rule and by its formula: why scenarios did not make it, each with the first of them.
        self._obstacles: dict[str, dict[Reason, str]] = defaultdict(dict)
        self.observed: dict[Hashable, tuple[int, int]] = {}

    def add(self, result: ScenarioResult) -> None:
        for check in result.checks:
            for finding in check.findings:
                self._alike(finding, result.id).add(result.id, check.origin != "own")
            if check.origin == "own" and check.verdict is not Verdict.PASS and not check.findings:
                for obstacles in (self._obstacles[check.rule], self._obstacles[check.formula]):
                    if len(obstacles) < MOST_NAMED:
                        obstacles.setdefault(check.reason, result.id)
        spans = *self.observed.items(), *result.observed.items()
        self.observed = spans_of((key, value) for key, span in spans for value in span)

    def _alike(self, finding: ClauseFinding, scenario: str) -> _Alike:
        found, key = self._found[finding.clause, finding.check], (finding.verdict, finding.suspects)
        if key not in found:
            found[key] = _Alike(finding.reason.found_in(scenario))
        return found[key]

    def clauses(self, standard: Standard, broken_rules: Set[str]) -> tuple[ClauseResult, ...]:
        return tuple(self._clause(clause, broken_rules) for clause in standard.clauses)

    def _clause(self, clause: Clause, broken_rules: Set[str]) -> ClauseResult:
        evidence = {check: self._evidence(clause, check, broken_rules) for check in clause.checks}
        verdict = worst(each.verdict for each in evidence.values())
        lacking = [check for check, each in evidence.items() if check.needed and not each.count]
        if not clause.checks:
            reason = Reason(ReasonCode.NOT_TESTABLE, note=clause.untested)
        elif verdict not in (Verdict.PASS, Verdict.SKIPPED):
            reason = next(each.reason for each in evidence.values() if each.verdict is verdict)
        elif not lacking:
            reason = NO_REASON
        elif len(lacking) == sum(check.needed for check in clause.checks):
            verdict, reason = Verdict.SKIPPED, Reason(ReasonCode.NOT_TESTED, why=self._why_not(lacking))
        else:
            names = tuple(dict.fromkeys(check.name for check in lacking))
            verdict = Verdict.INCONCLUSIVE
            reason = Reason(ReasonCode.PARTLY_TESTED, checks=names, why=self._why_not(lacking))
        shown = tuple(each for each in evidence.values() if each.count)
        return ClauseResult(
            clause.id, verdict, reason, clause.title, clause.binds, bool(clause.checks), clause.subsets, shown
        )

    def _evidence(self, clause: Clause, check: ClauseCheck, broken_rules: Set[str]) -> ClauseEvidence:
        """A failure that other broken rules explain is no evidence against this requirement."""
        groups: dict[Verdict, list[tuple[Reason, _Alike]]] = defaultdict(list)
        for (verdict, suspects), alike in self._found.get((clause.id, check), {}).items():
            causes = [broken_rules & set(each.rules) for each in suspects]
            if verdict is Verdict.FAIL and causes and all(causes):
                reason = Reason(ReasonCode.KNOCK_ON, rules=tuple(sorted(set[str]().union(*causes))))
                groups[Verdict.INCONCLUSIVE].append((reason, alike))
            else:
                groups[verdict].append((alike.reason, alike))
        verdict = worst(groups)
        deciding = [alike for _, alike in groups[verdict]]
        named = {name: incidental for alike in deciding for name, incidental in alike.named.items()}
        return ClauseEvidence(
            check.name,
            check.when,
            verdict,
            NO_REASON if verdict in (Verdict.PASS, Verdict.SKIPPED) else groups[verdict][0][0],
            sum(alike.count for alike in deciding),
            tuple(sorted(named, key=named.__getitem__)[:MOST_NAMED]),
        )

    def _why_not(self, checks: Sequence[ClauseCheck]) -> tuple[Reason, ...]:
        obstacles: dict[Reason, str] = {}
        for check in checks:
            obstacles = self._obstacles.get(check.formula or check.name, {}) | obstacles
        reasons = tuple(reason.found_in(scenario) for reason, scenario in obstacles.items())
        return reasons[:MOST_NAMED] or (Reason(ReasonCode.NOT_CHECKED),)


def spans_of(values: Iterable[tuple[Hashable, int]]) -> dict[Hashable, tuple[int, int]]:
    """The least and the most value of each key."""
    spans: dict[Hashable, tuple[int, int]] = {}
    for key, value in values:
        least, most = spans.get(key, (value, value))
        spans[key] = min(least, value), max(most, value)
    return spans


def subsets_of(clauses: Sequence[ClauseResult]) -> Iterator[SubsetResult]:
    """A run supports the claim to a subset if each of its requirements that a check can test has passed."""
    for name in dict.fromkeys(subset for clause in clauses for subset in clause.subsets):
        members = [clause for clause in clauses if name in clause.subsets]
        tested = [clause for clause in members if clause.testable]
        failed = tuple(clause.id for clause in tested if clause.verdict is Verdict.FAIL)
        unproven = tuple(clause.id for clause in tested if clause.verdict not in (Verdict.PASS, Verdict.FAIL))
        passed = len(tested) - len(failed) - len(unproven)
        verdict = (
            Verdict.FAIL if failed else Verdict.PASS if passed and not unproven else Verdict.INCONCLUSIVE
        )
        yield SubsetResult(name, verdict, passed, failed, unproven, len(members) - len(tested))
