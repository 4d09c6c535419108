"""What both directions of overheard traffic share: the bench, its windows, and the numbering of packets."""

from itertools import count
from typing import NamedTuple

from stptester.records import Measured, Record, Start
from stptester.stpiss.node.semantics import DATA_KINDS, AckMatcher
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind

#: How many ids or payloads are kept in mind. It keeps an endless capture in constant memory.
REMEMBERED = 16_384


class History(NamedTuple):
    """Each state of a packet's life carries its number and these atoms."""

    number: int
    atoms: tuple[str, ...]


class Context:
    def __init__(self, start: Start, slack_ns: int) -> None:
        self.bench = Bench.of(start.bench)
        self.codec = codec_for(self.bench.layout)
        self.matcher = AckMatcher(self.codec)
        #: By how much the time between two records may be wrong.
        self.slack_ns = slack_ns
        self.ack_within_ns = self.bench.timing.ack_within + slack_ns
        self._numbers = count(1)

    def tolerance_ns(self, timer_ns: int) -> int:
        return self.bench.timing.tolerance_of(timer_ns) + self.slack_ns

    def shared_mask(self, in_ack: str, in_packet: str) -> int:
        """The bits of a field that every kind of packet, and its ack, have in common."""
        widths = [self.codec.shape(kind).width(in_packet) for kind in DATA_KINDS]
        return (1 << min(self.codec.shape(Kind.ACK).width(in_ack), *widths)) - 1

    def history(self, *atoms: str) -> History:
        return History(next(self._numbers), atoms)

    def label(
        self, record: Record, history: History, *atoms: str, note: str = "", measured: Measured | None = None
    ) -> None:
        record.event, record.note, record.measured = "state", note, measured
        record.packet, record.atoms = history.number, ("tester", *atoms, *history.atoms)
