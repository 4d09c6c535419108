"""Whose a captured packet is, and whether it bears on the device."""

from stptester.records import Direction, Identity, other_protocol
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet

_NAME = "STP-ISS"
_DAMAGE = frozenset({Fault.CRC, Fault.LENGTH, Fault.SIZE})


def identify(codec: Codec, bench: Bench, data: bytes, direction: Direction | None) -> Identity:
    decoded, device = codec.decode(data), bench.device.address
    packet = decoded.packet
    if packet is None:
        source, destination = codec.read(data, "source"), codec.read(data, "destination")
    else:
        source, destination = packet.source, packet.destination
    if not _is_ours(codec, decoded, data):
        # Towards the device it is a foreign packet, which takes the device's time and must get no ack.
        judged = destination in (None, device) if direction == "out" else not bench.device.other_traffic
        return other_protocol(data, judged=judged and direction is not None and bool(data))
    concerns_device = (destination if direction == "out" else source) in (None, device)
    from_tester = direction == "out" and source == bench.tester.address
    answer = packet is not None and packet.kind is Kind.ACK
    return Identity(
        _NAME,
        f"{_address(source)} -> {_address(destination)}",
        judged=direction is not None and (concerns_device or from_tester or bench.link.direct),
        fits=direction is not None and concerns_device and not decoded.faults,
        answer=answer,
        exchange=_exchange(codec, packet) if packet and (answer or packet.guaranteed) else None,
        misfit=packet is None or not _DAMAGE.isdisjoint(decoded.faults) or Fault.HEADER_CRC in decoded.faults,
    )


def _exchange(codec: Codec, packet: Packet) -> tuple[int]:
    """The bits of the packet id that an ack has."""
    return ((packet.packet_id or 0) % (1 << codec.shape(Kind.ACK).width("packet_id")),)


def _is_ours(codec: Codec, decoded: Decoded, data: bytes) -> bool:
    """A wrong protocol id does not disown a packet whose length and CRC are right by the layout."""
    if decoded.packet is None:
        return codec.read(data, "protocol") == codec.layout.protocol_id
    return Fault.PROTOCOL not in decoded.faults or _DAMAGE.isdisjoint(decoded.faults)


def _address(value: int | None) -> str:
    return "?" if value is None else f"0x{value:02x}"
