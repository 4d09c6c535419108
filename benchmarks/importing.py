"""`stptester import` as a whole process. IMPORT_MEGABYTES=2000 measures the size that the target names."""

import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.replay import Cost, cost_of
from benchmarks.row import Row, medians
from stptester.rmap.wire.codec import encode_command, encode_reply
from stptester.rmap.wire.packet import Command, Reply
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet

MEGABYTES = int(os.environ.get("IMPORT_MEGABYTES", "200"))
EXCHANGES = 20_000
# A read takes twice as long to import.
READS = 10_000
TARGET_MEGABYTES = 300
TARGET_RECURRING_RATIO = 1.3
TARGET_GROWTH = 2.5

_CODEC = codec_for(Layout())
_LARGEST_PAYLOAD = 2048


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


def _message_and_ack(packet_id: int, payload: bytes) -> tuple[bytes, bytes]:
    message = Packet(Kind.GENERAL, 0x40, 0x20, 1, packet_id, True, payload)
    return _CODEC.encode(message), _CODEC.encode(Packet(Kind.ACK, 0x20, 0x40, 1, packet_id))


def _read_and_reply(transaction: int, data: bytes) -> tuple[bytes, bytes]:
    read = Command(0xFE, 0x4C, 0, b"", 0x67, transaction, 0x1000, len(data))
    return encode_command(read), encode_reply(Reply(0x67, 0x0C, 0, 0xFE, transaction, 0, len(data), data))


_EXCHANGE_OF: dict[str, Callable[[int, bytes], tuple[bytes, bytes]]] = {
    "stp-iss": _message_and_ack,
    "rmap": _read_and_reply,
}


def write_capture(path: Path, exchanges: int, ids: int, payload_bytes: int, protocol: str) -> None:
    """A pcapng with a packet and its answer each millisecond. The payload is always the same."""
    with path.open("wb") as file:
        file.write(_block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)))
        file.write(_block(1, struct.pack("<HHI", 147, 0, 0)))
        for number in range(exchanges):
            packet, answer = _EXCHANGE_OF[protocol](number % ids, bytes(payload_bytes))
            for delay_us, data in ((0, packet), (100, answer)):
                time = divmod(1000 * number + delay_us, 1 << 32)
                file.write(_block(6, struct.pack("<5I", 0, *time, len(data), len(data)) + data))


def _import(exchanges: int, ids: int, payload_bytes: int = 8, protocol: str = "stp-iss") -> Cost:
    with TemporaryDirectory() as folder:
        capture = Path(folder, "capture.pcapng")
        write_capture(capture, exchanges, ids, payload_bytes, protocol)
        options = "--protocol", protocol, "--out", "trace.jsonl"
        return cost_of(capture, "-m", "stptester", "import", capture.name, *options)


def rows() -> Iterator[Row]:
    few, many, longer = medians(
        lambda: _import(EXCHANGES, 4), lambda: _import(EXCHANGES, 256), lambda: _import(2 * EXCHANGES, 4)
    )
    yield Row(
        work=f"import of {EXCHANGES:,} exchanges on 4 ids, whole process",
        ours=f"{few.seconds:.2f} s",
        peer=f"on 256 ids: {many.seconds:.2f} s",
        result=f"{few.seconds / many.seconds:.1f} times the time",
        target=f"at most {TARGET_RECURRING_RATIO} times the time",
        met=few.seconds / many.seconds <= TARGET_RECURRING_RATIO,
    )
    yield Row(
        work=f"import of {2 * EXCHANGES:,} exchanges on 4 ids",
        ours=f"{longer.seconds:.2f} s",
        peer=f"{EXCHANGES:,}: {few.seconds:.2f} s",
        result=f"{longer.seconds / few.seconds:.1f} times the time",
        target=f"at most {TARGET_GROWTH} times the time",
        met=longer.seconds / few.seconds <= TARGET_GROWTH,
    )
    one_id, all_ids, longer = medians(
        lambda: _import(READS, 1, protocol="rmap"),
        lambda: _import(READS, 1 << 16, protocol="rmap"),
        lambda: _import(2 * READS, 1, protocol="rmap"),
    )
    ratio, growth = one_id.seconds / all_ids.seconds, longer.seconds / one_id.seconds
    yield Row(
        work=f"import of {READS:,} RMAP reads on one id, and of twice as many",
        ours=f"{one_id.seconds:.2f} s, {one_id.megabytes:.0f} MB;"
        f" {longer.seconds:.2f} s, {longer.megabytes:.0f} MB",
        peer=f"each on its own id: {all_ids.seconds:.2f} s",
        result=f"{ratio:.1f} times the time; {growth:.1f} times for twice as many",
        target=f"at most {TARGET_RECURRING_RATIO} and {TARGET_GROWTH} times the time",
        met=ratio <= TARGET_RECURRING_RATIO and growth <= TARGET_GROWTH,
    )
    # Once, since its target is the memory, which does not vary.
    large = _import(MEGABYTES * 10**6 // _LARGEST_PAYLOAD, 1 << 16, _LARGEST_PAYLOAD)
    yield Row(
        work=f"import of {MEGABYTES:,} MB of payload in messages of {_LARGEST_PAYLOAD} bytes",
        ours=f"{large.seconds:.0f} s, {large.megabytes:.0f} MB",
        peer=f"{EXCHANGES:,} small exchanges: {few.megabytes:.0f} MB",
        result=f"{MEGABYTES / large.seconds:.0f} MB/s",
        target=f"under {TARGET_MEGABYTES} MB",
        met=large.megabytes < TARGET_MEGABYTES,
    )
