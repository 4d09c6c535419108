"""One scenario's time on the link: it waits, serves what arrives, and records all of it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Generic, TypeVar

import spwlink
from stptester.errors import BenchLostError, Interrupted
from stptester.protocol import Observer, Recording
from stptester.records import Record, Role
from stptester.station.station import Line, Stall, Station
from stptester.text import MILLISECOND, SECOND, count_bytes, format_ms

MAX_ARRIVALS = 100_000
MAX_ARRIVED_BYTES = 64 << 20

_COARSE_TICK_NS = 16 * MILLISECOND
# How long past a deadline a stream that never pauses is still read.
_DRAIN_NS = 50 * MILLISECOND
_STOP_NOTICED_WITHIN_NS = 50 * MILLISECOND
_STOP_NOTICED_WITHIN_HDL_NS = 20_000
_LINK_START_NS = 2 * SECOND
_SHOWN_BYTES = 32
# After this much silence, the next packet is unlikely to be right behind the last.
_IDLE_NS = 300_000
_LABELLED_BETWEEN_LOOKS = 4

AnyObserver = TypeVar("AnyObserver", bound=Observer)


class Session(ABC, Generic[AnyObserver]):
    """A protocol's subclass decides what to send, and how to answer a packet."""

    def __init__(self, station: Station, observer: AnyObserver, recording: Recording, stop: Event) -> None:
        self.station = station
        self.observer = observer
        self._write, self._spool = recording.write, recording.spool
        self._stop = stop
        self._labels_later = False
        self._unlabelled = 0
        #: On the station's clock, when the link will count as idle.
        self._idle_ns = 0
        self._restarting = False
        self._stalled_ns = self._stall_ended_ns = self._arrivals = self._arrived_bytes = 0
        self._slice_ns = _slice_ns(station.link)
        station.start_watching()
        self._began_ns = station.now_ns()

    def now_ns(self) -> int:
        return self.station.now_ns() - self._began_ns

    def note(self, event: str, text: str = "") -> None:
        self.observe(Record(event, self.now_ns(), note=text))

    def observe(self, record: Record) -> None:
        if self._labels_later:
            self._spool.append(record)
            self._unlabelled += 1
            self._idle_ns = self._began_ns + record.t + _IDLE_NS
        else:
            self._label(record)

    @contextmanager
    def labelling_later(self) -> Iterator[None]:
        """Labels only while the link is idle, to keep up with a full one. The observer lags until the end."""
        self._labels_later = True
        try:
            yield
            while self._unlabelled:
                self.wait(0)
                self._label_some()
        finally:
            self._labels_later = False
            while self._unlabelled:
                self._label_some()

    def send_code(self, value: int, role: Role | None) -> None:
        t = self.now_ns()
        self.station.send(spwlink.ControlCode(value))
        self.observe(Record("log", t, dir="out", code=value, role=role))

    def restart_link(self) -> None:
        """Returns once the link runs again."""
        self.observe(Record("log", self.now_ns(), dir="out", link="restart"))
        self._restarting = True
        self.station.restart_link()
        if not self.wait(_LINK_START_NS, lambda: not self._restarting):
            raise BenchLostError("the link did not run again after a restart")

    def wait(self, timeout_ns: int, done: Callable[[], object] = bool) -> bool:
        """Serves the link until `done` or for the timeout, in which the host's stalls do not count."""
        station = self.station
        unstalled_deadline_ns = station.now_ns() - self._stalled_ns + timeout_ns
        while not done():
            if self._stop.is_set():
                raise Interrupted
            now_ns, deadline_ns = station.now_ns(), unstalled_deadline_ns + self._stalled_ns
            until_ns = now_ns + self._slice_ns
            if self._unlabelled and self._idle_ns < until_ns:
                until_ns = self._idle_ns if self._idle_ns > now_ns else now_ns
            if deadline_ns < until_ns:  # Not min(), which takes as long as the rest of this loop.
                until_ns = deadline_ns
            arrival = station.receive(until_ns)
            if arrival is None:
                if until_ns == deadline_ns:
                    return False
                self._label_some()
                continue
            self._serve(arrival)
            if now_ns > unstalled_deadline_ns + self._stalled_ns + _DRAIN_NS:
                return bool(done())
        return True

    def note_open_packet(self) -> None:
        """An answer that seems to be missing may have begun, and never ended. It is shown, but not judged."""
        if packet := self.station.link.cut_open_packet():
            size, shown = count_bytes(len(packet.data)), packet.data[:_SHOWN_BYTES].hex(" ")
            self.note("omitted", f"a packet from the device still had no end after {size}; it began {shown}")

    def settle(self) -> None:
        """Waits until every open packet's deadlines have passed."""
        while (left_ns := self.observer.deadline_ns() + self._stalled_ns - self.now_ns()) >= 0:
            # On real time it pays to look again soon: a status brings the deadline forward.
            self.wait(left_ns + 1 if self.station.link.virtual else min(left_ns + 1, 20 * MILLISECOND))

    def _label(self, record: Record) -> None:
        for labelled in self.observer.observe(record) if record.dir else [record]:
            self._write(labelled)

    def _label_some(self) -> None:
        for _ in range(min(self._unlabelled, _LABELLED_BETWEEN_LOOKS)):
            self._unlabelled -= 1
            self._label(self._spool.popleft())

    @abstractmethod
    def _serve_packet(self, t: int, arrived: spwlink.Packet) -> None: ...

    def _serve_line(self, t: int, text: str) -> None:
        self.observe(Record("log", t, dir="in", line=text))
        self._count(len(text))

    def _serve(self, arrival: spwlink.Item | Line | Stall) -> None:
        t = self.now_ns()
        match arrival:
            case spwlink.Packet():
                self._serve_packet(t, arrival)
            case Line():
                self._serve_line(t, arrival.text)
            case spwlink.Insight():
                labels = tuple(sorted(arrival.labels))
                self.observe(Record("log", t, dir="inside", bytes=arrival.data.hex(), labels=labels))
            case Stall():
                self._note_stall(t, arrival.ns)
            case spwlink.ControlCode():
                self._count(1)
                self.observe(Record("log", t, dir="in", code=arrival.value))
            case spwlink.LinkState():
                self._count(1)
                self._restarting &= not arrival.running
                self.observe(Record("log", t, dir="in", link="up" if arrival.running else "down"))
                if not (arrival.running or self._restarting):
                    self.note("disturbance", f"the link went down at {format_ms(t)}")
            case spwlink.Disturbance():
                self.note("disturbance", f"{arrival.cause} at {format_ms(t)}")

    def _note_stall(self, t: int, stall_ns: int) -> None:
        # The tester and the simulator may both report one freeze, and it must count once.
        new_ns = min(stall_ns, t - self._stall_ended_ns)
        # A coarse timer makes a stall of every slice, and deadlines must still come.
        self._stalled_ns += new_ns - min(new_ns // 2, _COARSE_TICK_NS // 2)
        self._stall_ended_ns = t
        self.observe(Record("stall", t, ns=stall_ns))

    def _count(self, size: int) -> None:
        self._arrivals += 1
        self._arrived_bytes += size
        if self._arrivals > MAX_ARRIVALS or self._arrived_bytes > MAX_ARRIVED_BYTES:
            limits = f"{MAX_ARRIVALS:,} packets and lines, or {MAX_ARRIVED_BYTES >> 20} MiB"
            raise BenchLostError(f"the device babbles: one scenario passed the limit of {limits}")


def _slice_ns(link: spwlink.Link) -> int:
    """How long to wait before looking whether the user wants to stop. Only `sim://` waits at no cost."""
    if link.simulator:
        return _STOP_NOTICED_WITHIN_HDL_NS
    return sys.maxsize if link.virtual else _STOP_NOTICED_WITHIN_NS
