"""The SpaceWire packets in a pcapng capture, ours or other equipment's."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from pcapng.exceptions import PcapngException

from stptester.records import NO_CLOCK_NS
from stptester.text import SECOND
from stptester.trace.captures.capture import Capture, Frame, Way
from stptester.trace.captures.pcapng import blocks
from stptester.trace.captures.pcapng.blocks import Block
from stptester.trace.captures.pcapng.writer import BARE_PACKETS, EEP_COMMENT, EEP_FLAG, NOT_SHOWN, UNCERTAIN

MAGIC = blocks.SECTION.to_bytes(4)

_WAYS: dict[int, Way] = {1: "in", 2: "out"}
# Option codes, by the format's own names.
_IF_DESCRIPTION, _IF_TSRESOL, _IF_TSOFFSET = 3, 9, 14
_EPB_FLAGS, _EPB_DROPCOUNT = 2, 4
_ISB_IFDROP, _ISB_OSDROP = 5, 7
_MICROSECONDS = 6
_DROPS_UNKNOWN = 0xFFFF
_PACKET_HEADER_BYTES = 20


@dataclass
class _Interface:
    name: str
    is_spacewire: bool
    ticks_each_second: int
    offset_ns: int
    #: Wireshark keeps the description that tells this when it saves a capture.
    is_our_export: bool
    resolution_ns: int
    #: The same losses may be counted both beside the packets and in the statistics.
    dropped_by_packets: int = 0
    dropped_by_statistics: int = 0

    def time_ns(self, high: int, low: int) -> int:
        return (high << 32 | low) * SECOND // self.ticks_each_second + self.offset_ns


def read_pcapng(capture: Capture, file: BinaryIO) -> Iterator[Frame]:
    reader = _Reader(capture)
    for block in blocks.blocks_in(capture, file):
        try:
            frame = reader.take(block)
        except (PcapngException, struct.error):
            capture.cut = blocks.cut_short(block.offset)
            break
        if frame is not None:
            yield frame
    reader.finish()


class _Reader:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        #: Those of the current section.
        self._interfaces: list[_Interface] = []
        self._frames = self._ignored = self._dropped = self._last_ns = 0

    def take(self, block: Block) -> Frame | None:
        match block.kind:
            case blocks.PACKET:
                return self._packet(block, *block.fields("5I"))
            case blocks.OLD_PACKET:
                index, drops, *rest = block.fields("HH4I")
                if self._interface(index):
                    self._interfaces[index].dropped_by_packets += 0 if drops == _DROPS_UNKNOWN else drops
                return self._packet(block, index, *rest)
            case blocks.SIMPLE_PACKET:
                return self._simple_packet(block)
            case blocks.SECTION:
                self._end_section()
            case blocks.INTERFACE:
                self._describe_interface(block)
            case blocks.STATISTICS:
                self._statistics(block)
        return None

    def finish(self) -> None:
        self._end_section()
        if self._ignored and self._ignored == self._frames:
            raise blocks.no_user_link_type(self._capture)
        if self._ignored:
            why = "as their interfaces have no user link type"
            self._capture.warnings.append(f"frames left out, {why}: {self._ignored:,}")
        if self._dropped:
            self._capture.disturbances.append(
                f"packets that the recording equipment dropped: {self._dropped:,}"
            )

    def _end_section(self) -> None:
        self._dropped += sum(max(i.dropped_by_packets, i.dropped_by_statistics) for i in self._interfaces)
        self._interfaces = []

    def _describe_interface(self, block: Block) -> None:
        (link_type,), options = block.fields("H"), block.options(8)
        exponent = options.number(_IF_TSRESOL, "B", _MICROSECONDS)
        ticks_each_second = (2 if exponent & 0x80 else 10) ** (exponent & 0x7F)
        interface = _Interface(
            str(len(self._interfaces)),
            link_type in blocks.USER_LINK_TYPES,
            ticks_each_second,
            options.number(_IF_TSOFFSET, "q") * SECOND,
            any(text.endswith(BARE_PACKETS) for text in options.texts(_IF_DESCRIPTION)),
            -(-SECOND // ticks_each_second),
        )
        self._interfaces.append(interface)
        for line in "\n".join(options.texts()).splitlines() if interface.is_our_export else ():
            if line.startswith(NOT_SHOWN):
                self._capture.disturbances.append(line.removeprefix(NOT_SHOWN))
            elif found := re.fullmatch(f"{UNCERTAIN}([0-9]{{1,19}})", line):
                interface.resolution_ns = min(int(found[1]), NO_CLOCK_NS)

    def _interface(self, index: int) -> _Interface | None:
        """None if it carries something else than SpaceWire."""
        if index >= len(self._interfaces):
            raise self._capture.error(f"its interface, {index}, is not described", self._frames + 1)
        return self._interfaces[index] if self._interfaces[index].is_spacewire else None

    def _count_frame(self, index: int) -> _Interface | None:
        interface = self._interface(index)
        self._frames += 1
        self._ignored += interface is None
        return interface

    def _packet(
        self, block: Block, index: int, high: int, low: int, captured: int, size: int
    ) -> Frame | None:
        if (interface := self._count_frame(index)) is None:
            return None
        data = block.data(_PACKET_HEADER_BYTES, captured)
        options = block.options(_PACKET_HEADER_BYTES + captured)
        flags = options.number(_EPB_FLAGS, "I")
        eep = bool(flags & EEP_FLAG) or EEP_COMMENT in map(str.upper, options.texts())
        interface.dropped_by_packets += options.number(_EPB_DROPCOUNT, "Q")
        self._capture.resolution_ns = max(self._capture.resolution_ns, interface.resolution_ns)
        self._last_ns = interface.time_ns(high, low)
        way = _WAYS.get(flags & 3)
        frame = Frame(self._frames, self._last_ns, way, data, eep, interface.name, interface.is_our_export)
        return self._capture.whole(frame, size)

    def _simple_packet(self, block: Block) -> Frame | None:
        """It has no time, so it gets that of the packet before."""
        if (interface := self._count_frame(0)) is None:
            return None
        (size,) = block.fields("I")
        self._capture.resolution_ns = NO_CLOCK_NS
        frame = Frame(self._frames, self._last_ns, None, block.body[4 : 4 + size], port=interface.name)
        return self._capture.whole(frame, size)

    def _statistics(self, block: Block) -> None:
        index, high, low = block.fields("3I")
        if index >= len(self._interfaces) or (interface := self._interface(index)) is None:
            return
        options = block.options(12)
        dropped = options.number(_ISB_IFDROP, "Q") + options.number(_ISB_OSDROP, "Q")
        interface.dropped_by_statistics = max(interface.dropped_by_statistics, dropped)
        # Other equipment may stamp its statistics by another clock, or after it has stopped listening.
        if interface.is_our_export:
            self._capture.end_ns = interface.time_ns(high, low)
