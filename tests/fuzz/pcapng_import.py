"""Any bytes are traffic in time order, or an InputError."""

import gzip
import struct

from tests.trace.captures.samples import check_import, flags, interface, packet, pcap, section, statistics
from tests.trace.traffic import ACK, MESSAGE

SEEDS: list[bytes] = [
    section() + interface() + packet(1, MESSAGE) + packet(2, b"\x01" + ACK),
    section()
    + interface((9, b"\x09"), (14, struct.pack("<q", 1 << 30)))
    + packet(1 << 60, MESSAGE, flags(2), (1, b"EEP"), (4, bytes(8)))
    + statistics((5, bytes(8))),
    section(">") + interface(order=">") + packet(1, MESSAGE, order=">"),
    pcap((1, 0, MESSAGE), (1, 2000, ACK)),
    gzip.compress(pcap((1, 0, MESSAGE), order=">"), mtime=0),
]


def run_one(data: bytes) -> None:
    check_import(data)
