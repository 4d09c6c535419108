"""A counterexample, told in packets and times."""

from typing import NamedTuple

from stptester.judge.results import TimelineEntry
from stptester.judge.timeline import entry_of
from stptester.logic.formula import conjunctions
from stptester.logic.parser import parse
from stptester.logic.traces.evidence import Evidence
from stptester.records import Record
from stptester.stpiss.wire.codec import codec_for
from stptester.text import format_ms
from stptester.trace.trace import Trace

# What to call the missing thing, by the first of these atoms that it asks for.
_NOUNS = {
    "ack": "ack",
    "resent": "resend",
    "intact": "unchanged and unmarked delivery",
    "delivered": "delivery",
    "status_expired": "`expired` status",
    "status_acked": "`acked` status",
    "status_sent": "`sent` status",
    "code_ind": "`code` line",
    "rcv_code": "control code",
    "requested": "packet",
    "rcv": "packet",
}
_OFFENCES = {
    "surplus": "for the second time",
    "overtaken": "it came after a packet that had to wait for it",
    "resent": "sent again",
}


class Explanation(NamedTuple):
    reason: str
    packet: int | None
    moments: tuple[TimelineEntry, ...]
    ambiguous: bool


def tell(trace: Trace, rows: list[int], evidence: Evidence, *, settled: bool) -> Explanation:
    """`rows` are the trace's rows for `evidence.states`."""
    records = dict(zip(evidence.states, trace.states(rows), strict=True))
    codec = codec_for(trace.start.bench.layout) if trace.start.bench else None
    decisive = {evidence.trigger, evidence.culprit}
    moments = [entry_of(record, codec, marked=row in decisive) for row, record in records.items()]
    if evidence.reached_end:
        moments.append(
            TimelineEntry(trace.table.end_ns, "the trace is cut" if trace.table.cut else "end of observation")
        )
    trigger = records.get(evidence.trigger) if evidence.trigger is not None else None
    culprit = records.get(evidence.culprit) if evidence.culprit is not None else None
    subject = culprit or trigger or next(iter(records.values()), None)
    if not settled:
        reason = _unsettled(trace, trigger)
    elif culprit is not None:
        reason = _wrong(culprit, entry_of(culprit, codec))
    else:
        reason = _missing(trace, evidence, trigger, codec is not None)
    ambiguous = any("ambiguous" in record.atoms for record in records.values())
    return Explanation(reason, subject.packet if subject else None, tuple(moments), ambiguous)


def _unsettled(trace: Trace, trigger: Record | None) -> str:
    end = f"the trace is cut at {format_ms(trace.table.end_ns)}"
    if not trace.table.cut:
        end = f"the observation ended at {format_ms(trace.table.end_ns)}"
    return (
        f"{_occasion(trigger)}; {end}, too soon to tell."
        if trigger
        else f"{end.capitalize()}, too soon to tell."
    )


def _wrong(culprit: Record, moment: TimelineEntry) -> str:
    who = "At" if culprit.packet is None else f"Packet {culprit.packet}, at"
    note = culprit.note or next((words for atom, words in _OFFENCES.items() if atom in culprit.atoms), "")
    return f"{who} {format_ms(culprit.t)}: {moment.text}" + (f" ({note})." if note else ".")


def _missing(trace: Trace, evidence: Evidence, trigger: Record | None, ours: bool) -> str:
    by_ns = evidence.window[1] if evidence.window else trace.table.end_ns
    what = f"state with {evidence.missing}"
    if evidence.missing is None:
        return "The formula is false in the initial state."
    if ours:
        wanted = {atom for plain, _ in conjunctions(parse(evidence.missing)) for atom in plain}
        what = next((noun for atom, noun in _NOUNS.items() if atom in wanted), what)
    if trigger is None:
        return f"No {what} had come by {format_ms(by_ns)}."
    if not (evidence.window or evidence.reached_end):
        return f"{_occasion(trigger)}; its next step was no state with {evidence.missing}."
    return f"{_occasion(trigger)}; no {what} had come by {format_ms(by_ns)}."


def _occasion(trigger: Record) -> str:
    at = format_ms(trigger.t)
    if trigger.packet is None:
        return f"The trigger occurred at {at}"
    verbs = {
        "wait": "was asked for",
        "snd_ack": "was acknowledged",
        "wrong_ack": "was given a wrong ack",
        "snd": "was sent",
        "snd_code": "(a control code) was sent",
        "code_req": "(a control code) was asked for",
        "rcv": "was received",
    }
    verb = next((verb for atom, verb in verbs.items() if atom in trigger.atoms), "met the trigger")
    return f"Packet {trigger.packet} {verb} at {at}"
