"""A counterexample, told in packets and times."""

from collections.abc import Iterable
from typing import NamedTuple

from stptester.judge.results import TimelineEntry
from stptester.judge.timeline import describer_of, entry_of
from stptester.logic.formula import Formula, Op, conjunctions
from stptester.logic.parser import parse
from stptester.logic.traces.evidence import Evidence
from stptester.protocol import Vocabulary
from stptester.records import Record
from stptester.text import format_ms
from stptester.trace.trace import Trace

#: These only say whose step a state is, and so add nothing to a sentence.
_ACTORS = ("tester", "iut")


class Explanation(NamedTuple):
    reason: str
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
            TimelineEntry(trace.table.end_ns, "the trace is cut" if trace.table.cut else "end of observation")
        )
    trigger = records.get(evidence.trigger) if evidence.trigger is not None else None
    culprit = records.get(evidence.culprit) if evidence.culprit is not None else None
    subject = culprit or trigger or next(iter(records.values()), None)
    if not settled:
        reason = _unsettled(trace, trigger, words)
    elif culprit is not None:
        reason = _wrong(culprit, entry_of(culprit, describer), words)
    else:
        reason = _missing(trace, evidence, trigger, describer is not None, words)
    faults = [record.fault for record in records.values() if record.fault]
    if faults and faults[0] not in reason:
        reason += f" The injected fault was {faults[0]}."
    ambiguous = any("ambiguous" in record.atoms for record in records.values())
    return Explanation(reason, subject.packet if subject else None, tuple(entries), ambiguous)


def in_words(formula: Formula, words: Vocabulary) -> str:
    """What a state must show, by its atoms' meanings. What is temporal or unknown stays a formula."""
    if formula.name in words.atoms:
        return words.atoms[formula.name].meaning
    if formula.temporal or formula.op not in (Op.AND, Op.OR, Op.NOT):
        return str(formula)
    telling = [each for each in formula.operands if each.name not in _ACTORS] or formula.operands
    if formula.op is Op.NOT:
        return _trait(formula, words) or f"not ({in_words(telling[0], words)})"
    if formula.op is Op.OR:
        return "either " + ", or ".join(in_words(each, words) for each in telling)
    traits = ", ".join(filter(None, (_trait(each, words) for each in telling)))
    clauses = ", and ".join(in_words(each, words) for each in telling if not _trait(each, words))
    return f"{clauses} ({traits})" if clauses and traits else clauses or f"a packet ({traits})"


def _trait(formula: Formula, words: Vocabulary) -> str:
    if formula.op is Op.NOT and formula.operands[0].name and (trait := _trait(formula.operands[0], words)):
        return f"not {trait}"
    return words.atoms[formula.name].trait if formula.name in words.atoms else ""


def _unsettled(trace: Trace, trigger: Record | None, words: Vocabulary) -> str:
    end = f"the trace is cut at {format_ms(trace.table.end_ns)}"
    if not trace.table.cut:
        end = f"the observation ended at {format_ms(trace.table.end_ns)}"
    return (
        f"{_occasion(trigger, words)}; {end}, too soon to tell."
        if trigger
        else f"{end.capitalize()}, too soon to tell."
    )


def _wrong(culprit: Record, entry: TimelineEntry, words: Vocabulary) -> str:
    who = "At" if culprit.packet is None else f"Packet {culprit.packet}, at"
    note = culprit.note or _last(atom.failure_text for atom in words.rows(culprit.atoms))
    return f"{who} {format_ms(culprit.t)}: {entry.text}" + (f" ({note})." if note else ".")


def _missing(trace: Trace, evidence: Evidence, trigger: Record | None, ours: bool, words: Vocabulary) -> str:
    by_ns = evidence.window[1] if evidence.window else trace.table.end_ns
    if evidence.missing is None:
        return "The formula is false in the initial state."
    what = state = f"state with {evidence.missing}"
    if ours:
        missing = parse(evidence.missing)
        wanted = {atom for plain, _ in conjunctions(missing) for atom in plain}
        state = f"such step ({in_words(missing, words)})"
        what = _last(atom.noun for atom in words.rows(wanted)) or state
    if trigger is None:
        return f"No {what} had come by {format_ms(by_ns)}."
    if not (evidence.window or evidence.reached_end):
        return f"{_occasion(trigger, words)}; its next step was no {state}."
    return f"{_occasion(trigger, words)}; no {what} had come by {format_ms(by_ns)}."


def _occasion(trigger: Record, words: Vocabulary) -> str:
    at = format_ms(trigger.t)
    if trigger.packet is None:
        return f"The trigger occurred at {at}"
    verb = _last(atom.verb for atom in words.rows(trigger.atoms)) or "met the trigger"
    return f"Packet {trigger.packet} {verb} at {at}"


def _last(texts: Iterable[str]) -> str:
    return next(filter(None, reversed(list(texts))), "")
