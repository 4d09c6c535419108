"""The packets that the tester makes: their ids, payloads and faults, and whether the bench allows them."""

from collections import OrderedDict
from collections.abc import Hashable
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from stptester.stpiss.node.semantics import id_bits
from stptester.stpiss.settings import Bench, Permission
from stptester.stpiss.tester.steps import WRONG_FIELDS, Size
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.faults import build_fault
from stptester.stpiss.wire.packet import Decoded, Kind, Packet, Status

_USUAL_PAYLOAD_BYTES = 8
_REMEMBERED = 4096
_DRAWS = 64


class Wire(NamedTuple):
    data: bytes
    eep: bool = False


class Recent:
    """The newest so many things, so that a soak remembers in constant memory."""

    def __init__(self, most: int = _REMEMBERED) -> None:
        self._most = most
        self._things: OrderedDict[Hashable, None] = OrderedDict()

    def add(self, thing: Hashable) -> None:
        self._things[thing] = None
        self._things.move_to_end(thing)
        if len(self._things) > self._most:
            self._things.popitem(last=False)

    def __contains__(self, thing: Hashable) -> bool:
        return thing in self._things


class Stimuli:
    """One for a whole run, so that no scenario reuses what another has sent."""

    def __init__(self, bench: Bench, random: Random, simulated: bool) -> None:
        self._bench = bench
        self._simulated = simulated
        self._random = random
        self.codec = codec = codec_for(bench.layout)
        self._id_count = 1 << id_bits(codec)
        self._last_id = random.randrange(self._id_count)
        edges = set(self.edge_ids(Kind.COMMAND) + self.edge_ids(Kind.GENERAL))
        self._kept_for_edges = edges if 4 * len(edges) <= self._id_count else set()
        self.recent_ids = Recent(min(self._id_count // 2, _REMEMBERED))
        self.recent_payloads = Recent()
        self._safe_commands_sent = 0
        self.last_tag = 0

    def next_tag(self) -> int:
        # Tags stay small for firmware that keeps them in 15 bits.
        self.last_tag = self.last_tag % 30_000 + 1
        return self.last_tag

    def fresh_id(self) -> int:
        while True:
            self._last_id = (self._last_id + 1) % self._id_count
            if self._last_id not in self._kept_for_edges:
                return self._last_id

    def edge_ids(self, kind: Kind) -> list[int]:
        """Over the wrap, then each bit alone, then alternating bits."""
        bits = id_bits(self.codec, (kind,))
        highest = (1 << bits) - 1
        ids = [
            highest - 1,
            highest,
            0,
            *(1 << bit for bit in range(bits)),
            highest // 3,
            highest - highest // 3,
        ]
        return list(dict.fromkeys(each & highest for each in [*ids, highest >> 1, 0xFF]))

    def size_of(self, kind: Kind, size: Size) -> int | None:
        """None if the layout or the message prefix rules the size out."""
        shape = self.codec.shape(kind)
        prefix = len(self._prefix(kind))
        smallest = max(shape.smallest, prefix)
        usual = min(max(smallest, prefix + _USUAL_PAYLOAD_BYTES), shape.largest)
        named = {
            "usual": usual,
            "smallest": smallest,
            "odd": usual | 1 if usual < shape.largest else (usual - 1) | 1,
            "nearly-largest": shape.largest - 1,
            "largest": shape.largest,
            **{f"whole-{whole}": whole - shape.header_size - shape.crc_size for whole in (64, 256, 1024)},
        }
        count = named[size] if isinstance(size, str) else size
        return count if smallest <= count <= shape.largest else None

    def payload(self, kind: Kind, size: int) -> bytes:
        """Unlike any recent one, if the size leaves room for that."""
        prefix = self._prefix(kind)
        for _ in range(_DRAWS):
            payload = prefix + self._random.randbytes(size - len(prefix))
            if payload not in self.recent_payloads:
                break
        self.recent_payloads.add(payload)
        return payload

    def packet(self, kind: Kind, guaranteed: bool, size: int, packet_id: int | None = None) -> Packet:
        device, safe = self._bench.device, self._bench.device.safe_commands
        if kind is Kind.COMMAND and safe:
            self._safe_commands_sent += 1
            payload = bytes(safe[self._safe_commands_sent % len(safe)])
        else:
            payload = self.payload(kind, size)
        packet_id = self.fresh_id() if packet_id is None else packet_id
        addresses = device.address, self._bench.tester.address, device.application
        return Packet(kind, *addresses, packet_id, guaranteed and kind is not Kind.ACK, payload)

    def wire(self, packet: Packet, fault: str = "none") -> Wire | None:
        """None if this packet cannot have the fault."""
        if fault == "none":
            return Wire(self.codec.encode(packet))
        if fault in WRONG_FIELDS:
            return self._with_wrong_field(packet, fault)
        device = self._bench.device
        built = build_fault(
            self.codec,
            packet,
            fault,
            keep=len(self._prefix(packet.kind)),
            foreign_address=device.foreign_address,
            foreign_protocol=device.foreign_protocol,
        )
        return built and Wire(*built)

    def why_forbidden(self, wire: Wire, decoded: Decoded | None = None) -> str:
        """Judged by the bits that would go out, so that no fault can turn a packet into a harmful one."""
        device = self._bench.device
        decoded = decoded or self.codec.decode(wire.data, wire.eep, device.address)
        if decoded.status is Status.FOREIGN and (reason := self.why_not("foreign")):
            return reason
        elsewhere = decoded.packet and decoded.packet.destination not in (
            None,
            device.address,
            device.foreign_address,
        )
        if elsewhere and not self._simulated:
            return "its address, which is not foreign_address, may be another unit's"
        kind = decoded.packet.kind if decoded.packet else self.codec.kind_of(wire.data)
        if kind is Kind.COMMAND and (reason := self.why_not("commands")):
            return reason
        if decoded.packet is None or kind is None:
            return ""
        body = wire.data[self.codec.shape(kind).header_size :]
        if (
            kind is Kind.COMMAND
            and device.safe_commands
            and decoded.packet.payload not in device.safe_commands
        ):
            return "its payload would be none of safe_commands"
        return (
            "" if body.startswith(self._prefix(kind)) else "its payload would not start with message_prefix"
        )

    def why_not(self, permission: Permission) -> str:
        if self._simulated or permission in self._bench.device.allow:
            return ""
        return f'needs "{permission}" in the bench file\'s allow list'

    def _prefix(self, kind: Kind) -> bytes:
        return bytes(self._bench.device.message_prefix) if kind in (Kind.URGENT, Kind.GENERAL) else b""

    def _with_wrong_field(self, ack: Packet, wrong: str) -> Wire | None:
        bits = id_bits(self.codec)
        field, partner, flipped = {
            "id": ("packet_id", "packet_id", 1),
            "id-middle-bit": ("packet_id", "packet_id", 1 << bits // 2),
            "id-top-bit": ("packet_id", "packet_id", 1 << max(bits - 1, 0)),
            "application": ("application", "application", 1),
            "source": ("source", "destination", 1),
        }[wrong]
        carried = [self.codec.shape(kind).width(partner) for kind in (Kind.COMMAND, Kind.GENERAL)]
        if not (self.codec.shape(Kind.ACK).width(field) and all(carried)):
            return None
        return Wire(self.codec.encode(replace(ack, **{field: (getattr(ack, field) or 0) ^ flipped})))
