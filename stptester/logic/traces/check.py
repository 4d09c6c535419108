"""A formula's value on a trace, with its vacuity and its evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from stptester.logic.formula import Formula, asks_for_trigger, triggers_of
from stptester.logic.traces.evidence import Evidence, explain
from stptester.logic.traces.labels import TraceLabels
from stptester.logic.traces.table import StateTable
from stptester.logic.traces.tree import SINK, tree_of
from stptester.records import Over


@dataclass(frozen=True)
class TraceOutcome:
    """`holds` is None if the recording does not settle it. There is `evidence` unless `holds` is True.

    `vacuous`: a trigger never occurred, and the formula is true, or false only because of `EF trigger`.
    `triggers` counts the states that met a trigger.
    """

    holds: bool | None
    vacuous: bool
    triggers: int
    evidence: Evidence | None


def check_trace(
    formula: Formula,
    table: StateTable,
    *,
    over: Over = "packets",
    durations: Mapping[str, int] = MappingProxyType({}),
    slack_ns: int = 0,
) -> TraceOutcome:
    """`slack_ns` is how uncertain each end of each window is; the value is None if that could change it."""
    tree = tree_of(table, over)
    labels = TraceLabels(formula, tree, durations, slack_ns)
    holds = labels.value(formula, tree.start)
    triggered, absent = 0, []
    for trigger in triggers_of(formula):
        states = labels[trigger][0] & ~SINK if table.cut else labels[trigger][0]
        triggered |= states
        if not states:
            absent.append(trigger)
    if holds:
        return TraceOutcome(True, bool(absent), triggered.bit_count(), None)
    failed = [part for part in formula.conjuncts if labels.value(part, tree.start) is holds]
    violated = [part for part in failed if not asks_for_trigger(part, absent)]
    evidence = explain(violated or failed, labels, settled=holds is False)
    return TraceOutcome(holds, holds is False and not violated, triggered.bit_count(), evidence)
