"""What a report shows beside a verdict: measured times, a timeline and the folded structure."""

from bisect import insort
from collections import deque
from heapq import nlargest

from msgspec.structs import replace

from stptester.judge.causes import failed_states
from stptester.judge.compliance import spans_of
from stptester.judge.folding import fold
from stptester.judge.results import ScenarioResult, Verdict
from stptester.judge.timeline import describer_of, entry_of
from stptester.judge.timings import Measurements, Sampler
from stptester.judge.waveforms import with_waveforms
from stptester.records import Record
from stptester.trace.trace import Trace

ENTRIES_BEFORE_A_FAILURE = 16
ENTRIES_OF_A_FAILURE = 48
ENTRIES_OF_A_PASS = 24
#: A scenario that passed is drawn only if it is among the first so many of its run.
PASSES_DRAWN = 4
#: Of the host's stalls, a diagram shows only the longest.
STALLS_DRAWN = 2


def illustrate(result: ScenarioResult, trace: Trace) -> ScenarioResult:
    if result.verdict is Verdict.SKIPPED:
        return result
    if result.verdict is not Verdict.PASS and (lanes := trace.suite.lanes(trace.records())):
        result = replace(result, checks=tuple(with_waveforms(each, lanes) for each in result.checks))
    number = trace.start.run.number if trace.start.run else 1
    excerpt = _Excerpt(result) if result.verdict is not Verdict.PASS or number <= PASSES_DRAWN else None
    sampler, samples, packets = Sampler(trace), [], 0
    for record in trace.records():
        packets += record.bytes is not None and record.dir != "inside"
        if record.measured:
            samples.append(sampler.sample(record, record.measured))
        if excerpt:
            excerpt.note(record)
    measurements = Measurements()
    measurements.add(samples)
    result = replace(
        result,
        measurements=measurements.all(),
        samples=tuple(samples),
        packets=packets,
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
        if record.event in ("delay", "stall") or (record.dir == "inside" and not self._is_marked(record)):
            return
        if record.t < self._focus_ns:
            self._lead.append(record)
            self._earlier += 1
        elif len(self._shown) < self._room:
            self._shown.append(record)
        else:
            self._later += 1

    def drawn(self, result: ScenarioResult, trace: Trace) -> ScenarioResult:
        describer, records = describer_of(trace.start), [*self._lead, *self._shown]
        if records:
            first_ns, last_ns = records[0].t, records[-1].t
            stalls = (
                each for each in trace.events if each.event == "stall" and first_ns <= each.t <= last_ns
            )
            for stall in nlargest(STALLS_DRAWN, stalls, key=lambda stall: stall.ns):
                insort(records, stall, key=lambda record: record.t)
        return replace(
            result,
            timeline=tuple(entry_of(record, describer, self._is_marked(record)) for record in records),
            entries_before=self._earlier - len(self._lead),
            entries_after=self._later,
            structure=fold(trace.table, trace.suite.vocabulary.atoms),
        )

    def _is_marked(self, record: Record) -> bool:
        return record.event == "state" and (record.t, record.packet, record.atoms) in self._marked
