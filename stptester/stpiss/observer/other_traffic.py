"""Tells the device's STP-ISS packets from whatever else shares the link."""

from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.packet import Decoded, Status

EMPTY = "an empty packet"


def claims_the_protocol(codec: Codec, data: bytes, decoded: Decoded) -> bool:
    """By its protocol id or, in a layout that has none, by being correct."""
    if decoded.status is Status.CORRECT:
        return True
    field = next((each for each in codec.header_fields(data) if each.name == "protocol"), None)
    return field is not None and field.read(data) == codec.layout.protocol_id


def other_traffic(setup: Setup, data: bytes, decoded: Decoded) -> str:
    """What the header says that these bytes are, if they are not the device's STP-ISS; else empty."""
    if not data:
        return EMPTY
    if not claims_the_protocol(setup.codec, data, decoded):
        return "a packet of another protocol"
    source = decoded.packet.source if decoded.packet else None
    if source in (None, setup.bench.device.address, setup.bench.tester.address) or setup.bench.link.direct:
        return ""
    return "a packet of another node"
