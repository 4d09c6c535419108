"""Packets and a small trace for the tests of show, export and import."""

from stptester.records import Record, ScenarioHeader, Start
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet
from stptester.trace.recorder import Recorder

CODEC = codec_for(Layout())
MESSAGE = CODEC.encode(Packet(Kind.URGENT, 0x40, 0x20, 1, 3, True, bytes(range(40))))
ACK = CODEC.encode(Packet(Kind.ACK, 0x20, 0x40, 1, 3))
UTC = "2026-01-05T10:15:00.123456789Z"
UTC_NS = 1_767_608_100_123_456_789

RECORDS = [
    Record("state", 1_000_001, 1, ("tester", "snd", "um"), "out", MESSAGE.hex()),
    Record("state", 2_000_000, 1, ("iut", "rcv"), "inside", MESSAGE.hex(), labels=("rcv",)),
    Record("log", 3_000_000, dir="in", line="boot \x1b[2J"),
    Record("state", 4_000_003, 1, ("tester", "rcv", "ack"), "in", ACK.hex()),
    Record("state", 5_000_000, 2, ("tester", "err_snd"), "out", MESSAGE.hex(), eep=True),
    Record("state", 6_000_000, 3, ("tester", "err_snd"), "out", "", eep=True),
    Record("end", 90_000_000),
]


def write_trace(path, records=RECORDS, bench=None, utc=UTC):
    start = Start(1, ScenarioHeader("receive/ack"), bench or Bench(), simulated=True, utc=utc)
    with Recorder(start, path) as recorder:
        for record in records:
            recorder.write(record)
    return path
