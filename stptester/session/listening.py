"""Overhearing a link: its traffic as records, and where that traffic disagrees with the bench file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

from msgspec.structs import replace

import spwlink
from stptester.errors import BenchLostError, Unsupported
from stptester.protocol import suite_for
from stptester.records import Record
from stptester.settings import Bench
from stptester.station.station import Line, Stall, Station
from stptester.text import MILLISECOND, SECOND

#: Simulated time costs nothing, so without `--duration` only this much of it is heard.
SIMULATED_NS = SECOND

_LOOK_FOR_STOP_NS = 50 * MILLISECOND


@dataclass(frozen=True)
class Heard:
    record: Record
    diagnosis: list[str]


class Listener:
    """Never sends. `duration_ns` and `count` each end the listening, if given."""

    def __init__(self, bench: Bench, link: spwlink.Link, duration_ns: int | None, count: int | None) -> None:
        self.packets = 0
        self._bench = bench
        # Packets come whole, so that a wrong `strip` can be recognised.
        self._station = Station(replace(bench, link=replace(bench.link, strip=0)), link)
        with suppress(Unsupported):
            self._station.expect_time_codes()
        self._describer = suite_for(bench).describer
        self._duration_ns, self._count = duration_ns, count
        self._began_ns = self._last_packet_ns = link.now_ns()

    def hear(self, stop: Event) -> Iterator[Heard]:
        """Ends with the `end` record or, if the link is lost, an `error` record and BenchLostError."""
        station = self._station
        station.start_watching()
        try:
            while not (stop.is_set() or self.packets == self._count) and (left_ns := self._left_ns()) > 0:
                wait_ns = left_ns if station.link.virtual else min(left_ns, _LOOK_FOR_STOP_NS)
                if heard := self._heard(station.receive(station.now_ns() + wait_ns)):
                    yield heard
        except BenchLostError as lost:
            yield Heard(Record("error", self._now_ns(), note=str(lost)), [])
            raise
        yield Heard(Record("end", self._now_ns()), [])

    def _now_ns(self) -> int:
        return self._station.now_ns() - self._began_ns

    def _left_ns(self) -> int:
        if self._duration_ns is not None:
            return self._duration_ns - self._now_ns()
        if not self._station.link.virtual:
            return _LOOK_FOR_STOP_NS
        since_ns = self._last_packet_ns if self._count else self._began_ns
        return since_ns + SIMULATED_NS - self._station.now_ns()

    def _heard(self, arrival: spwlink.Item | Line | Stall | None) -> Heard | None:
        t = self._now_ns()
        match arrival:
            case spwlink.Packet():
                self.packets, self._last_packet_ns = self.packets + 1, self._began_ns + t
                data = arrival.data[self._bench.link.strip :]
                record = Record("log", t, dir="in", bytes=data.hex(), eep=arrival.eep)
                return Heard(record, self._describer.diagnose_once(arrival))
            case spwlink.ControlCode():
                return Heard(Record("log", t, dir="in", code=arrival.value), [])
            case spwlink.LinkState():
                return Heard(Record("log", t, dir="in", link="up" if arrival.running else "down"), [])
            case spwlink.Disturbance():
                return Heard(Record("disturbance", t, note=arrival.cause), [])
            # Shorter stalls are so common that a day of them would pass the limit of a trace's reader.
            case Stall() if arrival.ns > self._bench.timings().tolerance_ns:
                return Heard(Record("stall", t, ns=arrival.ns), [])
        return None
