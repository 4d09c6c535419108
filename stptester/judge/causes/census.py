"""The packets of one trace, sorted into classes that differ in something that a cause could depend on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from stptester.judge.checks import durations_for
from stptester.judge.results import CheckResult, PacketClass, Verdict
from stptester.judge.timeline import describer_of, packet_in
from stptester.logic.formula import Op
from stptester.logic.parser import parse
from stptester.logic.traces.labels import TraceLabels
from stptester.logic.traces.tree import tree_of
from stptester.protocol import protocol_named
from stptester.records import Record
from stptester.trace.trace import Trace

#: Of a longer trace, the first so many stand for all.
MOST_PACKETS = 20_000


@dataclass(slots=True)
class _History:
    after: frozenset[str]
    labels: set[tuple[str, ...]] = field(default_factory=set)
    size: int | None = None
    fault: str = ""


class Census:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._words = protocol_named(trace.start.protocol).vocabulary
        self._describer = describer_of(trace.start)
        self._histories: dict[int, _History] = {}
        #: The upheavals so far, in words.
        self.upheavals = frozenset[str]()

    def note(self, record: Record) -> None:
        if record.dir == "out" and (upheaval := self._words.upheavals.get(record.link or record.line or "")):
            self.upheavals |= {upheaval}
        if record.event != "state" or record.packet is None:
            return
        history = self._histories.get(record.packet)
        if history is None:
            if len(self._histories) == MOST_PACKETS:
                return
            history = self._histories[record.packet] = _History(self.upheavals)
        history.labels.add(record.atoms)
        history.fault = history.fault or record.fault
        if history.size is None:
            history.size = self._size_of(record)

    def classes(self, checks: Iterable[CheckResult]) -> frozenset[PacketClass]:
        failed: dict[int, set[str]] = defaultdict(set)
        for check in checks:
            for packet in self._failing(check) if check.verdict is Verdict.FAIL else ():
                failed[packet].add(check.formula)
        return frozenset(
            PacketClass(frozenset(each.labels), each.size, each.fault, each.after, frozenset(failed[packet]))
            for packet, each in self._histories.items()
        )

    def _size_of(self, record: Record) -> int | None:
        data = packet_in(record)
        if not (self._describer and record.dir and data):
            return None
        return dict(self._describer.fields(data, record.dir)).get(self._words.size_field)

    def _failing(self, check: CheckResult) -> set[int]:
        """A counterexample shows only the first packet at which an `AG` is false."""
        formula, trace = parse(check.formula), self._trace
        tree = tree_of(trace.table, check.over)
        labels = TraceLabels(formula, tree, durations_for(trace.start, trace.events), 0)
        packets = set() if check.packet is None else {check.packet}
        for part in formula.conjuncts:
            if part.op is Op.GLOBALLY and not part.window:
                false = tree.unpack(tree.all ^ labels[part.operands[0]][1])
                packets.update(trace.table.packets[tree.rows[false]].tolist())
        return packets
