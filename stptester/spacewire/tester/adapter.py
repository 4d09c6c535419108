"""The few steps that a Brick or an SSDTP bridge can play."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from weakref import WeakSet

from spwlink import Capability, Packet
from stptester import protocol
from stptester.bench.steps import Wait, duration_ns
from stptester.findings import Finding, fix, note, ok
from stptester.records import Record
from stptester.spacewire.observer.host import TIME_VALUES
from stptester.spacewire.observer.packets import DEAD, ECHOES, RUNS, PacketObserver
from stptester.spacewire.settings import Bench
from stptester.spacewire.tester.planner import Planner
from stptester.spacewire.tester.steps import Enter, Play, Until
from stptester.station.station import Station
from stptester.station.traffic import Recording, Traffic
from stptester.text import MILLISECOND

#: One that ECSS leaves to projects, so that no standard protocol takes the packet for its own.
_PROTOCOL_ID = 0xF0
#: An adapter is asked for the link's state only now and then.
_SHORTEST_WAIT_NS = 200 * MILLISECOND


def packet_for(bench: Bench, cargo: bytes) -> bytes:
    return bytes([bench.device.address % 256, _PROTOCOL_ID]) + cargo


#: An adapter reports only changes, so a link that went down in one scenario is still down in the next.
_down: WeakSet[Station] = WeakSet()


class _PacketTraffic(Traffic[PacketObserver]):
    @property
    def is_running(self) -> bool:
        return self.station not in _down

    def observe(self, record: Record) -> None:
        if record.link == "down":
            _down.add(self.station)
        elif record.link == "up":
            _down.discard(self.station)
        super().observe(record)

    def mark(self, name: str, value: int = 0) -> None:
        t = self.now_ns()
        self.observe(Record("log", t, dir="inside", signals=((t, name, value),)))

    def send(self, data: bytes) -> None:
        self.observe(Record("log", self.now_ns(), dir="out", bytes=data.hex()))
        self.station.send(Packet(data))

    def restart(self, within_ns: int) -> None:
        """A link that does not come back is for the checks to judge, and no bench error."""
        self._restarting = True
        self.station.restart_link()
        self.observe(Record("log", self.now_ns(), dir="out", link="restart"))
        self.wait(within_ns + MILLISECOND, lambda: not self._restarting)

    def _serve_packet(self, t: int, arrived: Packet) -> None:
        self.observe(Record("log", t, dir="in", bytes=arrived.data.hex(), eep=arrived.eep))


class AdapterConductor(protocol.Conductor):
    traffic: _PacketTraffic

    def __init__(
        self, bench: Bench, context: protocol.RunContext, station: Station, recording: Recording
    ) -> None:
        self.traffic = _PacketTraffic(station, PacketObserver(), recording, context.stop)
        self._bench, self._random = bench, context.random
        self._planner = Planner(bench, context.traits)
        self._sees_state = Capability.LINK_STATE in context.traits.capabilities
        self._time = self._length = 0

    def open(self, greet: bool, revive: bool) -> bool:
        return self._probe(closing=False)

    def perform(self, planned: Iterable[Any]) -> None:
        for step in planned:
            match step:
                case Enter():
                    self.traffic.restart(self._bench.timing.adapter_within)
                case Play() if self.traffic.is_running:
                    self._play(step)
                case Until() | Wait("settled"):
                    self._await_echoes()
                    self.traffic.mark("drained")
                case Wait():
                    ns = duration_ns(step.wait, self._bench.timings().by_name)
                    self.traffic.wait(max(ns, _SHORTEST_WAIT_NS))

    def close(self, alive: bool, cut_short: bool) -> None:
        if alive:
            self._probe(closing=True)

    def examine(self, records: Sequence[Record]) -> Iterator[Finding]:
        if why := self._planner.why_no_sign_of_life():
            yield fix("device", f"This adapter does not report the link's state, so each scenario {why}.")
        elif self._probe(closing=False):
            yield ok("device", "The device responds.")
        else:
            yield fix(
                "device", "The device does not respond.", "Check the cable, and echo under [spacewire]."
            )
        yield note("link", "An adapter can test only a few rules. The others need hdl://.")

    def _play(self, step: Play) -> None:
        for token in step.play * step.times:
            if token == "time-code":
                self._time = (self._time + 1) % TIME_VALUES
                self.traffic.send_code(self._time, None)
            elif token == "data":
                self._length += 1
            elif self._length:
                self._send(self._length)
                self._length = 0

    def _send(self, length: int) -> None:
        self.traffic.send(packet_for(self._bench, self._random.randbytes(length)))

    def _await_echoes(self) -> bool:
        traffic = self.traffic
        return traffic.wait(self._bench.timing.adapter_within, lambda: not traffic.observer.unanswered)

    def _probe(self, closing: bool) -> bool:
        traffic = self.traffic
        traffic.mark("probe", int(closing))
        if self._sees_state:
            traffic.wait(_SHORTEST_WAIT_NS)
            found = RUNS if traffic.is_running else DEAD
        elif self._planner.why_no_sign_of_life():
            found = DEAD
        else:
            self._send(4)
            found = ECHOES if self._await_echoes() else DEAD
        traffic.mark("probed", found)
        return found != DEAD
