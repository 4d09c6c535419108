"""A device that stopped answering: where it did, and what part of the trace still counts."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import CheckResult, TimelineEntry
from stptester.judge.timeline import describer_of, entry_of
from stptester.records import Record
from stptester.trace.trace import Trace

_MOST_PACKETS_SHOWN = 8


def last_answer(trace: Trace) -> Record | None:
    """The device's own traffic is no answer: it may go on although the receiver hangs."""
    ignored = trace.suite.vocabulary.ignored_atoms - {"probe"}
    last = None
    for record in trace.records():
        is_traffic = record.dir == "in" and record.link is None and record.packet is not None
        if is_traffic and ignored.isdisjoint(record.atoms):
            last = record
    return last


def last_closing_answer(trace: Trace) -> int | None:
    """The number of the probe that the device answered at the end of the scenario."""
    table = trace.table
    answers = [at for at, labels in enumerate(table.label_sets) if labels >= {"alive", "closing"}]
    packets = table.packets[np.isin(table.label_ids, answers)]
    return int(packets[-1]) if len(packets) else None


def _last_heard(trace: Trace, answer: Record | None, first_unanswered: int) -> Reason:
    if answer is None:
        earlier = trace.start.run.last_answered if trace.start.run else ""
        return Reason(ReasonCode.EARLIER_ANSWER, packet=earlier) if earlier else NO_REASON
    # Part of a device, such as its console, may go on working after its receiver has stopped.
    is_later = answer.packet is not None and answer.packet >= first_unanswered
    code = ReasonCode.LATER_OUTPUT if is_later else ReasonCode.LAST_ANSWER
    return Reason(code, packet=answer.packet, at_ns=answer.t)


def explain_hang(
    result: CheckResult, trace: Trace, answer: Record | None, unanswered: Iterable[int | None]
) -> CheckResult:
    """`result` is that of the unanswered probe. `unanswered` are other packets that were owed an answer."""
    first = min(packet for packet in (result.packet, *unanswered) if packet is not None)
    since_ns = answer.t if answer else 0
    sent = [
        record
        for record in trace.records()
        if record.dir == "out"
        and record.event == "state"
        and record.packet is not None
        and (record.packet == first or (record.t >= since_ns and record.packet < first))
    ]
    missed = next((record for record in sent if record.packet == first), None)
    reason = Reason(
        ReasonCode.HUNG,
        last=_last_heard(trace, answer, first),
        first=first,
        sent=Reason(ReasonCode.SENT_AT, at_ns=missed.t) if missed else NO_REASON,
        end_ns=trace.table.end_ns,
    )
    describer = describer_of(trace.start)
    shown = filter(None, (answer, *sent[-_MOST_PACKETS_SHOWN:]))
    entries = [
        entry_of(record, describer, marked=record is missed)
        for record in sorted(shown, key=lambda record: record.t)
    ]
    entries.append(TimelineEntry(trace.table.end_ns, "end of observation"))
    return replace(result, reason=reason, packet=first, counterexample=tuple(entries))
