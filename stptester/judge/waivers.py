"""What the bench file's waivers excuse, check by check, and the account of it for a report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from stptester.judge.evaluator import CheckEvaluator
from stptester.judge.knock_ons import knock_ons_of, lives_in
from stptester.judge.reasons import Reason, ReasonCode
from stptester.judge.requirements import names_scenario
from stptester.judge.results import CheckResult, Excused, ScenarioResult, Verdict, WaiverResult
from stptester.records import Check
from stptester.settings import Waiver
from stptester.trace.trace import Trace

_TROUBLE = (Verdict.FAIL, Verdict.INCONCLUSIVE)


def excuse(trace: Trace, check: Check, result: CheckResult) -> CheckResult:
    """The result, less what the waivers cover. What they do not cover still fails."""
    start = trace.start
    if result.verdict not in _TROUBLE or not (check.rule and start.bench and start.scenario):
        return result
    waivers = [
        each
        for each in start.bench.device.waivers
        if not each.scenario or names_scenario(each.scenario, start.scenario.id.lower())
    ]
    if whole := [each for each in waivers if _covers(each, check) and not each.faults]:
        return _excused(replace(result, verdict=Verdict.SKIPPED), whole[:1], result)
    partly = [each for each in waivers if _packets_under([each], check, trace)]
    # The tester need not wait for a waived packet's answer, so that packet may also be left unsettled.
    if not partly or (result.verdict is Verdict.INCONCLUSIVE and result.packet is None):
        return result

    def examined_without(some: Sequence[Waiver]) -> CheckResult:
        evaluator = CheckEvaluator(trace, leave_out=partial(_packets_under, some, check))
        return evaluator.examine(replace(check, optional=True))

    rest = examined_without(partly)
    if rest.verdict in _TROUBLE:
        return rest
    for waiver in list(partly):
        others = [each for each in partly if each is not waiver]
        if others and examined_without(others).verdict not in _TROUBLE:
            partly = others
    return _excused(rest, partly, result)


def _covers(waiver: Waiver, check: Check) -> bool:
    return waiver.rule in ("", check.rule, *check.rests_on)


def _packets_under(waivers: Sequence[Waiver], check: Check, trace: Trace) -> set[int]:
    """Those with a waived fault, and those that are the matter of a waived rule."""
    knock_ons = knock_ons_of(check, trace.suite.vocabulary)
    packets: set[int] = set()
    for waiver in waivers:
        if _covers(waiver, check):
            packets |= _with_faults(waiver, check, trace)
        elif own := [each for each in knock_ons if each.own_matter and waiver.rule in each.causes]:
            marked = {packet for packet, life in lives_in(trace).items() if any(map(life.suffers, own))}
            packets |= marked & _with_faults(waiver, check, trace) if waiver.faults else marked
    return packets


def _with_faults(waiver: Waiver, check: Check, trace: Trace) -> set[int]:
    """For the rule `recover`, a fault counts for the packets that follow it."""
    packets, last_fault = set(), ""
    for record in trace.records():
        recovering = "recovering" in record.atoms
        if record.dir == "out" and not recovering:
            last_fault = record.fault
        fault = last_fault if recovering and "recover" in (waiver.rule, check.rule) else record.fault
        if record.packet is not None and not set(fault.split("+")).isdisjoint(waiver.faults):
            packets.add(record.packet)
    return packets


def _excused(rest: CheckResult, waivers: Sequence[Waiver], failed: CheckResult) -> CheckResult:
    names = tuple(map(str, waivers))
    code = ReasonCode.PARTLY_EXCUSED if rest.verdict is Verdict.PASS else ReasonCode.EXCUSED
    excused = rest.overruled(rest.verdict, Reason(code, rest=rest.reason, waivers=names))
    return replace(excused, waived_by=names, excused=failed.reason)


class WaiverTally:
    """In constant memory, however often a run repeats its scenarios."""

    def __init__(self) -> None:
        self._reasons: dict[str, str] = {}
        #: By rule, how many checks were excused.
        self.by_rule: Counter[str] = Counter()
        self._counts: Counter[tuple[str, bool]] = Counter()
        self._excused: dict[str, dict[tuple[str, str], Excused]] = defaultdict(dict)

    def add(self, waivers: Iterable[Waiver], result: ScenarioResult) -> None:
        self.by_rule.update(check.rule for check in result.checks if check.waived_by)
        for name, reason in {str(each): each.reason for each in waivers}.items():
            self._reasons[name] = reason
            for check in result.checks:
                if name in check.waived_by or (name == check.rule and check.reason.code is ReasonCode.WAIVED):
                    self._counts[name, bool(check.excused)] += 1
                    first = Excused(result.id, check.rule, check.excused)
                    self._excused[name].setdefault((result.id, check.rule), first)

    def all(self) -> tuple[WaiverResult, ...]:
        return tuple(
            WaiverResult(
                name,
                reason,
                self._counts[name, True],
                self._counts[name, False],
                tuple(sorted(self._excused[name].values(), key=lambda each: not each.failure)),
            )
            for name, reason in self._reasons.items()
        )
