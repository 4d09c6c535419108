"""Which packets of a trace a broken rule may drag down with it."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from stptester.logic.formula import conjunctions
from stptester.logic.parser import parse
from stptester.protocol import KnockOn, Vocabulary
from stptester.records import Check
from stptester.trace.trace import Trace


class Life(NamedTuple):
    """What one packet's states show."""

    states: frozenset[frozenset[str]]
    #: The console lines and link events before its last state, as far as a knock-on names them.
    after: frozenset[str]

    def suffers(self, knock_on: KnockOn) -> bool:
        if knock_on.after and knock_on.after not in self.after:
            return False
        candidates = self.states if knock_on.own_matter else [frozenset[str]().union(*self.states)]
        return any(
            all(plain <= atoms and negated.isdisjoint(atoms) for plain, negated in _terms(knock_on.packets))
            for atoms in candidates
        )


def lives_in(trace: Trace) -> dict[int, Life]:
    named = {each.after for each in trace.suite.vocabulary.knock_ons}
    states: dict[int, set[frozenset[str]]] = defaultdict(set)
    after: dict[int, frozenset[str]] = {}
    upheavals = frozenset[str]()
    for record in trace.records():
        if record.dir == "out" and (order := record.link or record.line) and order in named:
            upheavals |= {order}
        # A defective device's own view of a packet misleads, and must not change the verdict.
        if record.event == "state" and record.packet is not None and record.dir != "inside":
            states[record.packet].add(frozenset(record.atoms))
            after[record.packet] = upheavals
    return {packet: Life(frozenset(each), after[packet]) for packet, each in states.items()}


def knock_ons_of(check: Check, words: Vocabulary) -> list[KnockOn]:
    """Those that can make this check fail."""
    stands_alone = any(atom.stands_alone for atom in words.rows(parse(check.formula).atoms))
    return [
        each
        for each in words.knock_ons
        if (not each.victims or check.rule in each.victims) and not (each.own_matter and stands_alone)
    ]


@cache
def _terms(packets: str) -> list[tuple[frozenset[str], frozenset[str]]]:
    return conjunctions(parse(packets)) if packets else []
