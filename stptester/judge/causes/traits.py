"""What the packets that fail some checks share, and those that pass them lack."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from stptester.judge.results import CheckResult, PacketClass, ScenarioResult, Verdict
from stptester.logic.formula import Formula, Op, atoms_of, triggers_of
from stptester.logic.parser import parse
from stptester.protocol import Vocabulary

MOST_TRAITS = 3
#: With fewer failing classes of packets, only one trait is named: several would fit by chance.
_ENOUGH_FOR_SEVERAL = 3


class _Packet(NamedTuple):
    traits: frozenset[str]
    size: int | None


def shared_traits(
    checks: Collection[CheckResult], scenarios: Sequence[ScenarioResult], words: Vocabulary
) -> list[str]:
    """The fewest traits that every failing packet has and no passing one has all of; none if none do."""
    failing, passing = _divide(checks, scenarios, words)
    if not failing:
        return []
    shared = frozenset.intersection(*(packet.traits for packet in failing))
    chosen: list[str] = []
    while passing and len(chosen) < (MOST_TRAITS if len(failing) >= _ENOUGH_FOR_SEVERAL else 1):
        options = [(trait, {each for each in passing if trait in each.traits}) for trait in sorted(shared)]
        options += [(trait, set()) for trait in _by_size(failing, passing)]
        trait, left = min(options, key=lambda option: len(option[1]), default=("", passing))
        if left == passing:
            break
        chosen, passing = [*chosen, trait], left
    return [] if passing else chosen


def _by_size(failing: set[_Packet], passing: set[_Packet]) -> Iterator[str]:
    bad, good = ({each.size for each in packets if each.size is not None} for packets in (failing, passing))
    if not good or any(each.size is None for each in failing) or bad & good:
        return
    if min(bad) > max(good):
        yield f"over {max(good):,} bytes"
    elif max(bad) < min(good):
        yield f"under {min(good):,} bytes"
    elif len(bad) == 1:
        yield f"with a length of {min(bad):,}"


def _divide(
    checks: Collection[CheckResult], scenarios: Sequence[ScenarioResult], words: Vocabulary
) -> tuple[set[_Packet], set[_Packet]]:
    """The packets that failed these checks, and those that met the same demands and failed nothing."""
    demands = {(check.rule, check.says or check.formula) for check in checks}
    failing: set[_Packet] = set()
    passing: set[_Packet] = set()
    earlier = frozenset[str]()
    for scenario in scenarios:
        formulas = [
            check.formula
            for check in scenario.checks
            if (check.rule, check.says or check.formula) in demands
            and check.verdict in (Verdict.PASS, Verdict.FAIL)
        ]
        for packet in scenario.packets if formulas else ():
            judged = [each for each in formulas if _is_judged(each, packet.labels, words.asides)]
            if packet.failed.intersection(judged):
                failing.add(_described(packet, earlier, words))
            elif judged and not packet.failed:
                passing.add(_described(packet, earlier, words))
        earlier |= scenario.upheavals
    return failing, passing


def _described(packet: PacketClass, earlier: frozenset[str], words: Vocabulary) -> _Packet:
    traits = {words.traits[atom] for atoms in packet.labels for atom in atoms if atom in words.traits}
    traits |= {f"after {upheaval}" for upheaval in packet.after}
    traits |= {f"since the run's first {upheaval.removeprefix('a ')}" for upheaval in packet.after | earlier}
    if packet.fault:
        traits.add(f"with the fault {packet.fault}")
    return _Packet(frozenset(traits), packet.size)


@lru_cache(maxsize=4096)
def _is_judged(text: str, labels: frozenset[tuple[str, ...]], asides: frozenset[str]) -> bool:
    formula = parse(text)
    unnamed = asides - atoms_of(formula)
    states = [atoms for atoms in labels if unnamed.isdisjoint(atoms)]
    return any(_holds(trigger, atoms) for trigger in triggers_of(formula) for atoms in states)


def _holds(formula: Formula, atoms: tuple[str, ...]) -> bool:
    """Of a trigger that is made of atoms, `!`, `&` and `|`. Any other holds nowhere."""
    values = (_holds(operand, atoms) for operand in formula.operands)
    if formula.op is Op.ATOM:
        return formula.name in atoms
    if formula.op is Op.NOT:
        return not (formula.temporal or any(values))
    return all(values) if formula.op is Op.AND else formula.op is Op.OR and any(values)
