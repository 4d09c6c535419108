"""The packets that the tester makes: their ids, payloads and faults, and whether the bench allows them."""

from collections import OrderedDict
from collections.abc import Hashable
from functools import reduce
from random import Random
from typing import NamedTuple

from msgspec.structs import replace
from numpy.random import PCG64

import spwlink
from stptester.station.permissions import Permissions
from stptester.station.station import LinkTraits
from stptester.stpiss.node.semantics import ack_for, id_bits
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.steps import PATTERNS, Send, Size, Varied
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.faults import NEAR_MISSES, WRONG_FIELDS, build_fault, is_free_address, near_miss
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status

_REMEMBERED = 4096
_DRAWS = 64
# A field of an ack, and the field of the packet that it must equal.
_ACK_FIELDS = {
    "id": ("packet_id", "packet_id"),
    "application": ("application", "application"),
    "source": ("source", "destination"),
}


# Looking up an enum's member is slow.
_FOREIGN, _CORRECT, _COMMAND, _ACK = Status.FOREIGN, Status.CORRECT, Kind.COMMAND, Kind.ACK

#: A packet as bytes on the link, where `Packet` is one as fields.
Wire = spwlink.Packet


class Variant(NamedTuple):
    """What `vary` changes: the tester's address, the application, or the values that choose a form."""

    address: int
    application: int
    fields: tuple[tuple[str, int], ...] = ()


class Recent:
    """The newest so many things, so that a soak remembers in constant memory."""

    def __init__(self, most: int = _REMEMBERED) -> None:
        self._most = most
        self._things: OrderedDict[Hashable, int] = OrderedDict()
        self._added = 0

    def add(self, thing: Hashable) -> None:
        self._added += 1
        self._things[thing] = self._added
        self._things.move_to_end(thing)
        if len(self._things) > self._most:
            self._things.popitem(last=False)

    def recency(self, thing: Hashable) -> int:
        """Higher for what was added later, and 0 for what is not remembered."""
        return self._things.get(thing, 0)

    def __contains__(self, thing: Hashable) -> bool:
        return thing in self._things


class Stimuli:
    """One for a whole run, so that no scenario reuses what another has sent."""

    def __init__(self, bench: Bench, random: Random, traits: LinkTraits) -> None:
        self._bench = bench
        self.permissions = Permissions(bench, traits)
        self._direct = bench.link.direct or not traits.hardware
        # Four times as fast as `random` for a long payload.
        self._random_words = PCG64(random.getrandbits(64)).random_raw
        self.codec = codec = codec_for(bench.layout)
        prefix = bytes(bench.device.message_prefix)
        self._prefixes = {kind: prefix if kind in (Kind.URGENT, Kind.GENERAL) else b"" for kind in Kind}
        self._usual_sizes = {kind: bench.usual_size(kind) for kind in Kind}
        self._id_count = 1 << id_bits(codec)
        self._last_id = random.randrange(self._id_count)
        edges = set(self.edge_ids(Kind.COMMAND) + self.edge_ids(Kind.GENERAL))
        self._kept_for_edges = edges if 4 * len(edges) <= self._id_count else set()
        self.recent_ids = Recent(min(self._id_count // 2, _REMEMBERED))
        #: A device may remember these against duplicates, however many other packets have come since.
        self.acked_ids = Recent(min(self._id_count // 4, _REMEMBERED))
        self.recent_payloads = Recent()
        self._safe_commands_sent = 0
        self.last_tag = 0
        #: The newest packet of the device that the tester has left unacknowledged, in this scenario.
        self.waiting: Packet | None = None

    def next_tag(self) -> int:
        # Tags stay small for firmware that keeps them in 15 bits.
        self.last_tag = self.last_tag % 30_000 + 1
        return self.last_tag

    def fresh_id(self) -> int:
        tries = 0
        while True:
            self._last_id = new = (self._last_id + 1) % self._id_count
            tries += 1
            is_acked = new in self.acked_ids and tries <= self._id_count
            if not (is_acked or new in self._kept_for_edges or new in self.recent_ids):
                return new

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
        prefix = len(self._prefixes[kind])
        smallest = max(shape.smallest, prefix)
        usual = self._usual_sizes[kind]
        named = {
            "usual": usual,
            "smallest": smallest,
            "odd": usual | 1 if usual < shape.largest else (usual - 1) | 1,
            "nearly-largest": shape.largest - shape.length_unit,
            "largest": shape.largest,
            **{f"whole-{whole}": whole - shape.header_size - shape.crc_size for whole in (64, 256, 1024)},
        }
        count = size if isinstance(size, int) else named[size]
        if size in ("smallest", "odd"):
            count += (shape.smallest - count) % shape.length_unit
        return count if count >= smallest and count in shape.sizes else None

    def payload(self, kind: Kind, size: int, pattern: str = "random") -> bytes:
        """`pattern` is one of PATTERNS, or the payload in hex."""
        prefix = self._prefixes[kind]
        if pattern not in PATTERNS:
            payload = bytes.fromhex(pattern)
        elif pattern != "random" and (filling := self._filling(pattern)):
            payload = (prefix + filling * (size // len(filling) + 1))[:size]
        else:
            payload = self._unlike_recent(prefix, size)
        self.recent_payloads.add(payload)
        return payload

    def variants(self, varied: Varied, kind: Kind) -> list[Variant]:
        """Of a packet of this kind from the tester. Empty if there is nothing to vary."""
        address, device = self._bench.tester.address, self._bench.device
        if varied == "nothing":
            return [Variant(address, device.application)]
        if varied == "application":
            return [Variant(address, each) for each in device.other_applications]
        if varied == "form":
            return [Variant(address, device.application, each) for each in self.codec.other_forms(kind)]
        widths = [self.codec.shape(each).width(name) for each in Kind for name in ("source", "destination")]
        if not all(widths):
            return []
        # Both sides of the device's address too, for a comparison with its own.
        near = (
            near_miss(each, min(widths), way) for each in (address, device.address) for way in NEAR_MISSES
        )
        free = [each for each in near if each is not None and is_free_address(each, address, device.address)]
        return [Variant(each, device.application) for each in dict.fromkeys(free)]

    def packet(
        self,
        kind: Kind,
        guaranteed: bool,
        size: int,
        packet_id: int | None = None,
        pattern: str = "random",
    ) -> Packet:
        device, safe = self._bench.device, self._bench.device.safe_commands
        if kind is _COMMAND and safe and pattern in PATTERNS:
            self._safe_commands_sent += 1
            payload = bytes(safe[self._safe_commands_sent % len(safe)])
        else:
            payload = self.payload(kind, size, pattern)
        packet_id = self.fresh_id() if packet_id is None else packet_id
        addresses = device.address, self._bench.tester.address, device.application
        return Packet(kind, *addresses, packet_id, guaranteed and kind is not _ACK, payload)

    def ack_of(self, packet: Packet) -> Packet:
        return ack_for(self.codec, packet, self._bench.tester.address, self._bench.device.address)

    def packet_for(self, step: Send, variant: Variant, packet_id: int) -> Packet:
        """For a step with one value in each list."""
        kind = Kind(step.send[0])
        size = self.size_of(kind, step.size[0]) or 0
        packet = self.packet(kind, step.guaranteed[0], size, packet_id, step.payload[0])
        application = variant.application if step.application is None else step.application
        fields = (*variant.fields, *(step.fields or {}).items())
        packet = replace(packet, source=variant.address, application=application, fields=fields)
        return self._with_zero_crc(packet) if step.payload[0] == "zero-crc" else packet

    def wire_for(self, step: Send, packet: Packet) -> Wire | None:
        if step.raw:
            return Wire(bytes.fromhex(step.raw), step.fault[0] == "eep")
        return self.wire(packet, step.fault[0])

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
            keep=len(self._prefixes[packet.kind]),
            foreign_address=device.foreign_address,
            foreign_protocol=device.foreign_protocol,
        )
        return built and Wire(*built)

    def why_forbidden(self, wire: Wire, decoded: Decoded | None = None) -> str:
        """Judged by the bits that would go out, so that no fault can turn a packet into a harmful one."""
        device = self._bench.device
        decoded = decoded or self.codec.decode(wire.data, wire.eep, device.address)
        if decoded.status is _FOREIGN and (reason := self.permissions.why_not("foreign")):
            return reason
        if self._may_be_anothers(wire, decoded) and (reason := self.why_not_direct()):
            return reason
        if Fault.DESTINATION in decoded.faults and (reason := self._why_maybe_its_own(wire)):
            return reason
        kind = decoded.packet.kind if decoded.packet else self.codec.kind_of(wire.data)
        if kind is _COMMAND and (reason := self.permissions.why_not("commands")):
            return reason
        if decoded.packet is None or kind is None:
            return ""
        if kind is _COMMAND and device.safe_commands and decoded.packet.payload not in device.safe_commands:
            return "the command's payload would not be one of `safe_commands`"
        prefix = self._prefixes[kind]
        if prefix and not wire.data.startswith(prefix, self.codec.shape_of(wire.data).header_size):
            return "the message's payload would not start with `message_prefix`"
        return ""

    def why_not_direct(self) -> str:
        return (
            ""
            if self._direct
            else (
                "such a packet, or its answer, could reach another unit; if there is no"
                " router, set direct = true under [link]"
            )
        )

    def _why_maybe_its_own(self, wire: Wire) -> str:
        """A node may own several logical addresses (ECSS-E-ST-50-51C, 5.2.1d)."""
        device, destination = self._bench.device, dict(self.codec.fields(wire.data))["destination"]
        if destination in (device.other_addresses or ()):
            return "that address is one of the device's other_addresses"
        is_known = device.other_addresses is not None or self._bench.has_built_in_device
        if is_known or destination == device.foreign_address:
            return ""
        return (
            "the device may also own the wrong address that this test uses; list all its addresses in"
            " `other_addresses` under [device], or write []"
        )

    def _may_be_anothers(self, wire: Wire, decoded: Decoded) -> bool:
        """Whether it has an address or a protocol id that the bench file does not name."""
        if decoded.status is not _FOREIGN:
            # The device would send its ack there.
            packet = decoded.packet if decoded.status is _CORRECT else None
            return bool(
                packet and packet.guaranteed and packet.source not in (None, self._bench.tester.address)
            )
        device, values = self._bench.device, dict(self.codec.fields(wire.data))
        return (Fault.DESTINATION in decoded.faults and values["destination"] != device.foreign_address) or (
            Fault.PROTOCOL in decoded.faults and values["protocol"] != device.foreign_protocol
        )

    def _unlike_recent(self, prefix: bytes, size: int) -> bytes:
        """If the size leaves too few payloads for a new one, it is one that was used long ago."""
        drawn = []
        for _ in range(_DRAWS):
            payload = prefix + self._random_words(size // 8 + 1).tobytes()[len(prefix) : size]
            if payload not in self.recent_payloads:
                return payload
            drawn.append(payload)
        return min(drawn, key=self.recent_payloads.recency)

    def _filling(self, pattern: str) -> bytes:
        """What a payload repeats. Empty if it is to be random."""
        if pattern == "headers":
            return self._headers()
        if self.waiting and pattern == "waiting-ack":
            return self.codec.encode(self.ack_of(self.waiting))
        if self.waiting and pattern == "waiting-id":
            return (self.waiting.packet_id or 0).to_bytes((id_bits(self.codec) + 7) // 8)
        return {"zeros": b"\x00", "ones": b"\xff"}.get(pattern, b"")

    def _with_zero_crc(self, packet: Packet) -> Packet:
        """Its last bytes are chosen for that, if it has enough of its own. A CRC is linear in them."""
        size = self.codec.shape(packet.kind).crc_size
        is_fixed = packet.kind is _COMMAND and self._bench.device.safe_commands
        if is_fixed or not 0 < size <= len(packet.payload) - len(self._prefixes[packet.kind]):
            return packet

        def ending_in(bits: int) -> Packet:
            return replace(packet, payload=packet.payload[:-size] + bits.to_bytes(size))

        def crc_with(bits: int) -> int:
            data = self.codec.encode(ending_in(bits))
            return self.codec.shape_of(data).crc_in(data) or 0

        # Gaussian elimination, on rows that hold a change of the CRC above the bits that cause it.
        base, width, rows = crc_with(0), 8 * size, list[int]()
        for row in [*((crc_with(1 << at) ^ base) << width | 1 << at for at in range(width)), base << width]:
            rows.append(reduce(lambda left, other: min(left, left ^ other), rows, row))
        return ending_in(rows[-1] % (1 << width))

    def _headers(self) -> bytes:
        """A whole message and a whole ack, to mislead a receiver that looks for the start of a packet."""
        packets = (
            self.packet(kind, True, self.size_of(kind, "smallest") or 0) for kind in (Kind.GENERAL, Kind.ACK)
        )
        return b"".join(map(self.codec.encode, packets))

    def _with_wrong_field(self, ack: Packet, wrong: str) -> Wire | None:
        name, _, way = wrong.partition("-")
        field, partner = _ACK_FIELDS[name]
        carried = [self.codec.shape(kind).width(partner) for kind in (Kind.COMMAND, Kind.GENERAL)]
        width, right = min(self.codec.shape(Kind.ACK).width(field), *carried), getattr(ack, field) or 0
        if not width:
            return None
        if way in NEAR_MISSES:
            value = near_miss(right % (1 << width), width, way)
        else:
            value = right ^ 1 << (width // 2 if way == "middle-bit" else 0)
        return None if value is None else Wire(self.codec.encode(replace(ack, **{field: value})))
