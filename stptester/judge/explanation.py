"""Explains a counterexample in terms of packets and times."""

from collections.abc import Iterable
from typing import NamedTuple

from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import TimelineEntry
from stptester.judge.timeline import describer_of, entry_of
from stptester.logic.formula import conjunctions
from stptester.logic.parser import parse
from stptester.logic.traces.evidence import Evidence
from stptester.protocol import Vocabulary
from stptester.records import Record
from stptester.trace.trace import Trace


class Explanation(NamedTuple):
    reason: Reason
    packet: int | None
    entries: tuple[TimelineEntry, ...]
    ambiguous: bool


def explain(trace: Trace, rows: list[int], evidence: Evidence, *, settled: bool) -> Explanation:
    """`rows` are the trace's rows for `evidence.states`."""
    records = dict(zip(evidence.states, trace.states(rows), strict=True))
    describer, words = describer_of(trace.start), trace.suite.vocabulary
    decisive = {evidence.trigger, evidence.culprit}
    entries = [entry_of(record, describer, marked=row in decisive) for row, record in records.items()]
    if evidence.reached_end:
        entries.append(
            TimelineEntry(
                trace.table.end_ns, "the trace breaks off" if trace.table.cut else "end of observation"
            )
        )
    trigger = records.get(evidence.trigger) if evidence.trigger is not None else None
    culprit = records.get(evidence.culprit) if evidence.culprit is not None else None
    subject = culprit or trigger or next(iter(records.values()), None)
    fault = next((record.fault for record in records.values() if record.fault), "")
    if not settled:
        reason = _unsettled(trace, trigger, words)
    elif culprit is not None:
        reason = _wrong(culprit, entry_of(culprit, describer), words)
        fault = "" if fault == culprit.fault else fault  # The culprit's entry names its own.
    else:
        reason = _missing(trace, evidence, trigger, describer is not None, words)
    injected = Reason(ReasonCode.INJECTED_FAULT, fault=fault) if fault else NO_REASON
    reason = Reason(reason.code, **reason.values, fault=injected)
    ambiguous = any("ambiguous" in record.atoms for record in records.values())
    return Explanation(reason, subject.packet if subject else None, tuple(entries), ambiguous)


def _unsettled(trace: Trace, trigger: Record | None, words: Vocabulary) -> Reason:
    cut, end_ns = trace.table.cut, trace.table.end_ns
    if trigger is None:
        return Reason(ReasonCode.CUT_EARLY if cut else ReasonCode.ENDED_EARLY, end_ns=end_ns)
    code = ReasonCode.CUT_TOO_SOON if cut else ReasonCode.TOO_SOON
    return Reason(code, occasion=_occasion(trigger, words), end_ns=end_ns)


def _wrong(culprit: Record, entry: TimelineEntry, words: Vocabulary) -> Reason:
    code = ReasonCode.WRONG_STEP if culprit.packet is None else ReasonCode.WRONG_PACKET
    note = culprit.note or _last(atom.failure_text for atom in words.rows(culprit.atoms))
    step: Reason | str = entry.text
    if entry.direction == "in" and (entry.size or entry.on_console):
        step = Reason(ReasonCode.CONSOLE_PRINTED if entry.on_console else ReasonCode.DEVICE_SENT, text=step)
    elif entry.direction == "in":
        step = Reason(ReasonCode.SEEN_FROM_DEVICE, text=step)
    return Reason(code, packet=culprit.packet, at_ns=culprit.t, step=step, note=note)


def _missing(
    trace: Trace, evidence: Evidence, trigger: Record | None, ours: bool, words: Vocabulary
) -> Reason:
    by_ns = evidence.window[1] if evidence.window else trace.table.end_ns
    if evidence.missing is None:
        return Reason(ReasonCode.FALSE_AT_START)
    what = state = f"state with `{evidence.missing}`"
    if ours:
        wanted = {atom for plain, _ in conjunctions(parse(evidence.missing)) for atom in plain}
        what = _last(atom.noun for atom in words.rows(wanted)) or state
    if trigger is None:
        return Reason(ReasonCode.NEVER_CAME, what=what, by_ns=by_ns)
    if not (evidence.window or evidence.reached_end):
        return Reason(ReasonCode.WRONG_NEXT_STEP, occasion=_occasion(trigger, words), what=state)
    return Reason(ReasonCode.MISSING_STEP, occasion=_occasion(trigger, words), what=what, by_ns=by_ns)


def _occasion(trigger: Record, words: Vocabulary) -> Reason:
    verb = _last(atom.verb for atom in words.rows(trigger.atoms))
    if trigger.packet is not None:
        verb = verb or "triggered the check"
        return Reason(ReasonCode.PACKET_TRIGGERED, packet=trigger.packet, verb=verb, at_ns=trigger.t)
    if trigger.labels and trigger.bytes is None:
        return Reason(
            ReasonCode.STEP_TRIGGERED, step=" ".join((verb, *trigger.labels)).strip(), at_ns=trigger.t
        )
    return Reason(ReasonCode.TRIGGERED, at_ns=trigger.t)


def _last(texts: Iterable[str]) -> str:
    return next(filter(None, reversed(list(texts))), "")
