"""The packets in a pcap, which has one link type and no directions."""

import struct
from collections.abc import Iterator
from itertools import count
from typing import BinaryIO

from stptester.text import SECOND
from stptester.trace.captures.capture import Capture, Frame
from stptester.trace.captures.pcapng import refusals

#: By the first four bytes: the header of a record, and the nanoseconds in a tick.
VARIANTS = {
    struct.pack(f"{order}I", magic): (struct.Struct(f"{order}4I{padding}x"), tick_ns)
    for magic, tick_ns, padding in ((0xA1B2C3D4, 1000, 0), (0xA1B23C4D, 1, 0), (0xA1B2CD34, 1000, 8))
    for order in "<>"
}
_FILE_HEADER_BYTES = 24


def read_pcap(capture: Capture, file: BinaryIO) -> Iterator[Frame]:
    head = file.read(_FILE_HEADER_BYTES)
    if len(head) < _FILE_HEADER_BYTES:
        raise refusals.cut_short(capture, 0)
    record, capture.resolution_ns = VARIANTS[head[:4]]
    (link_type,) = struct.unpack(f"{record.format[0]}I", head[-4:])
    if link_type & 0xFFFF not in refusals.USER_LINK_TYPES:
        raise refusals.no_user_link_type(capture)
    for number in count(1):
        offset, head = file.tell(), file.read(record.size)
        if not head:
            return
        if len(head) < record.size:
            raise refusals.cut_short(capture, offset)
        seconds, ticks, captured, size = record.unpack(head)
        if captured > refusals.MAX_BLOCK_BYTES or len(data := file.read(captured)) < captured:
            raise refusals.cut_short(capture, offset)
        refusals.require_whole(capture, number, captured, size)
        yield Frame(number, seconds * SECOND + ticks * capture.resolution_ns, None, data)
