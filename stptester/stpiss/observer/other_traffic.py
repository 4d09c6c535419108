"""Tells the device's STP-ISS packets from whatever else shares the link."""

from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.wire.packet import Decoded, Fault, Status

EMPTY = "an empty packet"


def other_traffic(setup: Setup, data: bytes, decoded: Decoded) -> str:
    """What the header says that these bytes are, if they are not the device's STP-ISS; else empty."""
    if not data:
        return EMPTY
    fields = {field.name: field for field in setup.codec.header_fields(data)}
    if "protocol" in fields:
        ours = Fault.PROTOCOL not in decoded.faults and fields["protocol"].read(data) is not None
    else:
        ours = decoded.status is Status.CORRECT
    if not ours:
        return "a packet of another protocol"
    source = decoded.packet.source if decoded.packet else None
    if source in (None, setup.bench.device.address, setup.bench.tester.address) or setup.bench.link.direct:
        return ""
    return "a packet of another node"
