"""Which other rules would explain a check's failure, if the device broke them."""

from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple

from msgspec.structs import replace

from stptester.judge.results import CheckResult, Suspects, Verdict
from stptester.judge.verdicts import Examiner
from stptester.logic.formula import conjunctions
from stptester.logic.parser import parse
from stptester.protocol import KnockOn
from stptester.records import Check
from stptester.trace.trace import Trace


class _Life(NamedTuple):
    """What one packet's states show."""

    states: frozenset[frozenset[str]]
    #: The upheavals before its last state.
    after: frozenset[str]

    def shows(self, atoms: frozenset[str]) -> bool:
        return any(atoms <= state for state in self.states)

    def suffers(self, knock_on: KnockOn) -> bool:
        atoms = frozenset[str]().union(*self.states)
        fits = all(
            plain <= atoms and negated.isdisjoint(atoms) for plain, negated in _terms(knock_on.packets)
        )
        return fits and (not knock_on.after or knock_on.after in self.after)


class SuspectFinder:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._words = trace.suite.vocabulary

    def added_to(self, check: Check, result: CheckResult) -> CheckResult:
        """A counterexample shows one packet, so the check is made again without those of its sort."""
        if result.verdict is not Verdict.FAIL or not check.rule:
            return result
        found: list[Suspects] = []

        def accounted_for(trace: Trace) -> list[int]:
            lives = self._lives(trace)
            known = {life for life in set(lives.values()) if self._suspects(check, life) in found}
            return [packet for packet, life in lives.items() if life in known]

        packet = result.packet
        while True:
            life = None if packet is None else self._own_lives.get(packet)
            suspects = self._suspects(check, life) if life else _always(check)
            if suspects in found:
                # Labelling anew, after a stall, gave the packets other numbers.
                suspects = _always(check)
            found.append(suspects)
            if suspects == _always(check):
                break  # No further packet can be harder to explain.
            rest = Examiner(self._trace, leave_out=accounted_for).examine(check)
            # With no packet, the formula only misses a trigger that was left out.
            if rest.verdict is not Verdict.FAIL or rest.packet is None:
                break
            packet = rest.packet
        return replace(result, suspects=tuple(found))

    def _suspects(self, check: Check, life: _Life) -> Suspects:
        words = self._words
        knock_ons = [
            each
            for each in words.knock_ons
            if (not each.victims or check.rule in each.victims) and life.suffers(each)
        ]
        # Whatever follows an upheaval tests the upheaval too.
        tested = {rule for each in knock_ons if each.after for rule in each.causes}
        if words.never_knock_on.isdisjoint(parse(check.formula).atoms):
            tested.update(rule for rule, marks in words.concerns.items() if any(map(life.shows, marks)))
        rules = tested.union(check.rests_on, *(each.causes for each in knock_ons)) - {check.rule}
        return Suspects(tuple(sorted(rules)), tuple(sorted(tested.intersection(rules) - {*check.rests_on})))

    def _lives(self, trace: Trace) -> dict[int, _Life]:
        return self._own_lives if trace is self._trace else self._read_lives(trace)

    @cached_property
    def _own_lives(self) -> dict[int, _Life]:
        return self._read_lives(self._trace)

    def _read_lives(self, trace: Trace) -> dict[int, _Life]:
        states: dict[int, set[frozenset[str]]] = defaultdict(set)
        after: dict[int, frozenset[str]] = {}
        upheavals = frozenset[str]()
        for record in trace.records():
            if record.dir == "out" and (order := record.link or record.line or "") in self._words.upheavals:
                upheavals |= {order}
            # A defective device's own view of a packet misleads, and must not change the verdict.
            if record.event == "state" and record.packet is not None and record.dir != "inside":
                states[record.packet].add(frozenset(record.atoms))
                after[record.packet] = upheavals
        return {packet: _Life(frozenset(each), after[packet]) for packet, each in states.items()}


def _always(check: Check) -> Suspects:
    """The suspects whichever packet fails."""
    return Suspects(tuple(sorted({*check.rests_on} - {check.rule})))


@cache
def _terms(packets: str) -> list[tuple[frozenset[str], frozenset[str]]]:
    return conjunctions(parse(packets)) if packets else []
