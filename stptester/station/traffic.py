"""One scenario's time on the link: it waits, serves what arrives, and records all of it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Generic, Protocol, TypeVar

import spwlink
from stptester.errors import BenchLostError, Interrupted
from stptester.records import Record, Role, Start
from stptester.station.station import Line, Stall, Station
from stptester.station.traffic_limits import MAX_ARRIVALS, MAX_ARRIVED_BYTES, TrafficLimits
from stptester.text import MILLISECOND, SECOND, count_bytes

_COARSE_TICK_NS = 16 * MILLISECOND
# How long past a deadline a stream that never pauses is still read.
_DRAIN_NS = 50 * MILLISECOND
_STOP_NOTICED_WITHIN_NS = 50 * MILLISECOND
_STOP_NOTICED_WITHIN_HDL_NS = 20_000
_LINK_START_NS = 2 * SECOND
_BACKLOG_NS = 2 * SECOND
_THAW_NS = 30 * SECOND
_SHOWN_BYTES = 32
# After so many unjudged records, the tester makes sure at short intervals that it keeps up with the link.
_BUSY_LINK_RECORDS = 200
_EMPTIED_EVERY_NS = 2 * MILLISECOND
# After this much silence, the next packet is unlikely to be right behind the last.
_IDLE_NS = 300_000
_LABELLED_BETWEEN_LOOKS = 4
# A backlog of so many records shows a stream that may never pause.
_MOST_UNLABELLED = 1024
_LOOKS_WHILE_SETTLING = 8


class Observer(Protocol):
    """Traffic into states: a pure function of the records, so that a trace can be labelled anew."""

    def observe(self, record: Record, /) -> list[Record]:
        """Labels a `log` record in place, and gives it back with the records that follow from it."""

    def deadline_ns(self) -> int:
        """When all that the traffic so far may cause has had time to show."""


class Spool(Protocol):
    """Where records wait to be labelled: a deque, or a file."""

    def append(self, record: Record, /) -> None: ...

    def popleft(self) -> Record: ...


class Recording(Protocol):
    """A trace that is being written."""

    start: Start
    spool: Spool

    def write(self, record: Record) -> None: ...


AnyObserver = TypeVar("AnyObserver", bound=Observer)


class Traffic(ABC, Generic[AnyObserver]):
    """A protocol's subclass decides what to send, and how to answer a packet."""

    def __init__(self, station: Station, observer: AnyObserver, recording: Recording, stop: Event) -> None:
        self.station = station
        self.observer = observer
        self.limits = TrafficLimits(recording.write, self._is_unjudged)
        self._write, self._spool = self.limits.write, recording.spool
        self._stop = stop
        self._labels_later = self._catching_up = False
        self._unlabelled = self._most_unlabelled = 0
        #: On the station's clock, when the link will count as idle.
        self._idle_ns = 0
        self._restarting = False
        self._stalled_ns = self._stall_ended_ns = 0
        self._tolerance_ns = (
            max(recording.start.bench.timings().tolerance_ns, 1) if recording.start.bench else 1
        )
        self._slice_ns = _slice_ns(station.link)
        self._held_back_ns = station.link.held_back_ns
        self._messages_noted = 0
        station.link.on_long_wait = self._require_running
        # Stalls between two scenarios do not count.
        station.link.far_end_stalls(_STOP_NOTICED_WITHIN_NS)
        station.start_watching()
        self._began_ns = self._emptied_ns = station.now_ns()

    def now_ns(self) -> int:
        return self.station.now_ns() - self._began_ns

    def tap(self, see: Callable[[Record], None]) -> None:
        """`see` gets each record from now on, once it is labelled."""
        write = self._write

        def see_and_write(record: Record) -> None:
            see(record)
            write(record)

        self._write = see_and_write

    def note(self, event: str, text: str = "") -> None:
        # So that no way of ending a scenario loses a simulator's last messages.
        self._note_messages()
        self.observe(Record(event, self.now_ns(), note=text))

    def observe(self, record: Record) -> None:
        if not self._labels_later:
            self._label(record)
            return
        self._spool.append(record)
        self._unlabelled += 1
        self._idle_ns = self._began_ns + record.t + _IDLE_NS
        if self._catching_up or self._unlabelled >= self._most_unlabelled:
            # Two for each new one, so that the link is served meanwhile.
            self._label_some(2)
            self._labels_later = self._catching_up = self._unlabelled > 0

    @contextmanager
    def labelling_later(self, expected_records: int = 0) -> Iterator[None]:
        """Labels while the link is idle, to answer sooner. The observer may lag until the end.

        If the link is never idle, it catches up and then labels at once, which is less work in all.
        The `expected_records` may all wait.
        """
        self._labels_later, self._most_unlabelled = True, expected_records + _MOST_UNLABELLED
        try:
            yield
            self._catching_up = True
            while self._unlabelled:
                self.wait(0)
                self._label_some()
        finally:
            self._labels_later = self._catching_up = False
            self._label_some(self._unlabelled)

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
            raise BenchLostError("the link did not come up again after a restart")

    def wait(self, timeout_ns: int, done: Callable[[], object] = bool) -> bool:
        """Serves the link until `done` or for the timeout, in which the host's stalls do not count."""
        station = self.station
        unstalled_deadline_ns = station.now_ns() - self._stalled_ns + timeout_ns
        while not self._serve_until(unstalled_deadline_ns, done):
            if not (timeout_ns and station.link.reports_stalls and self._note_far_stalls()):
                return False
            if station.now_ns() >= unstalled_deadline_ns + self._stalled_ns:
                return self._serve_until(unstalled_deadline_ns, done)
        return True

    def read_backlog(self) -> None:
        """What a streaming device has sent since the last scenario must not delay the first answer."""
        while (began_ns := self.now_ns()) < _BACKLOG_NS:
            self.wait(0)
            if self.now_ns() - began_ns < _DRAIN_NS:
                return

    def note_end(self) -> None:
        self._note_far_stalls()
        if self._is_link_busy():
            self._note_lag(awaiting=True)
        self._note_open_packet()
        if self.limits.left_out:
            # The summary lists the first note once for all scenarios, so the counts stand apart.
            self.note(
                "omitted", "some traffic that is not judged was left out of the trace, to keep it small"
            )
            unjudged, left_out = self.limits.unjudged, self.limits.left_out
            self.note(
                "remark",
                f"{left_out:,} of the {unjudged:,} packets and console lines that are not judged were left"
                " out of the trace",
            )
        self.note("end")

    def settle(self) -> None:
        """Waits until every open packet's deadlines have passed."""
        while (left_ns := self.observer.deadline_ns() + self._stalled_ns - self.now_ns()) >= 0:
            # An answer brings the deadline forward, so it pays to look again before it.
            self.wait(min(left_ns + 1, max(left_ns // _LOOKS_WHILE_SETTLING, self._tolerance_ns)))

    def _serve_until(self, unstalled_deadline_ns: int, done: Callable[[], object]) -> bool:
        station = self.station
        while not done():
            self._require_running()
            now_ns, deadline_ns = station.now_ns(), unstalled_deadline_ns + self._stalled_ns
            until_ns = now_ns + self._slice_ns
            if self._unlabelled and self._idle_ns < until_ns:
                until_ns = self._idle_ns if self._idle_ns > now_ns else now_ns
            if deadline_ns < until_ns:  # Not min(), which takes as long as the rest of this loop.
                until_ns = deadline_ns
            if busy := self._is_link_busy():
                until_ns = min(until_ns, self._emptied_ns + _EMPTIED_EVERY_NS)
            else:
                self._emptied_ns = now_ns
            arrival = station.receive(until_ns)
            if station.link.simulator:
                self._note_messages()
                if self._note_held_back() and arrival is None:
                    continue
            if arrival is None:
                if busy:
                    self._note_lag(awaiting=done is not bool)
                if until_ns == deadline_ns:
                    return False
                self._label_some()
                continue
            self._serve(arrival)
            if now_ns > unstalled_deadline_ns + self._stalled_ns + _DRAIN_NS:
                if busy and done is bool and self._nothing_was_due():
                    self._emptied_ns = now_ns
                return bool(done())
        return True

    def _note_open_packet(self) -> None:
        """An answer that seems to be missing may have begun, and never ended. It is shown, but not judged."""
        if packet := self.station.link.cut_open_packet():
            size, shown = count_bytes(len(packet.data)), packet.data[:_SHOWN_BYTES].hex(" ")
            self.note(
                "remark", f"a packet from the device had no EOP or EEP after {size}; it began with {shown}"
            )

    def _label(self, record: Record) -> None:
        for labelled in self.observer.observe(record) if record.dir else [record]:
            self._write(labelled)

    def _label_some(self, most: int = _LABELLED_BETWEEN_LOOKS) -> None:
        for _ in range(min(self._unlabelled, most)):
            self._unlabelled -= 1
            self._label(self._spool.popleft())

    @abstractmethod
    def _serve_packet(self, t: int, arrived: spwlink.Packet) -> None: ...

    def _serve_line(self, t: int, text: str) -> None:
        self.observe(Record("log", t, dir="in", line=text))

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
                self.observe(Record("log", t, dir="in", code=arrival.value))
            case spwlink.LinkState():
                self._restarting &= not arrival.running
                self.observe(Record("log", t, dir="in", link="up" if arrival.running else "down"))
                if not (arrival.running or self._restarting):
                    self.note("disturbance", "the link went down")
            case spwlink.Disturbance():
                if arrival.design_error:
                    self.observe(Record("link_error", t, note=arrival.cause, fault=arrival.design_error))
                self.note("disturbance", arrival.cause)

    def _note_stall(self, t: int, stall_ns: int) -> None:
        # The tester and the simulator may both report one freeze, and it must count once.
        new_ns = min(stall_ns, t - self._stall_ended_ns)
        # A coarse timer makes a stall of every slice, and deadlines must still come.
        self._stalled_ns += new_ns - min(new_ns // 2, _COARSE_TICK_NS // 2)
        self._stall_ended_ns = t
        self.observe(Record("stall", t, ns=stall_ns))

    def _note_far_stalls(self) -> bool:
        """Waits until a served simulation runs, and gives whether its host had stood still."""
        link, began_ns = self.station.link, self.now_ns()
        while (stalls_ns := link.far_end_stalls(_STOP_NOTICED_WITHIN_NS)) is None:
            self._require_running()
            if self.now_ns() - began_ns > _THAW_NS:
                raise BenchLostError(f"`stptester simulate` has not responded for {_THAW_NS // SECOND} s")
        t = self.now_ns()
        if not stalls_ns and t - began_ns > _STOP_NOTICED_WITHIN_NS:
            stalls_ns = [t - began_ns]  # It has stood still since before the link was opened.
        for stall_ns in stalls_ns:
            self._note_stall(t, min(stall_ns, t))
        return bool(stalls_ns)

    def _note_messages(self) -> None:
        messages = self.station.link.simulator_messages()
        for message in messages[self._messages_noted :]:
            self.observe(
                Record("design_error" if message.error else "warning", self.now_ns(), note=str(message))
            )
        self._messages_noted = len(messages)

    def _note_held_back(self) -> bool:
        """Gives whether the deadlines have moved: the device's time counts from our last byte."""
        if new_ns := self.station.link.held_back_ns - self._held_back_ns:
            self._held_back_ns += new_ns
            self._stalled_ns += new_ns
            self.observe(Record("log", self.now_ns(), dir="out", ns=new_ns))
        return bool(new_ns)

    def _is_link_busy(self) -> bool:
        return self.limits.unjudged > _BUSY_LINK_RECORDS and not self.station.link.virtual

    def _note_lag(self, *, awaiting: bool) -> None:
        """An answer may have waited behind unjudged traffic for as long as the link was never empty."""
        now_ns = self.station.now_ns()
        if now_ns - self._emptied_ns > 2 * _EMPTIED_EVERY_NS and (awaiting or not self._nothing_was_due()):
            self.observe(Record("stall", now_ns - self._began_ns, ns=now_ns - self._emptied_ns))
        self._emptied_ns = now_ns

    def _nothing_was_due(self) -> bool:
        """Since the link was last empty."""
        return self.observer.deadline_ns() <= self._emptied_ns - self._began_ns

    def _require_running(self) -> None:
        if self._stop.is_set():
            raise Interrupted
        if self.limits.exceeded:
            limits = f"{MAX_ARRIVALS:,} packets and lines, or {MAX_ARRIVED_BYTES >> 20} MiB"
            raise BenchLostError(f"the device sent too much in one scenario; the limit is {limits}")

    def _is_unjudged(self, record: Record) -> bool:
        if record.event == "log":
            return record.dir == "in" and not (record.line and self._is_understood(record.line))
        return "background" in record.atoms

    def _is_understood(self, line: str) -> bool:
        """Whether a console line that makes no state still tells the observer something."""
        return False


def _slice_ns(link: spwlink.Link) -> int:
    """How long to wait before looking whether the user wants to stop. Only `sim://` waits at no cost."""
    if link.simulator:
        return _STOP_NOTICED_WITHIN_HDL_NS
    return sys.maxsize if link.virtual else _STOP_NOTICED_WITHIN_NS
