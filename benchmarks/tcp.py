"""Guaranteed 2 KiB messages between a real `stptester run` and a bare socket, timed at the socket.

The labelling counts, since the tester puts off no more than the first few hundred messages.
"""

import socket
import time
from collections.abc import Iterator

from benchmarks.peer import TELEMETRY, ack_frame, answer_probe, telemetry, tester_peer
from benchmarks.row import Row, medians
from spwlink.ssdtp.frames import HEADER_BYTES

MESSAGES = 12_000
PAYLOAD_BYTES = 2048
#: How many of the device's messages may await their acks.
WINDOW = 16
# 200 Mbit/s, at ten bits for each byte of the packet.
LINK_PACKETS_PER_S = 9600

# In a frame, under the default layout.
_PACKET_ID = slice(HEADER_BYTES + 5, HEADER_BYTES + 7)
# A burst is three buffers.
_BENCH = f"""\
device = {{ background_applications = [{TELEMETRY}], buffer_packets = {MESSAGES // 3} }}
layout.message.payload = [{PAYLOAD_BYTES}, {PAYLOAD_BYTES}]
"""
_CHECK = 'check = [{ formula = "AG !unexpected" }]'


def _from_device() -> float:
    exchanges = [telemetry(number, PAYLOAD_BYTES) for number in range(MESSAGES)]
    with tester_peer(_BENCH, f'steps = [{{ wait = "10min" }}]\n{_CHECK}') as tester:
        answer_probe(tester)
        began = time.perf_counter()
        tester.sendall(b"".join(frame for frame, _ in exchanges[:WINDOW]))
        for number, (_, ack) in enumerate(exchanges, WINDOW):
            if tester.recv(len(ack), socket.MSG_WAITALL) != ack:
                raise AssertionError("a message got no right ack")
            if number < MESSAGES:
                tester.sendall(exchanges[number][0])
        return time.perf_counter() - began


def _to_device() -> float:
    """The acks are made beforehand, so that the peer costs little."""
    acks = [ack_frame(packet_id) for packet_id in range(1 << 16)]
    size = len(telemetry(0, PAYLOAD_BYTES)[0])
    with tester_peer(_BENCH, f'steps = [{{ burst = "general" }}]\n{_CHECK}') as tester:
        answer_probe(tester)
        began = time.perf_counter()
        for _ in range(MESSAGES):
            message = tester.recv(size, socket.MSG_WAITALL)
            if len(message) != size or int.from_bytes(message[:HEADER_BYTES]) != size - HEADER_BYTES:
                raise AssertionError("a message had another size")
            tester.sendall(acks[int.from_bytes(message[_PACKET_ID])])
        return time.perf_counter() - began


def _row(direction: str, seconds: float) -> Row:
    rate = MESSAGES / seconds
    return Row(
        work=f"guaranteed 2 KiB messages {direction}, recorded and labelled, over loopback TCP",
        ours=f"{rate:,.0f} a second",
        peer=f"a full 200 Mbit/s link: {LINK_PACKETS_PER_S:,}",
        result=f"{rate / LINK_PACKETS_PER_S:.2f} times the link",
        target="keeps up",
        met=rate >= LINK_PACKETS_PER_S,
    )


def rows() -> Iterator[Row]:
    receiving, sending = medians(_from_device, _to_device)
    yield _row("from the device", receiving)
    yield _row("to the device", sending)
