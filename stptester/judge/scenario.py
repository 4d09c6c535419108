"""The one function that judges a trace, live or replayed."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from stptester.judge.blame.suspects import with_suspects
from stptester.judge.checks import NOTHING_UNEXPECTED, checks_of, why_skipped
from stptester.judge.hangs import explain_hang, last_answer
from stptester.judge.results import CheckResult, ReasonCode, ScenarioResult, Verdict, worst
from stptester.judge.timeline import entry_of
from stptester.judge.verdicts import Examiner
from stptester.judge.waivers import excuse
from stptester.records import Check, RunHeader, ScenarioHeader
from stptester.text import format_ms
from stptester.trace.trace import Trace

_NO_SIGN_OF_LIFE = (
    "No sign of life: the device answered no probe before the scenario. "
    "Check its power, link, address and layout; `stptester doctor` helps."
)
_STILL_ALIVE = Check(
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
    """A verdict that a fault of the bench or of the file puts in place of each check's own."""

    verdict: Verdict
    reason: str
    failures_stand: bool = False
    code: ReasonCode = ReasonCode.NONE

    def overrule(self, result: CheckResult) -> CheckResult:
        if result.verdict is Verdict.SKIPPED or (self.failures_stand and result.verdict is Verdict.FAIL):
            return result
        return replace(result, verdict=self.verdict, reason=self.reason, packet=None, counterexample=())


def judge(trace: Trace, formulas: Sequence[Check] = (), *, so_far: bool = False) -> ScenarioResult:
    """By the trace's own checks or, if there are any, by `formulas`.

    `so_far` is for a scenario that is still under way, and so has had no closing probe.
    """
    scenario = trace.start.scenario or ScenarioHeader(trace.path.name)
    checks = tuple(formulas) or checks_of(scenario)
    skip = _note(trace, "skip")
    if skip and not trace.damage:
        checks = tuple(check for check in checks if not check.invariant)
        reasons = [
            why_skipped(check, trace.start.protocol, trace.start.bench, None) or skip for check in checks
        ]
        results = [_unjudged(check, Verdict.SKIPPED, why) for check, why in zip(checks, reasons, strict=True)]
        verdict, reason, code = Verdict.SKIPPED, skip, ReasonCode.NONE
    else:
        results, verdict, reason, code = _judge_checks(trace, scenario, checks, so_far)
    if error := next((event for event in trace.events if event.event == "design_error"), None):
        failure = _unjudged(_NO_DESIGN_ERROR, Verdict.FAIL, error.note)
        results.insert(0, replace(failure, counterexample=(entry_of(error, None, marked=True),)))
        if verdict is not Verdict.FAIL:
            verdict, reason, code = Verdict.FAIL, error.note, ReasonCode.NONE
    unjudged = _left_unjudged(trace)
    return ScenarioResult(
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
            *(event.note for event in trace.events if event.event in ("omitted", "design_error")),
            *(f"not judged: {reason} ({count:,})" for reason, count in unjudged.items()),
            *trace.flaws(),
        ),
        simulated=trace.start.simulated or _occurs(trace, "simulated"),
        protocol=trace.start.protocol,
        warnings=(*_warnings(trace), *(f"Not judged: {reason}." for reason in unjudged)),
        reason_code=code,
    )


def _judge_checks(
    trace: Trace, scenario: ScenarioHeader, checks: Sequence[Check], so_far: bool
) -> tuple[list[CheckResult], Verdict, str, ReasonCode]:
    examiner = Examiner(trace)
    results = _examine_all(examiner, checks)
    override = _bench_override(trace, examiner)
    if override is None and scenario.probed and not (trace.table.cut or so_far):
        results, override = _judge_life(examiner, checks, results)
    if stopped := _note(trace, "stopped"):
        crash = _unjudged(_STILL_ALIVE, Verdict.FAIL, stopped)
        results.insert(0, replace(crash, reason_code=ReasonCode.CRASHED))
    if override is None and checks[0].rule:
        override = _too_little_seen(trace, scenario)
    if override is None:
        verdict = worst(result.verdict for result in results)
    else:
        # An overruled invariant would only repeat the trouble under each rule.
        invariants = {check.formula for check in checks if check.invariant}
        overruled = map(override.overrule, results)
        results = [
            each for each in overruled if each.formula not in invariants or each.verdict is Verdict.FAIL
        ]
        verdict = worst([override.verdict, *(result.verdict for result in results)])
        if verdict is override.verdict:
            return results, verdict, override.reason, override.code
    decisive = [result for result in results if result.verdict is verdict]
    first = next((result for result in decisive if result.reason_code), decisive[0])
    return results, verdict, "" if verdict is Verdict.PASS else first.reason, first.reason_code


def _judge_life(
    examiner: Examiner, checks: Sequence[Check], results: list[CheckResult]
) -> tuple[list[CheckResult], _Override | None]:
    """Silence counts only between signs of life. A device that had answered, and no longer does, has hung."""
    trace, run = examiner.trace, examiner.trace.start.run or RunHeader()
    alive_at_first = _occurs(trace, "alive", "opening")
    if alive_at_first and _occurs(trace, "alive", "closing"):
        return results, None
    if run.hung_in and not alive_at_first:
        return results, _Override(Verdict.INCONCLUSIVE, still_hung(run.hung_in), code=ReasonCode.STILL_HUNG)
    # A waiver of `recover` must not let a dead device pass.
    hang = examiner.examine(_STILL_ALIVE if alive_at_first else _ALIVE_AT_FIRST, waivable=False)
    if not (alive_at_first or (run.last_answered and hang.verdict is Verdict.FAIL)):
        return results, _Override(Verdict.ERROR, _NO_SIGN_OF_LIFE, code=ReasonCode.NO_SIGN_OF_LIFE)
    answer = last_answer(trace)
    # The device's silence after its last answer shows nothing about any rule.
    before = _examine_all(Examiner(trace.before(answer.t + 1, cut=True)), checks) if answer else results
    failed_before = {each.formula for each in before if each.verdict is Verdict.FAIL}
    if hang.verdict is not Verdict.FAIL:
        return before, _Override(Verdict.INCONCLUSIVE, hang.reason, failures_stand=True)
    unanswered = [
        each.packet for each in results if each.verdict is Verdict.FAIL and each.formula not in failed_before
    ]
    reason = "The device hung during this scenario, so its silence shows nothing about this rule."
    return (
        [*before, explain_hang(hang, trace, answer, unanswered)],
        _Override(Verdict.INCONCLUSIVE, reason, failures_stand=True),
    )


def still_hung(scenario_id: str) -> str:
    return f"Not run: the device has not answered since it hung in {scenario_id}."


def _examine_all(examiner: Examiner, checks: Sequence[Check]) -> list[CheckResult]:
    """An invariant is listed if it was judged or excused. A scenario does not pass on invariants alone."""
    whole = examiner.trace

    def examined(check: Check) -> CheckResult:
        if 0 < check.until_ns <= whole.table.end_ns:
            part = whole.before(check.until_ns, cut=False)
            return with_suspects(part, check, excuse(part, check, Examiner(part).examine(check)))
        return with_suspects(whole, check, excuse(whole, check, examiner.examine(check)))

    results = [
        (check, examined(check)) for check in checks if not check.invariant or examiner.can_trigger(check)
    ]
    own = [result for check, result in results if not check.invariant and check.formula != NOTHING_UNEXPECTED]
    unlisted = {Verdict.SKIPPED}
    if own and all(result.verdict is Verdict.SKIPPED for result in own):
        unlisted.add(Verdict.PASS)
    listed = [
        result
        for check, result in results
        if result.waived_by or not (check.invariant and result.verdict in unlisted)
    ]
    return _without_empty_pass(listed)


def _warnings(trace: Trace) -> tuple[str, ...]:
    known = trace.suite.vocabulary.atoms if trace.start.bench else {}
    printed = (event.note for event in trace.events if event.event == "warning")
    return (
        *(atom.warning for name, atom in known.items() if atom.warning and _occurs(trace, name)),
        *printed,
    )


def _bench_override(trace: Trace, examiner: Examiner) -> _Override | None:
    if error := _note(trace, "error"):
        return _Override(Verdict.ERROR, error)
    if unplayable := _note(trace, "unplayable"):
        return _Override(Verdict.INCONCLUSIVE, unplayable)
    if trace.damage:
        line, cause = trace.damage[0]
        return _Override(Verdict.INCONCLUSIVE, f"Line {line} of the trace is damaged: {cause}.")
    if disturbance := _note(trace, "disturbance"):
        return _Override(Verdict.INCONCLUSIVE, f"The bench was disturbed: {disturbance}.")
    if trace.start.bench and examiner.stalls.spoil_the_scenario(trace.start.bench):
        longest = format_ms(examiner.stalls.longest_ns)
        return _Override(Verdict.INCONCLUSIVE, f"The tester's host stalled for {longest}.")
    return None


def _too_little_seen(trace: Trace, scenario: ScenarioHeader) -> _Override | None:
    """A rule is passed only on a whole observation of a living device."""
    if scenario.probed and trace.table.cut:
        interrupted = any(event.event == "interrupted" for event in trace.events)
        cause = "The run was interrupted" if interrupted else "The trace is cut"
        return _Override(
            Verdict.INCONCLUSIVE, f"{cause} at {format_ms(trace.table.end_ns)}.", failures_stand=True
        )
    if not scenario.probed and not _occurs(trace, "rcv"):
        return _Override(
            Verdict.INCONCLUSIVE, "No sign of life: nothing in the capture came from the device."
        )
    return None


def _without_empty_pass(results: list[CheckResult]) -> list[CheckResult]:
    """Every scenario ends with the check `AG !unexpected`. A rule must not pass on that check alone."""
    if results and results[-1].formula == NOTHING_UNEXPECTED and results[-1].verdict is Verdict.PASS:
        own = [result for result in results[:-1] if result.rule and result.rule == results[-1].rule]
        if own and all(result.verdict is Verdict.SKIPPED for result in own):
            results[-1] = replace(results[-1], verdict=Verdict.SKIPPED, reason=own[0].reason)
    return results


def _unjudged(check: Check, verdict: Verdict, reason: str) -> CheckResult:
    return CheckResult(check.rule, verdict, check.formula, reason, check.says, check.over)


def _left_unjudged(trace: Trace) -> Counter[str]:
    """What the observer excused, counted by the reason that it gave."""
    if not _occurs(trace, "unjudged"):
        return Counter()
    return Counter(record.note for record in trace.records() if "unjudged" in record.atoms)


def _note(trace: Trace, event: str) -> str:
    return next((record.note or event for record in trace.events if record.event == event), "")


def _occurs(trace: Trace, *atoms: str) -> bool:
    return any(labels.issuperset(atoms) for labels in trace.table.label_sets)
