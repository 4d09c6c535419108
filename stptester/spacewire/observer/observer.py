"""Recorded signals into states.

signal                   value
design, tester           the level of that end's pins
sent, pause              the symbol that the tester has just finished, or the ns until its next edge
offered, tick, controls  what the tester does as the host
received, ticked         what the codec gives its host
handshake                the tester sets out to connect; 1 as the closing probe
starved, drained         the tester has waited long enough for credit, or for all that is under way
a timer's atom           the time that the tester found by bisection
"""

from collections.abc import Iterable, Iterator

from stptester.records import Record
from stptester.spacewire.observer.facts import Fact, timed
from stptester.spacewire.observer.host import still_owed
from stptester.spacewire.observer.link import LinkModel
from stptester.spacewire.settings import Bench
from stptester.spacewire.wire import limits
from stptester.spacewire.wire.symbols import Controls, name_of

_BISECTED = {
    "disconnect_timer": limits.DISCONNECT,
    "reset_timer": limits.ERROR_RESET,
    "wait_timer": limits.ERROR_WAIT,
}
#: A time-code that is under way, and the two pins' fall.
_BITS_TO_STOP = 16


def state_of(t: int, fact: Fact, more_atoms: Iterable[str]) -> Record:
    atoms = (*more_atoms, *fact.atoms.split())
    return Record(
        "state", t, None, atoms, fact.direction, labels=(fact.text,), note=fact.note, measured=fact.measured
    )


class PinObserver:
    def __init__(self, bench: Bench) -> None:
        self.link = LinkModel(bench.spacewire)
        #: How much longer the design may take to stop, since it sends slowly.
        self.delay_ns = 0
        self._connected = bench.spacewire.connected
        self._is_closing = False

    def observe(self, record: Record, /) -> list[Record]:
        """A record with no signals is one of the observer's own states, which it works out anew."""
        if not record.signals:
            return []
        records: list[Record] = []
        for t, name, value in record.signals:
            records += self._pass_time(t)
            records += self._states(t, self._take(t, name, value))
        records += self._pass_time(record.t)
        if (delay_ns := _BITS_TO_STOP * (self.link.pins.bit_ns - limits.START_BIT.high_ns)) > self.delay_ns:
            self.delay_ns = delay_ns
            records.append(Record("delay", record.t, ns=delay_ns))
        return [*records, record]

    def deadline_ns(self) -> int:
        return 0

    def _pass_time(self, t: int) -> Iterator[Record]:
        while (due_ns := self.link.due_ns()) is not None and due_ns < t:
            yield from self._states(due_ns, self.link.expire(due_ns))

    def _states(self, t: int, facts: Iterable[Fact]) -> Iterator[Record]:
        link = self.link
        for fact in facts:
            yield state_of(t, fact, link.atoms(t))
            if self._is_closing and link.is_running and not link.is_provoked:
                self._is_closing = False
                yield state_of(t, Fact("in", "the link runs", "alive closing"), link.atoms(t))

    def _take(self, t: int, name: str, value: int) -> Iterable[Fact]:
        link = self.link
        match name:
            case "design":
                return link.design_changed(t, value)
            case "tester":
                link.tester_changed(t)
            case "sent":
                return link.tester_sent(t, value)
            case "pause":
                return link.tester_paused(t, value)
            case "offered":
                link.transmitted.offered(value, link.is_running)
            case "tick":
                return [link.host_ticked(t)]
            case "controls":
                return link.host_set(t, Controls(value % 16))
            case "received" if "data" in self._connected:
                return [link.received.arrived(value)]
            case "ticked" if "ticks" in self._connected:
                return [link.ticks.arrived(value)]
            case "handshake":
                self._is_closing = bool(value)
                atoms = "probe closing" if value else "handshake"
                return [Fact("out", "the tester wants the link to run", atoms)]
            case "starved":
                return [Fact("out", "the tester has no credit", "starved", "no FCT came")]
            case "drained":
                return self._drained()
            case _ if name in _BISECTED:
                return [timed(name, value, _BISECTED[name])]
        return ()

    def _drained(self) -> Iterator[Fact]:
        link = self.link
        if "data" in self._connected:
            unsent = link.transmitted.due.owed() if link.credit > 0 else []
            yield still_owed("compared", "N-Chars for the host", list(map(name_of, link.received.due.owed())))
            yield still_owed("compared from_host", "N-Chars from the host", list(map(name_of, unsent)))
        if "ticks" in self._connected:
            yield still_owed("tick_compared", "ticks for the host", list(map(str, link.ticks.due.owed())))
