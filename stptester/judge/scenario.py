"""The one function that judges a trace, live or replayed."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from stptester.judge.blame import with_suspects
from stptester.judge.checks import SignOfLife, checks_of, result_of, why_skipped
from stptester.judge.clauses import with_clauses
from stptester.judge.clock import Stalls
from stptester.judge.coverage import gap_in
from stptester.judge.evaluator import CheckEvaluator
from stptester.judge.hangs import explain_hang, last_answer
from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import CheckResult, ScenarioResult, Verdict, in_microseconds, reason_for, worst
from stptester.judge.timeline import entry_of
from stptester.judge.waivers import excuse
from stptester.protocol import LINK_RULES
from stptester.records import Check, RunHeader, ScenarioHeader
from stptester.trace.trace import Trace

_STILL_ALIVE = SignOfLife(
    "recover",
    "The device still answers after the scenario.",
    "AG(probe & closing & snd -> AF alive)",
    "timeline",
)
_NO_DESIGN_ERROR = replace(_STILL_ALIVE, says="The simulator reports no error in the design.")
_ALIVE_AT_FIRST = replace(
    _STILL_ALIVE,
    says="The device still answers when the scenario begins.",
    formula="AG(probe & opening & snd -> AF alive)",
)


class _Override(NamedTuple):
    """A verdict that the state of the bench, the file or the device puts in place of each check's own."""

    reason: Reason
    verdict: Verdict = Verdict.INCONCLUSIVE
    #: The rules whose failures stand all the same, or None for every rule.
    sound_rules: Collection[str] | None = ()
    #: If given, what the checks showed before the device fell silent.
    results: list[CheckResult] | None = None

    def applied_to(self, results: list[CheckResult]) -> Iterator[CheckResult]:
        for result in results:
            sound = self.sound_rules is None or result.rule in self.sound_rules
            if sound and result.verdict is Verdict.FAIL:
                yield result
            elif result.origin != "invariant":  # It would only repeat the trouble under each rule.
                skipped = result.verdict is Verdict.SKIPPED
                yield result if skipped else result.overruled(self.verdict, self.reason)


def judge(trace: Trace, formulas: Sequence[Check] = (), *, so_far: bool = False) -> ScenarioResult:
    """By the trace's own checks or, if there are any, by `formulas`.

    `so_far` is for a scenario that is still under way, and so has had no closing probe.
    """
    start, scenario = trace.start, trace.start.scenario or ScenarioHeader(trace.path.name)
    checks = tuple(formulas) or checks_of(scenario)
    if (skip := _note(trace, "skip")) and not trace.damage:
        reason = Reason(ReasonCode.SKIPPED, note=skip)
        override: _Override | None = _Override(reason, Verdict.SKIPPED)
        results = [
            result_of(check, Verdict.SKIPPED, why_skipped(check, trace.suite, None) or reason)
            for check in checks
        ]
    else:
        results = _examine_all(trace, checks)
        # The first override that applies is the only one.
        override = (
            _bench_failed(trace)
            or (_fell_silent(trace, checks, results) if scenario.probed and not so_far else None)
            or (_capture_unfit(trace) if start.is_capture and not formulas else None)
            or (_too_little_seen(trace, scenario) if checks[0].rule else None)
            or _partly_spoiled(trace)
        )
        if override and override.results is not None:
            results = override.results
        if stopped := _note(trace, "stopped"):
            results.insert(0, result_of(_STILL_ALIVE, Verdict.FAIL, Reason(ReasonCode.CRASHED, note=stopped)))
    if override:
        results = list(override.applied_to(results))
    # The simulator's own word needs no sound bench, so nothing overrides it.
    if error := next((event for event in trace.events if event.event == "design_error"), None):
        failure = result_of(_NO_DESIGN_ERROR, Verdict.FAIL, Reason(ReasonCode.DESIGN_ERROR, note=error.note))
        results.insert(0, replace(failure, counterexample=(entry_of(error, None, marked=True),)))
    results[:0] = _link_errors(trace)
    verdict = worst(result.verdict for result in results)
    if override and worst([verdict, override.verdict]) is override.verdict:
        return _scenario_result(trace, scenario, override.verdict, override.reason, results)
    return _scenario_result(trace, scenario, verdict, reason_for(verdict, results), results)


def _link_errors(trace: Trace) -> Iterator[CheckResult]:
    """The first error against each rule of the link."""
    errors = (
        each for each in reversed(trace.events) if each.event == "link_error" and each.fault in LINK_RULES
    )
    for rule, error in {LINK_RULES[each.fault]: each for each in errors}.items():
        reason = Reason(ReasonCode.WRONG_STEP, at_ns=error.t, step=error.note, note="", fault=NO_REASON)
        entry = entry_of(replace(error, fault=""), None, marked=True)
        yield CheckResult(rule.name, Verdict.FAIL, "true", reason, rule.shall, counterexample=(entry,))


def _examine_all(trace: Trace, checks: Sequence[Check]) -> list[CheckResult]:
    """An invariant is listed if it was judged or excused. A scenario that the bench cannot judge has none."""
    whole = CheckEvaluator(trace)

    def examined(check: Check) -> CheckResult:
        is_early = 0 < check.until_ns <= trace.table.end_ns
        part = CheckEvaluator(trace.before(check.until_ns, cut=False)) if is_early else whole

        def examine(one: Check) -> CheckResult:
            return with_suspects(part.trace, one, excuse(part.trace, one, part.examine(one)))

        return with_clauses(part.trace, check, examine(check), examine)

    results = [examined(check) for check in checks if not check.invariant or whole.can_trigger(check)]
    unlisted = {Verdict.SKIPPED}
    own = [each for each in results if each.origin == "own"]
    if _all_skipped(own) and not any(each.reason.code is ReasonCode.NO_TRIGGER for each in own):
        unlisted.add(Verdict.PASS)
    listed = [
        each
        for each in results
        if each.waived_by or each.origin != "invariant" or each.verdict not in unlisted
    ]
    # A rule must not pass on the catch-all alone.
    if listed and listed[-1].origin == "catch-all" and listed[-1].verdict is Verdict.PASS:
        of_its_rule = [each for each in listed[:-1] if each.rule == listed[-1].rule]
        if _all_skipped(of_its_rule):
            listed[-1] = listed[-1].overruled(Verdict.SKIPPED, of_its_rule[0].reason)
    return listed


def _all_skipped(results: Sequence[CheckResult]) -> bool:
    return {each.verdict for each in results} == {Verdict.SKIPPED}


def _bench_failed(trace: Trace) -> _Override | None:
    if note := _note(trace, "error"):
        return _Override(Reason(ReasonCode.BENCH_ERROR, note=note), Verdict.ERROR)
    if note := _note(trace, "unplayable"):
        return _Override(Reason(ReasonCode.UNPLAYABLE, note=note))
    if trace.damage:
        line, cause = trace.damage[0]
        return _Override(Reason(ReasonCode.DAMAGED, line=line, cause=cause))
    for event in trace.events:
        if event.event == "disturbance" and not event.is_timed_disturbance:
            return _Override(Reason(ReasonCode.DISTURBED, note=event.note or event.event))
    spoiling_ns = trace.start.bench.timings().spoiling_stall_ns if trace.start.bench else None
    if spoiling_ns is not None and (longest_ns := Stalls.among(trace.events).longest_ns) >= spoiling_ns:
        return _Override(Reason(ReasonCode.STALLED, stalled_ns=longest_ns))
    return None


def _fell_silent(trace: Trace, checks: Sequence[Check], results: list[CheckResult]) -> _Override | None:
    """Silence counts only between signs of life. A device that had answered, and no longer does, has hung."""
    run, alive_at_first = trace.start.run or RunHeader(), trace.has_state("alive", "opening")
    if trace.table.cut or (alive_at_first and trace.has_state("alive", "closing")):
        return None
    if alive_at_first and trace.suite.judges_silence:
        return None
    if run.hung_in and not alive_at_first:
        return _Override(Reason(ReasonCode.STILL_HUNG, scenario=run.hung_in))
    hang = CheckEvaluator(trace).examine(_STILL_ALIVE if alive_at_first else _ALIVE_AT_FIRST)
    if not (alive_at_first or (run.last_answered and hang.verdict is Verdict.FAIL)):
        return _Override(Reason(ReasonCode.NO_SIGN_OF_LIFE), Verdict.ERROR)
    answer = last_answer(trace)
    # The device's silence after its last answer shows nothing about any rule.
    before = _examine_all(trace.before(answer.t + 1, cut=True), checks) if answer else results
    if hang.verdict is not Verdict.FAIL:
        return _Override(hang.reason, sound_rules=None, results=before)
    failed_before = {each.formula for each in before if each.verdict is Verdict.FAIL}
    unanswered = [
        each.packet for each in results if each.verdict is Verdict.FAIL and each.formula not in failed_before
    ]
    before = [*before, explain_hang(hang, trace, answer, unanswered)]
    return _Override(Reason(ReasonCode.SILENT_AFTER_HANG), sound_rules=None, results=before)


def _capture_unfit(trace: Trace) -> _Override | None:
    gap = gap_in(trace.records(), trace.start.bench) if trace.start.bench else None
    return _Override(gap.reason, sound_rules=gap.sound_rules) if gap else None


def _partly_spoiled(trace: Trace) -> _Override | None:
    """No check saw the spoiled exchanges, so a failure stands. But the capture cannot pass."""
    if not (trace.start.is_capture and (_note(trace, "disturbance") or trace.has_state("spoiled"))):
        return None
    first = next(each for each in trace.records() if each.event == "disturbance" or "spoiled" in each.atoms)
    return _Override(Reason(ReasonCode.SPOILED, at_ns=first.t, note=first.note), sound_rules=None)


def _too_little_seen(trace: Trace, scenario: ScenarioHeader) -> _Override | None:
    """A rule is passed only on a whole observation of a living device."""
    if scenario.probed and trace.table.cut:
        code = ReasonCode.INTERRUPTED if _note(trace, "interrupted") else ReasonCode.CUT
        return _Override(Reason(code, end_ns=trace.table.end_ns), sound_rules=None)
    if not scenario.probed and not trace.has_state("rcv"):
        return _Override(Reason(ReasonCode.NOTHING_FROM_DEVICE))
    return None


def _scenario_result(
    trace: Trace, scenario: ScenarioHeader, verdict: Verdict, reason: Reason, results: list[CheckResult]
) -> ScenarioResult:
    unjudged, atoms = _left_unjudged(trace), trace.suite.vocabulary.atoms if trace.start.bench else {}
    result = ScenarioResult(
        scenario.id,
        verdict,
        reason,
        trace.path.name,
        tuple(results),
        scenario.title,
        scenario.tester_does,
        scenario.device_shall,
        scenario.sha256,
        trace.start.seed,
        trace.table.end_ns,
        notes=(
            *_notes(trace, "omitted", "remark", "design_error"),
            *(f"not judged: {why} ({count:,})" for why, count in unjudged.items()),
            *trace.flaws(),
        ),
        omissions=_notes(trace, "omitted"),
        simulated=trace.start.simulated or trace.has_state("simulated"),
        protocol=trace.start.protocol,
        warnings=(
            *(atom.warning for name, atom in atoms.items() if atom.warning and trace.has_state(name)),
            *_notes(trace, "warning"),
            *(f"Not judged: {why}." for why in unjudged),
        ),
    )
    return in_microseconds(result) if trace.suite.vocabulary.in_microseconds else result


def _notes(trace: Trace, *events: str) -> tuple[str, ...]:
    return tuple(record.note for record in trace.events if record.event in events)


def _left_unjudged(trace: Trace) -> Counter[str]:
    """What the observer excused, counted by the reason that it gave."""
    if not trace.has_state("unjudged"):
        return Counter()
    return Counter(record.note for record in trace.records() if "unjudged" in record.atoms)


def _note(trace: Trace, event: str) -> str:
    return next((record.note or event for record in trace.events if record.event == event), "")
