"""What the packets that fail some checks share, and those that pass them lack."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from stptester.judge.results import CheckResult, PacketClass, ScenarioResult, Verdict
from stptester.logic.formula import Formula, Op, triggers_of
from stptester.logic.parser import parse
from stptester.protocol import Vocabulary

MOST_TRAITS = 3
#: With fewer failing classes of packets, only one trait is named: several would fit by chance.
_ENOUGH_FOR_SEVERAL = 3
#: A few packets pass although they have the traits, such as one whose lifetime ends before its resend.
_STRAY_SHARE = 0.1
_FAULTS_NAMED = 4


class _Packet(NamedTuple):
    traits: frozenset[str]
    size: int | None
    fault: str


def shared_traits(
    checks: Collection[CheckResult], scenarios: Sequence[ScenarioResult], words: Vocabulary
) -> list[str]:
    """The fewest traits that every failing packet has and hardly a passing one has all of, if any."""
    failing, passing = _divide(checks, scenarios, words)
    if not failing:
        return []
    shared = frozenset.intersection(*(packet.traits for packet in failing))
    most, stray = (
        (MOST_TRAITS, len(passing) * _STRAY_SHARE) if len(failing) >= _ENOUGH_FOR_SEVERAL else (1, 0)
    )
    chosen: list[str] = []
    while len(passing) > stray and len(chosen) < most:
        options = [(trait, {each for each in passing if trait in each.traits}) for trait in sorted(shared)]
        options += _by_fault(failing, passing)
        options += [(trait, set()) for trait in _by_size(failing, passing)]
        trait, left = min(options, key=lambda option: len(option[1]), default=("", passing))
        if left == passing:
            break
        chosen, passing = [*chosen, trait], left
    return [] if len(passing) > stray else chosen


def _by_fault(failing: set[_Packet], passing: set[_Packet]) -> Iterator[tuple[str, set[_Packet]]]:
    """The trait, and the passing packets that have it too."""
    faults = sorted({each.fault for each in failing})
    if all(faults):
        named, more = ", ".join(faults[:_FAULTS_NAMED]), len(faults) - _FAULTS_NAMED
        listed = f"{named} or {more} more" if more > 0 else " or ".join(named.rsplit(", ", 1))
        yield f"with the fault {listed}", {each for each in passing if each.fault in faults}


def _by_size(failing: set[_Packet], passing: set[_Packet]) -> Iterator[str]:
    bad, good = ({each.size for each in packets if each.size is not None} for packets in (failing, passing))
    if not good or any(each.size is None for each in failing) or bad & good:
        return
    if len(bad) == 1:
        yield f"with a length of {min(bad):,}"
    elif min(bad) > max(good):
        yield f"over {max(good):,} bytes"
    elif max(bad) < min(good):
        yield f"under {min(good):,} bytes"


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
                failing.add(_described(packet, earlier))
            elif judged and not packet.failed:
                passing.add(_described(packet, earlier))
        earlier |= scenario.upheavals
    return failing, passing


def _described(packet: PacketClass, earlier: frozenset[str]) -> _Packet:
    traits = packet.traits | {f"after {upheaval}" for upheaval in packet.after}
    traits |= {f"since the run's first {upheaval.removeprefix('a ')}" for upheaval in packet.after | earlier}
    return _Packet(traits, packet.size, packet.fault)


@lru_cache(maxsize=4096)
def _is_judged(text: str, labels: frozenset[tuple[str, ...]], asides: frozenset[str]) -> bool:
    formula = parse(text)
    unnamed = asides - formula.atoms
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
