"""Overheard traffic into states, in constant memory and in constant time for each packet."""

from stptester.records import Record, Start
from stptester.stpiss.overheard.context import Context
from stptester.stpiss.overheard.from_device import FromDevice
from stptester.stpiss.overheard.to_device import ToDevice
from stptester.stpiss.wire.packet import Kind, Status

_LINK_ATOMS = {"restart": "restart", "down": "link_down", "up": "link_up"}
#: By a control code's top two bits.
_CODE_ATOMS = {0b00: ("time_code",), 0b10: ("interrupt",)}


class OverheardObserver:
    """`tester` stands for whichever node talked to the device. Other nodes' packets never come here."""

    def __init__(self, start: Start, slack_ns: int = 0) -> None:
        self._context = context = Context(start, slack_ns)
        self._to_device = ToDevice(context)
        self._from_device = FromDevice(context)

    def observe(self, record: Record) -> list[Record]:
        context = self._context
        if record.bytes is not None and record.dir != "inside":
            (self._sent if record.dir == "out" else self._received)(record, bytes.fromhex(record.bytes))
        elif record.code is not None:
            step = "snd_code" if record.dir == "out" else "rcv_code"
            context.label(record, context.history(), step, *_CODE_ATOMS.get(record.code >> 6, ()))
        elif record.link is not None:
            record.event, record.atoms = "state", ("tester", _LINK_ATOMS[record.link])
        return [record]

    def deadline_ns(self) -> int:
        """Nobody waits for overheard traffic."""
        return 0

    def _sent(self, record: Record, data: bytes) -> None:
        decoded = self._context.codec.decode(data, record.eep, self._context.bench.device.address)
        packet = decoded.packet
        self._from_device.note_peer()
        if packet is not None and packet.kind is Kind.ACK and decoded.status is Status.CORRECT:
            self._to_device.occupy(record.t)
            self._from_device.acked(record, packet)
        else:
            self._to_device.sent(record, data, decoded)

    def _received(self, record: Record, data: bytes) -> None:
        decoded = self._context.codec.decode(data, record.eep)
        if decoded.packet is not None and decoded.packet.kind is Kind.ACK:
            self._to_device.acked(record, decoded, decoded.packet)
        else:
            self._from_device.arrived(record, data, decoded)
