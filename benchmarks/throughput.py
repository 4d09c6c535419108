"""Guaranteed 2 KiB messages through the real tester: node, observer, and recorder on a real file.

The link is a list in memory, so that only the tester's own work is timed. Each message is new, and each
has its ack. As on a real link, the traffic goes to disk at once, and is labelled when the link is idle.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Event

import spwlink
from benchmarks.row import Row
from stptester.records import FORMAT, ScenarioHeader, Start
from stptester.station.station import Station
from stptester.stpiss.settings import Bench, DeviceSettings
from stptester.stpiss.tester.carryover import Carryover
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.tester.stimuli import Stimuli, Wire
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind, Packet
from stptester.text import SECOND
from stptester.trace.recorder import Recorder

MESSAGES = 10_000
PAYLOAD_BYTES = 2048
RUNS = 5
# 400 Mbit/s, at ten bits for each byte of the packet.
LINK_PACKETS_PER_S = 19_200

_LONGEST_WAIT_NS = 60 * SECOND
_TELEMETRY = 2
_BENCH = Bench(device=DeviceSettings(background_applications=(_TELEMETRY,)))
_CODEC = codec_for(_BENCH.layout)
_TESTER, _DEVICE = _BENCH.tester.address, _BENCH.device.address


class _ReadyLink(spwlink.Link):
    capabilities = frozenset()

    def __init__(self) -> None:
        self.arriving: deque[spwlink.Packet] = deque()

    def send(self, item: object) -> None:
        """What was sent is counted in the trace."""

    def receive(self, deadline_ns: int) -> spwlink.Packet | None:
        return self.arriving.popleft() if self.arriving else None

    def is_drained(self) -> bool:
        return not self.arriving

    def close(self) -> None:
        self.arriving.clear()


Work = Callable[[LowerTester, _ReadyLink], None]


def _messages(destination: int, source: int, application: int) -> list[Packet]:
    random = Random(1)
    return [
        Packet(Kind.GENERAL, destination, source, application, number, True, random.randbytes(PAYLOAD_BYTES))
        for number in range(MESSAGES)
    ]


def _receiving() -> Work:
    arrivals = [spwlink.Packet(_CODEC.encode(each)) for each in _messages(_TESTER, _DEVICE, _TELEMETRY)]

    def work(tester: LowerTester, link: _ReadyLink) -> None:
        link.arriving.extend(arrivals)
        tester.wait(_LONGEST_WAIT_NS, link.is_drained)

    return work


def _sending() -> Work:
    messages = _messages(_DEVICE, _TESTER, 1)
    acks = [spwlink.Packet(_CODEC.encode(Packet(Kind.ACK, _TESTER, _DEVICE, 1, n))) for n in range(MESSAGES)]

    def work(tester: LowerTester, link: _ReadyLink) -> None:
        for message, ack in zip(messages, acks, strict=True):
            tester.send(Wire(_CODEC.encode(message)))
            link.arriving.append(ack)
            tester.wait(_LONGEST_WAIT_NS, link.is_drained)

    return work


def _seconds(work: Work) -> tuple[float, float]:
    """Until the last message is answered and recorded, and until it is labelled."""
    start = Start(FORMAT, ScenarioHeader("throughput", probed=True), _BENCH, observable=("link",))
    link = _ReadyLink()
    station = Station(_BENCH, link)
    carryover = Carryover(Stimuli(_BENCH, Random(1), station.traits))
    with TemporaryDirectory() as folder:
        with Recorder(start, Path(folder, "trace.jsonl")) as recording:
            tester = LowerTester(station, carryover, recording, Event())
            began = time.perf_counter()
            with tester.keeping_up():
                work(tester, link)
                recorded = time.perf_counter()
            seconds = recorded - began, time.perf_counter() - began
        table = recording.trace().table
    if sum("ack" in table.label_sets[label] for label in table.label_ids) != MESSAGES:
        raise AssertionError("the trace does not have an ack for each message")
    return seconds


def _row(direction: str, work: Work) -> Row:
    rate, labelled = (MESSAGES / each for each in min(_seconds(work) for _ in range(RUNS)))
    return Row(
        work=f"guaranteed 2 KiB messages {direction}, recorded",
        ours=f"{rate:,.0f} a second; {labelled:,.0f} with the labelling that follows",
        peer=f"a full 400 Mbit/s link: {LINK_PACKETS_PER_S:,}",
        result=f"{rate / LINK_PACKETS_PER_S:.2f} times the link",
        target="keeps up, on one core",
        met=rate >= LINK_PACKETS_PER_S,
    )


def rows() -> Iterator[Row]:
    yield _row("from the device", _receiving())
    yield _row("to the device", _sending())
