"""This process as a device that costs little, on a bare socket to which a real `stptester run` connects."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import spwlink
from spwlink.ssdtp.frames import HEADER_BYTES, encode
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet

TESTER, DEVICE, TELEMETRY = 0x20, 0x40, 2

_APPLICATION = 1
_TIMEOUT_S = 30
_CODEC = codec_for(Layout())

#: A frame, and the one that must answer it.
Exchange = tuple[bytes, bytes]


@contextmanager
def listening() -> Iterator[socket.socket]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(_TIMEOUT_S)
        yield listener


@contextmanager
def python_peer(listener: socket.socket, *arguments: str | Path) -> Iterator[socket.socket]:
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            with listener.accept()[0] as peer:
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                yield peer
        finally:
            process.kill()


@contextmanager
def tester_peer(bench: str, scenario: str) -> Iterator[socket.socket]:
    """`bench` is a bench file with no `[link]`."""
    with TemporaryDirectory() as name, listening() as listener:
        folder, link = Path(name), f"ssdtp://127.0.0.1:{listener.getsockname()[1]}?rate=200"
        (folder / "bench.toml").write_text(bench, encoding="utf-8")
        (folder / "mine.toml").write_text(scenario, encoding="utf-8")
        options = "--bench", folder / "bench.toml", "--link", link, "--out", folder / "run"
        with python_peer(listener, "-m", "stptester", "run", folder / "mine.toml", *options) as tester:
            yield tester


def next_packet(peer: socket.socket) -> bytes:
    size = int.from_bytes(peer.recv(HEADER_BYTES, socket.MSG_WAITALL)[2:])
    if not size:
        raise AssertionError("the other end has gone")
    return peer.recv(size, socket.MSG_WAITALL)


def frame(packet: Packet) -> bytes:
    return encode(spwlink.Packet(_CODEC.encode(packet)))


def telemetry(number: int, size: int) -> Exchange:
    message = Packet(Kind.GENERAL, TESTER, DEVICE, TELEMETRY, number, True, number.to_bytes(size))
    return frame(message), frame(Packet(Kind.ACK, DEVICE, TESTER, TELEMETRY, number))


def ack_frame(packet_id: int) -> bytes:
    return frame(Packet(Kind.ACK, TESTER, DEVICE, _APPLICATION, packet_id))


def answer_probe(tester: socket.socket) -> None:
    tester.sendall(ack_frame(_CODEC.decode(next_packet(tester)).packet.packet_id))
