"""Guaranteed 2 KiB messages through the real tester: node, observer, and recorder on a real file.

The link is a list in memory, so that only the tester's own work is timed. Each message is new, and each
has its ack. The time runs until the last one is labelled and in the trace.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Event

import spwlink
from benchmarks.row import Row, medians
from stptester.cli.collector import collect_briefly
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

# A trace keeps 32 MiB of the device's telemetry, and it is less work to leave the rest out.
MESSAGES = 16_000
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


def _seconds(work: Work) -> float:
    start = Start(FORMAT, ScenarioHeader("throughput", probed=True), _BENCH, observable=("link",))
    link = _ReadyLink()
    station = Station(_BENCH, link)
    carryover = Carryover(Stimuli(_BENCH, Random(1), station.traits))
    with TemporaryDirectory() as folder:
        with Recorder(start, Path(folder, "trace.jsonl")) as recording:
            tester = LowerTester(station, carryover, recording, Event())
            began = time.process_time()
            with tester.keeping_up():
                work(tester, link)
            seconds = time.process_time() - began
        table = recording.trace().table
    acks = sum("ack" in table.label_sets[label] for label in table.label_ids)
    if acks != MESSAGES:
        raise AssertionError("the trace does not have an ack for each message")
    return seconds


def _row(direction: str, seconds: float) -> Row:
    rate = MESSAGES / seconds
    return Row(
        work=f"guaranteed 2 KiB messages {direction}, recorded and labelled, processor time",
        ours=f"{rate:,.0f} a second",
        peer=f"a full 400 Mbit/s link: {LINK_PACKETS_PER_S:,}",
        result=f"{rate / LINK_PACKETS_PER_S:.2f} times the link",
        target="keeps up, on one core",
        met=rate >= LINK_PACKETS_PER_S,
    )


def rows() -> Iterator[Row]:
    sides = partial(_seconds, _receiving()), partial(_seconds, _sending())
    collect_briefly()  # As `stptester run` does.
    receiving, sending = medians(*sides, runs=RUNS)
    yield _row("from the device", receiving)
    yield _row("to the device", sending)
