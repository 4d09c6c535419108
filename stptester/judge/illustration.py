"""What a report shows beside a verdict: measured times, a timeline and the folded structure."""

from collections import deque
from collections.abc import Iterable

from msgspec.structs import replace

from stptester.judge.folding import fold
from stptester.judge.results import Measurement, ScenarioResult, Verdict
from stptester.judge.timeline import describer_of, entry_of
from stptester.protocol import protocol_named
from stptester.records import Record
from stptester.text import MILLISECOND, SECOND
from stptester.trace.trace import Trace

ENTRIES_BEFORE_A_FAILURE = 16
ENTRIES_OF_A_FAILURE = 48
ENTRIES_OF_A_PASS = 24

_STALL_NOTICED_WITHIN_NS = MILLISECOND


def illustrate(result: ScenarioResult, trace: Trace) -> ScenarioResult:
    if result.verdict is Verdict.SKIPPED:
        return result
    counterexample = next(
        (c.counterexample for c in result.checks if c.verdict is result.verdict and c.counterexample), ()
    )
    marked = {(entry.t, entry.packet, entry.atoms) for entry in counterexample}
    focus_ns = next((entry.t for entry in counterexample if entry.marked), 0)
    room = ENTRIES_OF_A_PASS if result.verdict is Verdict.PASS else ENTRIES_OF_A_FAILURE
    lead: deque[Record] = deque(maxlen=ENTRIES_BEFORE_A_FAILURE)
    shown: list[Record] = []
    earlier = later = 0
    stalled_ns = -SECOND
    measurements = Measurements()
    for record in trace.records():
        if record.event == "stall":
            stalled_ns = record.t
        # A time that the host's stall may have stretched says nothing about the device.
        if (measured := record.measured) and stalled_ns < record.t - measured.ns - _STALL_NOTICED_WITHIN_NS:
            span = measured.ns, measured.ns, measured.low_ns, measured.high_ns
            measurements.add([Measurement(measured.what, 1, *span)])
        if record.event == "delay" or (record.dir == "inside" and not _is_marked(record, marked)):
            continue
        if record.t < focus_ns:
            lead.append(record)
            earlier += 1
        elif len(shown) < room:
            shown.append(record)
        else:
            later += 1
    describer = describer_of(trace.start)
    return replace(
        result,
        measurements=measurements.all(),
        timeline=tuple(entry_of(record, describer, _is_marked(record, marked)) for record in (*lead, *shown)),
        entries_before=earlier - len(lead),
        entries_after=later,
        structure=fold(trace.table, protocol_named(trace.start.protocol).vocabulary.places),
    )


def _is_marked(record: Record, marked: set[tuple[int, int | None, tuple[str, ...]]]) -> bool:
    return record.event == "state" and (record.t, record.packet, record.atoms) in marked


class Measurements:
    """The range of each measured time, beside the widest limits that applied."""

    def __init__(self) -> None:
        self._by_name: dict[str, Measurement] = {}

    def add(self, measurements: Iterable[Measurement]) -> None:
        for new in measurements:
            old = self._by_name.get(new.what, replace(new, count=0))
            self._by_name[new.what] = Measurement(
                new.what,
                old.count + new.count,
                min(old.least_ns, new.least_ns),
                max(old.most_ns, new.most_ns),
                min(old.low_limit_ns, new.low_limit_ns),
                max(old.high_limit_ns, new.high_limit_ns),
            )

    def all(self) -> tuple[Measurement, ...]:
        return tuple(self._by_name.values())
