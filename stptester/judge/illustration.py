"""What a report shows beside a verdict: measured times, a timeline and the folded structure."""

from collections import deque
from collections.abc import Iterable

from msgspec.structs import replace

from stptester.judge.causes import failed_states
from stptester.judge.compliance import spans_of
from stptester.judge.folding import fold
from stptester.judge.results import Measurement, ScenarioResult, Verdict
from stptester.judge.timeline import describer_of, entry_of
from stptester.records import Measured, Record
from stptester.text import MILLISECOND, SECOND
from stptester.trace.trace import Trace

ENTRIES_BEFORE_A_FAILURE = 16
ENTRIES_OF_A_FAILURE = 48
ENTRIES_OF_A_PASS = 24
#: A scenario that passed is drawn only if it is among the first so many of its run.
PASSES_DRAWN = 4

_STALL_NOTICED_WITHIN_NS = MILLISECOND


def illustrate(result: ScenarioResult, trace: Trace) -> ScenarioResult:
    if result.verdict is Verdict.SKIPPED:
        return result
    number = trace.start.run.number if trace.start.run else 1
    excerpt = _Excerpt(result) if result.verdict is not Verdict.PASS or number <= PASSES_DRAWN else None
    measurements = Measurements()
    stalled_ns = -SECOND
    for record in trace.records():
        if record.event == "stall":
            stalled_ns = record.t
        if measured := record.measured:
            # A time that the host's stall may have stretched says nothing about the device.
            measurements.note(measured, stalled_ns >= record.t - measured.ns - _STALL_NOTICED_WITHIN_NS)
        if excerpt:
            excerpt.note(record)
    result = replace(
        result,
        measurements=measurements.all(),
        labels=frozenset(trace.table.label_sets),
        failed_states=tuple(failed_states(result.checks, trace)),
        observed=spans_of(trace.suite.observe_product(trace.records())) if trace.start.bench else {},
    )
    return excerpt.drawn(result, trace) if excerpt else result


class _Excerpt:
    """The records around a scenario's first failure, or else its first ones."""

    def __init__(self, result: ScenarioResult) -> None:
        counterexample = next(
            (c.counterexample for c in result.checks if c.verdict is result.verdict and c.counterexample), ()
        )
        self._marked = {(entry.t, entry.packet, entry.atoms) for entry in counterexample}
        self._focus_ns = next((entry.t for entry in counterexample if entry.marked), 0)
        self._room = ENTRIES_OF_A_PASS if result.verdict is Verdict.PASS else ENTRIES_OF_A_FAILURE
        self._lead: deque[Record] = deque(maxlen=ENTRIES_BEFORE_A_FAILURE)
        self._shown: list[Record] = []
        self._earlier = self._later = 0

    def note(self, record: Record) -> None:
        if record.event == "delay" or (record.dir == "inside" and not self._is_marked(record)):
            return
        if record.t < self._focus_ns:
            self._lead.append(record)
            self._earlier += 1
        elif len(self._shown) < self._room:
            self._shown.append(record)
        else:
            self._later += 1

    def drawn(self, result: ScenarioResult, trace: Trace) -> ScenarioResult:
        describer, records = describer_of(trace.start), (*self._lead, *self._shown)
        return replace(
            result,
            timeline=tuple(entry_of(record, describer, self._is_marked(record)) for record in records),
            entries_before=self._earlier - len(self._lead),
            entries_after=self._later,
            structure=fold(trace.table, trace.suite.vocabulary.atoms),
        )

    def _is_marked(self, record: Record) -> bool:
        return record.event == "state" and (record.t, record.packet, record.atoms) in self._marked


class Measurements:
    """The range of each measured time, beside the widest limits that applied."""

    def __init__(self) -> None:
        self._by_name: dict[str, Measurement] = {}

    def note(self, measured: Measured, stalled: bool) -> None:
        what, ns, low_ns, high_ns = measured.what, measured.ns, measured.low_ns, measured.high_ns
        if stalled:
            self.add([Measurement(what, 0, 0, 0, low_ns, high_ns, left_out=1)])
        else:
            margin_ns = min(high_ns - ns, ns - low_ns) if low_ns > 0 else high_ns - ns
            self.add([Measurement(what, 1, ns, ns, low_ns, high_ns, 0, margin_ns)])

    def add(self, measurements: Iterable[Measurement]) -> None:
        for new in measurements:
            old = self._by_name.get(new.what)
            self._by_name[new.what] = _joined(old, new) if old else new

    def all(self) -> tuple[Measurement, ...]:
        return tuple(self._by_name.values())


def _joined(old: Measurement, new: Measurement) -> Measurement:
    left_out = old.left_out + new.left_out
    if not (old.count and new.count):
        return replace(old if old.count else new, left_out=left_out)
    return Measurement(
        new.what,
        old.count + new.count,
        min(old.least_ns, new.least_ns),
        max(old.most_ns, new.most_ns),
        min(old.low_limit_ns, new.low_limit_ns),
        max(old.high_limit_ns, new.high_limit_ns),
        left_out,
        None if old.margin_ns is None or new.margin_ns is None else min(old.margin_ns, new.margin_ns),
    )
