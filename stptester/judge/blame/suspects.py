"""Which other rules would explain a check's failure, if the device broke them."""

from functools import cache

from msgspec.structs import replace

from stptester.judge.evaluator import CheckEvaluator
from stptester.judge.knock_ons import Life, knock_ons_of, lives_in
from stptester.judge.results import CheckResult, Suspects, Verdict
from stptester.records import Check
from stptester.trace.trace import Trace


def with_suspects(trace: Trace, check: Check, result: CheckResult) -> CheckResult:
    """A counterexample shows one packet, so the check is made again without those of its sort."""
    if result.verdict is not Verdict.FAIL or not check.rule:
        return result
    possible, lives_of = knock_ons_of(check, trace.suite.vocabulary), cache(lives_in)
    whichever_packet = Suspects(tuple(sorted({*check.rests_on} - {check.rule})))
    found: list[Suspects] = []

    @cache
    def suspects_of(life: Life) -> Suspects:
        knock_ons = list(filter(life.suffers, possible))
        rules = set(check.rests_on).union(*(each.causes for each in knock_ons)) - {check.rule}
        # Whatever follows an upheaval tests the upheaval too.
        tested = {rule for each in knock_ons if each.own_matter or each.after for rule in each.causes}
        return Suspects(tuple(sorted(rules)), tuple(sorted(tested - {check.rule, *check.rests_on})))

    def accounted_for(labelled: Trace) -> list[int]:
        return [packet for packet, life in lives_of(labelled).items() if suspects_of(life) in found]

    packet = result.packet
    while True:
        life = None if packet is None else lives_of(trace).get(packet)
        suspects = suspects_of(life) if life else whichever_packet
        if suspects in found:
            # Labelling anew, after a stall, gave the packets other numbers.
            suspects = whichever_packet
        found.append(suspects)
        if suspects == whichever_packet:
            break  # No further packet can be harder to explain.
        rest = CheckEvaluator(trace, leave_out=accounted_for).examine(check)
        # With no packet, the formula only misses a trigger that was left out.
        if rest.verdict is not Verdict.FAIL or rest.packet is None:
            break
        packet = rest.packet
    return replace(result, suspects=tuple(found))
