"""What an adapter shows of the link: whether it runs, and the packets that come back."""

from collections import deque

from stptester.records import Record
from stptester.spacewire.observer.facts import Fact
from stptester.spacewire.observer.host import still_owed
from stptester.spacewire.observer.observer import state_of

#: What the tester found, as the value of the signal `probed`.
DEAD, ECHOES, RUNS = range(3)


class PacketObserver:
    def __init__(self) -> None:
        #: In hex, the packets whose echo has not come. Whatever else arrives is other traffic.
        self.unanswered: deque[str] = deque()
        self._frame = "opening"

    def observe(self, record: Record, /) -> list[Record]:
        if record.labels:
            return []  # One of its own states, which it works out anew.
        return [record, *(state_of(record.t, fact, ()) for fact in self._facts(record))]

    def deadline_ns(self) -> int:
        return 0

    def _facts(self, record: Record) -> list[Fact]:
        if record.link:
            if record.link == "restart":
                return [Fact("out", "the tester wants the link to run", "handshake again")]
            return [Fact("in", "the link runs", "run")] if record.link == "up" else []
        if record.bytes is not None and record.dir == "out":
            self.unanswered.append(record.bytes)
        elif self.unanswered and (record.bytes, record.eep) == (self.unanswered[0], False):
            self.unanswered.popleft()
        return [self._marked(name, value) for _, name, value in record.signals]

    def _marked(self, name: str, value: int) -> Fact:
        owed = list(self.unanswered)
        self.unanswered.clear()
        if name == "drained":
            return still_owed("compared", "echoes", owed)
        if name == "probe":
            self._frame = "closing" if value else "opening"
            return Fact("out", "the tester looks for a sign of life", f"probe {self._frame}")
        if name == "probed" and value != DEAD:
            return Fact("in", "sign of life", f"alive {self._frame}" + (" run" if value == RUNS else ""))
        return Fact("in", "no sign of life", "")
