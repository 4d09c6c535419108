"""Traffic into states. A pure function of what was recorded, so that a trace can be labelled anew."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from stptester.records import Record, Start
from stptester.stpiss.node.console import (
    SIMULATED_BANNER,
    Reply,
    SendCode,
    parse_device_line,
    parse_tester_line,
)
from stptester.stpiss.node.primitives import CodeIndication, Indication, Request, StatusIndication
from stptester.stpiss.observer.codes import Codes
from stptester.stpiss.observer.dialogue import Dialogue
from stptester.stpiss.observer.from_device import FromDevice
from stptester.stpiss.observer.ordering import Ordering
from stptester.stpiss.observer.scene import PacketHistory, Scene
from stptester.stpiss.observer.to_device import ToDevice
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet

_LINK_ATOMS = {"restart": "restart", "down": "link_down", "up": "link_up"}


class Observer:
    """`slack_ns` widens every tolerance, to find out whether a stall of that length explains a failure."""

    def __init__(self, start: Start, slack_ns: int = 0) -> None:
        self.scene = scene = Scene(start, slack_ns)
        self.setup = self.windows = scene
        self.delays, self.transmitter = scene.delays, scene.transmitter
        ordering = Ordering(scene)
        self.to_device = ToDevice(scene, ordering)
        self.from_device = FromDevice(scene, ordering)
        self._dialogue = Dialogue(scene, self.from_device, self.to_device, ordering)
        self._codes = Codes(scene)
        self._delays_ns = (0, 0)

    def observe(
        self, seen: Record, data: bytes | None = None, decoded: Decoded | None = None
    ) -> list[Record]:
        """Labels a `log` record in place, and gives it back with the records that follow from it.

        `data` and `decoded` are the record's bytes, and what their receiver makes of them, if at hand.
        """
        scene = self.scene
        scene.output = [seen]
        if seen.bytes is not None:
            self._packet(seen, bytes.fromhex(seen.bytes) if data is None else data, decoded)
        elif seen.line is not None:
            (self._written if seen.dir == "out" else self._printed)(seen, seen.line)
        elif seen.code is not None:
            (self._codes.began if seen.dir == "out" else self._codes.passed)(
                seen, seen.code, to_device=seen.dir == "out"
            )
        elif seen.link is not None:
            self._link_changed(seen, seen.link)
        delays_ns = scene.delays.link_ns, scene.delays.console_ns
        if delays_ns != self._delays_ns:
            self._delays_ns = delays_ns
            scene.output.append(Record("delay", seen.t, ns=delays_ns[0], console_ns=delays_ns[1]))
        return scene.output

    def deadline_ns(self) -> int:
        """When every open packet's deadlines have passed."""
        return max(self.to_device.deadline_ns(), self.from_device.deadline_ns(), self._codes.deadline_ns())

    def _packet(self, seen: Record, data: bytes, decoded: Decoded | None) -> None:
        scene = self.scene
        if seen.dir == "out":
            self._sent(seen, data, decoded or scene.codec.decode(data, seen.eep, scene.bench.device.address))
            scene.last_sent, scene.last_sent_ns = data, seen.t
        elif seen.dir == "in":
            # A misaddressed packet from the device is still judged by its other fields.
            if decoded is None or Fault.DESTINATION in decoded.faults:
                decoded = scene.codec.decode(data, seen.eep)
            self._received(seen, data, decoded)
        else:
            self._inside(seen, data)

    def _sent(self, seen: Record, data: bytes, decoded: Decoded) -> None:
        scene = self.scene
        scene.delays.sent(seen.t, len(data))
        packet = decoded.packet
        maybe_ack = seen.role == "lost" or (packet is not None and packet.kind is Kind.ACK)
        if maybe_ack and self.from_device.acked(seen, data, decoded):
            return
        self.to_device.sent(seen, data, decoded)
        if scene.driven_by == "echo" and packet is not None:
            scene.delays.expect(len(packet.payload))
            if seen.role == "request" and packet.kind is not Kind.ACK:
                addresses = scene.bench.tester.address, scene.bench.device.application
                request = Request(0, packet.kind, bool(packet.guaranteed), *addresses, packet.payload)
                scene.derive(seen.t, self.from_device.ask(seen.t, request), "tester", "wait")

    def _received(self, seen: Record, data: bytes, decoded: Decoded) -> None:
        scene = self.scene
        scene.delays.received(seen.t, len(data))
        packet = decoded.packet
        if packet is None or self._is_noise(decoded, packet):
            self.to_device.garbled(seen, decoded)
        elif packet.application in scene.bench.device.background_applications and packet.kind is not Kind.ACK:
            self.from_device.arrived_unasked(seen, packet, own=True)
        elif packet.kind is Kind.ACK:
            self.to_device.acked(seen, decoded, packet)
        elif asked := self.from_device.find(packet, data):
            self.from_device.arrived(seen, data, decoded, packet, asked)
        else:
            # A loopback cable also sends everything back, but leaves the addresses as they were.
            turned_round = packet.destination in (None, scene.bench.tester.address)
            echoed = (
                scene.driven_by == "echo" and turned_round and self.to_device.echoed(seen.t, packet.payload)
            )
            self.from_device.arrived_unasked(seen, packet, own=echoed or scene.passive)

    def _is_noise(self, decoded: Decoded, packet: Packet) -> bool:
        """Another protocol's bytes can read as an ack by chance."""
        foreign_ack = packet.kind is Kind.ACK and Fault.PROTOCOL in decoded.faults
        return foreign_ack and self.to_device.answered_by(packet) is None

    def _inside(self, seen: Record, data: bytes) -> None:
        life: PacketHistory | None = self.scene.sent.get(data) if "rcv" in seen.labels else None
        packet = self.scene.codec.decode(data).packet if life is None else None
        if packet is not None:
            is_ack = packet.kind is Kind.ACK
            life = self.to_device.answered_by(packet) if is_ack else self.from_device.find(packet, data)
        inherited = life.atoms if life else ("background",)
        labels = [label for label in seen.labels if label not in inherited]
        self.scene.label(seen, life, "iut", *labels, *(() if life else inherited))

    def _written(self, seen: Record, text: str) -> None:
        line = parse_tester_line(text)
        if seen.role == "request" and isinstance(line, Request):
            self.scene.label(seen, self.from_device.ask(seen.t, line), "tester", "wait")
            return
        self._dialogue.written(seen, line)
        if isinstance(line, SendCode):
            self._codes.began(seen, line.value, to_device=False)

    def _printed(self, seen: Record, text: str) -> None:
        scene = self.scene
        match line := parse_device_line(text):
            case Reply():
                self._dialogue.replied(seen, line)
            case Indication() if (
                not line.faulty and line.application in scene.bench.device.background_applications
            ):
                scene.label(seen, None, "iut", "msg_ind", "delivered", "background")
            case Indication():
                self.to_device.delivered(seen, line)
            case StatusIndication():
                self._dialogue.reported(seen, line)
            case CodeIndication():
                self._codes.passed(seen, line.value, to_device=True)
            case None if text == SIMULATED_BANNER:
                scene.label(seen, None, "simulated", "background")

    def _link_changed(self, seen: Record, change: str) -> None:
        self.scene.label(seen, None, "tester", _LINK_ATOMS[change])
        self.to_device.upset |= change != "up"
        transmitter = self.scene.transmitter
        transmitter.paused_until_ns = max(transmitter.paused_until_ns, seen.t)
        if change == "restart":
            # Its buffers may or may not survive.
            self._dialogue.drop_buffers(seen.t)


def label_anew(start: Start, records: Iterable[Record], slack_ns: int = 0) -> Iterator[Record]:
    """The same traffic, with the states that `start` gives it."""
    observer = Observer(start, slack_ns)
    for record in records:
        if record.dir is not None:
            yield from observer.observe(
                replace(record, event="log", packet=None, atoms=(), note="", measured=None)
            )
        elif record.event not in ("state", "delay"):
            yield record
