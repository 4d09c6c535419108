"""The codec, beside the default message layout written in plain interpreted Construct."""

from collections.abc import Callable, Iterator
from timeit import timeit

from construct import BitsInteger, BitStruct, Bytes, Checksum, Construct, Int16ub, RawCopy, Struct, this

from benchmarks.row import Row, medians
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet
from stptester.stpiss.wire.shape import Shape

CALLS = 1000
RUNS = 15
TARGET_RATIO = 3


def _interpreted(shape: Shape) -> Construct:
    """It gets our CRC function, so that only the parsing differs."""
    header = BitStruct(*(field.name / BitsInteger(field.width) for field in shape.fields))
    body = Struct("header" / header, "payload" / Bytes(this.header.length))
    return Struct("body" / RawCopy(body), "crc" / Checksum(Int16ub, shape.crc, this.body.data))


def _microseconds(work: Callable[[], object]) -> Callable[[], float]:
    return lambda: timeit(work, number=CALLS) / CALLS * 1e6


def _row(label: str, payload_size: int) -> Row:
    codec = codec_for(Layout())
    peer = _interpreted(codec.shape(Kind.GENERAL))
    packet = Packet(Kind.GENERAL, 0x40, 0x20, 1, 7, True, bytes(i % 251 for i in range(payload_size)))
    data = codec.encode(packet)
    if codec.decode(data).packet != packet or peer.parse(data).body.value.payload != packet.payload:
        raise AssertionError("the two parsers disagree")
    ours, theirs = medians(
        _microseconds(lambda: codec.decode(data)), _microseconds(lambda: peer.parse(data)), runs=RUNS
    )
    return Row(
        work=f"parse with CRC, {label}",
        ours=f"{ours:.1f} us",
        peer=f"interpreted Construct: {theirs:.1f} us",
        result=f"{theirs / ours:.1f} times as fast",
        target=f"{TARGET_RATIO} times as fast",
        met=theirs / ours >= TARGET_RATIO,
    )


def rows() -> Iterator[Row]:
    yield _row("64 B", 64)
    yield _row("2 KiB", 2048)
