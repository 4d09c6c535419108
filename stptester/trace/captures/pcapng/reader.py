"""The SpaceWire packets in a pcapng capture, ours or other equipment's."""

import struct
import warnings
from collections.abc import Iterator
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from typing import Any

from pcapng import FileScanner, blocks
from pcapng.exceptions import PcapngException, TruncatedFile

from stptester.errors import InputError
from stptester.text import SECOND
from stptester.trace.captures.capture import MAX_CAPTURE_BYTES, Capture, Frame, Way
from stptester.trace.captures.pcapng.writer import BARE_PACKETS, EEP_COMMENT, EEP_FLAG, EPOCH

#: DLT_USER0 to DLT_USER15.
_USER_LINK_TYPES = range(147, 163)
_PCAPNG_MAGIC = bytes.fromhex("0a0d0d0a")
_PCAP_MAGICS = tuple(map(bytes.fromhex, ("a1b2c3d4", "d4c3b2a1", "a1b23c4d", "4d3cb2a1")))
_WAYS: dict[int, Way] = {1: "in", 2: "out"}
_MICROSECONDS = bytes([6])
#: From 1980 to 2262. An earlier time counts from the equipment's power-on, not from 1970.
_DATES_NS = range(315_532_800 * SECOND, 1 << 63)
#: python-pcapng lets the errors of its own decoding through.
_LIBRARY_ERRORS = (PcapngException, ValueError, LookupError, TypeError, RuntimeError, struct.error, OSError)


def is_binary_capture(path: Path) -> bool:
    """Whether the file begins as a pcapng does, or as a pcap, which `read_pcapng` tells how to convert."""
    return _read(path, 4) in (_PCAPNG_MAGIC, *_PCAP_MAGICS)


def read_pcapng(path: Path) -> Capture:
    capture = Capture(path, numbered_by="frame", clock="the timestamps of a pcapng capture")
    for block in _blocks(capture):
        if isinstance(block, blocks.BasePacketBlock):
            _take_packet(capture, block)
        elif isinstance(block, blocks.InterfaceStatistics):
            _take_statistics(capture, block)
    if capture.ignored and not capture.frames:
        raise InputError(
            "no interface has a user link type (147 to 162); if its frames are bare SpaceWire packets,"
            " relabel them with `editcap -T user2 IN OUT`",
            path,
        )
    capture.utc = _date(min((frame.time_ns for frame in capture.frames), default=0))
    return capture


def _read(path: Path, size: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError("a capture must be a file, not a folder, a pipe or a device", path)
        with path.open("rb") as file:
            return file.read(min(size, path.stat().st_size))
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


def _blocks(capture: Capture) -> Iterator[Any]:
    path = capture.path
    if _read(path, 4) in _PCAP_MAGICS:
        raise InputError("a pcap, not a pcapng; convert it with `editcap -F pcapng IN OUT`", path)
    if path.stat().st_size > MAX_CAPTURE_BYTES:
        raise InputError(f"larger than the limit of {MAX_CAPTURE_BYTES:,} bytes; split it with editcap", path)
    data = _read(path, MAX_CAPTURE_BYTES)
    stream = BytesIO(data)
    scanner = iter(FileScanner(stream))
    while (offset := stream.tell()) < len(data):
        try:
            with warnings.catch_warnings(action="ignore"):
                block = next(scanner)
        except (StopIteration, TruncatedFile) as error:
            # The scanner also stops, silently, at a block that is shorter than it says.
            cause = f"cut short or damaged at byte {offset:,}; `editcap IN OUT` keeps the packets before it"
            raise InputError(cause, path) from error
        except _LIBRARY_ERRORS as error:
            raise InputError(f"not a valid pcapng block at byte {offset:,}: {error}", path) from error
        yield block


def _take_packet(capture: Capture, block: Any) -> None:
    number = len(capture.frames) + capture.ignored + 1
    interface = block.section.interfaces.get(block.interface_id)
    if interface is None:
        raise capture.error(f"its interface, {block.interface_id}, is not described", number)
    if interface.link_type not in _USER_LINK_TYPES:
        capture.ignored += 1
        return
    if isinstance(block, blocks.SimplePacket):
        raise capture.error("a simple packet block, which has no time", number)
    if block.captured_len < block.packet_len:
        cause = f"only {block.captured_len} of its {block.packet_len} bytes were captured"
        raise capture.error(f"{cause}; capture again with no snapshot length", number)
    options = block.options
    flags = int(options.get("epb_flags", options.get("pack_flags", 0)))
    comments = options.get_all("opt_comment")
    eep = bool(flags & EEP_FLAG) or any(comment.strip().upper() == EEP_COMMENT for comment in comments)
    bare = _is_our_export(interface)
    time_ns = _time_ns(block, interface)
    capture.frames.append(Frame(number, time_ns, _WAYS.get(flags & 3), block.packet_data, eep, bare))
    capture.dropped += options.get("epb_dropcount", 0)


def _take_statistics(capture: Capture, block: Any) -> None:
    interface = block.section.interfaces.get(block.interface_id)
    if interface is None or interface.link_type not in _USER_LINK_TYPES:
        return
    dropped = block.options.get("isb_ifdrop", 0) + block.options.get("isb_osdrop", 0)
    capture.dropped = max(capture.dropped, dropped)
    # Other equipment may stamp its statistics by another clock, or after it has stopped listening.
    if _is_our_export(interface):
        capture.end_ns = _time_ns(block, interface)


def _is_our_export(interface: Any) -> bool:
    """Wireshark keeps the description when it saves a capture."""
    return str(interface.options.get("if_description")).endswith(BARE_PACKETS)


def _time_ns(block: Any, interface: Any) -> int:
    """In integers: the library's own timestamp is a float, which is too coarse for nanoseconds."""
    resolution = (interface.options.get("if_tsresol") or _MICROSECONDS)[0]
    ticks_each_second = (2 if resolution & 0x80 else 10) ** (resolution & 0x7F)
    ticks = block.timestamp_high << 32 | block.timestamp_low
    return int(ticks * SECOND // ticks_each_second + interface.options.get("if_tsoffset", 0) * SECOND)


def _date(time_ns: int) -> str:
    if time_ns not in _DATES_NS:
        return ""
    seconds, fraction = divmod(time_ns, SECOND)
    return f"{EPOCH + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.{fraction:09d}Z"
