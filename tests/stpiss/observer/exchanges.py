"""Traffic written out by hand, on the default bench.

There, ack_within is 20 ms, resend 40 ms with a tolerance of 5 ms, and an urgent message lives for 220 ms.
"""

from msgspec.structs import replace

from stptester.records import FORMAT, Record, ScenarioHeader, Start
from stptester.stpiss.node.console import format_line
from stptester.stpiss.node.primitives import Indication, Request
from stptester.stpiss.observer.run.observer import RunObserver
from stptester.stpiss.settings import Bench, DeviceSettings
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind, Packet
from stptester.text import MILLISECOND

TESTER, DEVICE = 0x20, 0x40
CODEC = codec_for(Bench().layout)
MESSAGE = Packet(Kind.GENERAL, DEVICE, TESTER, 1, 7, True, b"abcd")
PROBE = replace(MESSAGE, packet_id=99, payload=b"probe")
URGENT = Packet(Kind.URGENT, TESTER, DEVICE, 1, 3, True, b"wxyz")
GENERAL = Packet(Kind.GENERAL, TESTER, DEVICE, 1, 4, True, b"stuv")


def ack_of(packet):
    return Packet(Kind.ACK, packet.source, packet.destination, packet.application, packet.packet_id)


def with_bad_crc(packet):
    data = CODEC.encode(packet)
    return data[:-1] + bytes([data[-1] ^ 1])


def delivery_of(packet, faulty=False):
    return format_line(Indication(packet.kind, faulty, packet.application, packet.payload))


class Exchange:
    """Each call takes a time in milliseconds, and a packet, bytes, a console line or a control code.

    It gives the labelled record, and leaves the states that follow from it in `derived`.
    """

    def __init__(self, driven_by="console", *, answer_probe=True, slack_ms=0, **device):
        start = Start(
            FORMAT,
            ScenarioHeader("test", probed=True),
            Bench(device=DeviceSettings(**device)),
            observable=("link", "console") if driven_by == "console" else ("link",),
            driven_by=driven_by,
        )
        self.observer = RunObserver(start, slack_ms * MILLISECOND)
        self.derived = []
        if answer_probe:
            self.send(0, PROBE, "opening")
            self.receive(0, ack_of(PROBE))

    def send(self, ms, content, role=None):
        return self._observe(ms, dir="out", role=role, **_fields(content))

    def receive(self, ms, content, role=None):
        return self._observe(ms, dir="in", role=role, **_fields(content))

    def restart_link(self, ms):
        return self._observe(ms, dir="out", link="restart")

    def command(self, ms, line):
        """A console line that is answered at once."""
        written = self.send(ms, line)
        self.receive(ms, "ok")
        return written

    def request(self, ms, packet):
        return self.command(ms, request_for(packet))

    @property
    def deadline_ms(self):
        return self.observer.deadline_ns() / MILLISECOND

    def _observe(self, ms, **fields):
        record, *others = self.observer.observe(Record("log", ms * MILLISECOND, **fields))
        self.derived = [other for other in others if other.event == "state"]
        return record


def request_for(packet):
    """The packet's id serves as the tag."""
    return format_line(Request(packet.packet_id, packet.kind, packet.guaranteed, TESTER, 1, packet.payload))


def _fields(content):
    match content:
        case Packet():
            return {"bytes": CODEC.encode(content).hex()}
        case bytes():
            return {"bytes": content.hex()}
        case str():
            return {"line": content}
    return {"code": content}
