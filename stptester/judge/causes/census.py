"""The packets of one trace, sorted into classes that differ in something that a cause could depend on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from stptester.judge.checks import durations_for
from stptester.judge.results import CheckResult, PacketClass, Verdict
from stptester.judge.timeline import describer_of
from stptester.logic.formula import Op
from stptester.logic.parser import parse
from stptester.logic.traces.labels import TraceLabels
from stptester.logic.traces.tree import tree_of
from stptester.protocol import Describer, protocol_named
from stptester.records import Direction, Record, Start
from stptester.trace.trace import Trace

#: Of a longer trace, the first so many stand for all.
MOST_PACKETS = 20_000
#: More are sorted at once, since their classes take less memory.
_MOST_KEPT_UNSORTED = 1000
_HEADER_DIGITS = 2 * 128


@dataclass(slots=True)
class _History:
    after: frozenset[str]
    labels: set[tuple[str, ...]] = field(default_factory=set)
    #: The atoms of what was seen from outside. A defective device's own view of a packet misleads.
    seen: set[str] = field(default_factory=set)
    #: The start of the packet in hex, as it was first seen.
    head: tuple[str, Direction] | None = None
    fault: str = ""


class Census(Set[PacketClass]):
    """Decodes and sorts the packets when it is first read, which in a passing run it never is."""

    def __init__(self, start: Start) -> None:
        self._start = start
        self._words = protocol_named(start.protocol).vocabulary
        self._histories: dict[int, _History] = {}
        self._failed: dict[int, set[str]] = defaultdict(set)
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
        if record.dir != "inside":
            history.seen.update(self._words.traits.keys() & record.atoms)
        history.fault = history.fault or record.fault
        if history.head is None and record.bytes and record.dir:
            history.head = record.bytes[:_HEADER_DIGITS], record.dir

    def close(self, checks: Iterable[CheckResult], trace: Trace) -> Set[PacketClass]:
        for check in checks:
            for packet in _failing(check, trace) if check.verdict is Verdict.FAIL else ():
                if packet in self._histories:
                    self._failed[packet].add(check.formula)
        return self._classes if len(self._histories) > _MOST_KEPT_UNSORTED else self

    def __iter__(self) -> Iterator[PacketClass]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def __contains__(self, packet: object) -> bool:
        return packet in self._classes

    @cached_property
    def _classes(self) -> frozenset[PacketClass]:
        describer = describer_of(self._start)
        return frozenset(
            PacketClass(
                frozenset(each.labels),
                frozenset(self._words.traits[atom] for atom in each.seen),
                self._size_of(each, describer),
                each.fault,
                each.after,
                frozenset(self._failed.get(packet, ())),
            )
            for packet, each in self._histories.items()
        )

    def _size_of(self, history: _History, describer: Describer | None) -> int | None:
        if describer and history.head:
            digits, direction = history.head
            with suppress(ValueError):
                return dict(describer.fields(bytes.fromhex(digits), direction)).get(self._words.size_field)
        return None


def _failing(check: CheckResult, trace: Trace) -> set[int]:
    """A counterexample shows only the first packet at which an `AG` is false."""
    formula, tree = parse(check.formula), tree_of(trace.table, check.over)
    labels = TraceLabels(formula, tree, durations_for(trace.start, trace.events), 0)
    packets = set() if check.packet is None else {check.packet}
    for part in formula.conjuncts:
        if part.op is Op.GLOBALLY and not part.window:
            false = tree.unpack(tree.all ^ labels[part.operands[0]][1])
            packets.update(trace.table.packets[tree.rows[false]].tolist())
    return packets
