"""How soon `stptester run` acknowledges over loopback TCP, beside a bare Python socket echo.

This process is the device, on a bare socket. While the tester is in a scenario's `wait` step, it sends
guaranteed telemetry, one message at a time, and times each ack. The echo gets the same frames, in turns.
"""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import spwlink
from benchmarks.row import Row
from spwlink.ssdtp.frames import HEADER_BYTES, encode
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet

MESSAGES = 5000
MESSAGES_IN_A_TURN = 250
PAYLOAD_BYTES = 64
# The tester records after it has answered. With no pause, that would count against the next message.
PAUSE_S = 0.0005
TARGET_RATIO = 4
TIMEOUT_S = 30

_TESTER, _DEVICE, _TELEMETRY = 0x20, 0x40, 2
_CODEC = codec_for(Layout())
_BENCH = '[link]\nurl = "ssdtp://127.0.0.1:{port}"\n[device]\nbackground_applications = [{application}]\n'
_SCENARIO = 'steps = [{ wait = "10min" }]\ncheck = [{ rule = "recover", formula = "AG !unexpected" }]\n'
_ECHO = """\
import socket, sys
peer = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
while data := peer.recv(65536):
    peer.sendall(data)
"""

Exchange = tuple[bytes, bytes]


def _frame(packet: Packet) -> bytes:
    return encode(spwlink.Packet(_CODEC.encode(packet)))


def _telemetry(number: int) -> Exchange:
    message = Packet(Kind.GENERAL, _TESTER, _DEVICE, _TELEMETRY, number, True, number.to_bytes(PAYLOAD_BYTES))
    return _frame(message), _frame(Packet(Kind.ACK, _DEVICE, _TESTER, _TELEMETRY, number))


@contextmanager
def _connection_from(listener: socket.socket, *arguments: str | Path) -> Iterator[socket.socket]:
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            with listener.accept()[0] as peer:
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                yield peer
        finally:
            process.kill()


def _answer_probe(tester: socket.socket) -> None:
    size = int.from_bytes(tester.recv(HEADER_BYTES, socket.MSG_WAITALL)[2:])
    probe = _CODEC.decode(tester.recv(size, socket.MSG_WAITALL)).packet
    tester.sendall(_frame(Packet(Kind.ACK, _TESTER, _DEVICE, probe.application, probe.packet_id)))


def _round_trips_us(peer: socket.socket, exchanges: list[Exchange]) -> Iterator[float]:
    for frame, expected in exchanges:
        time.sleep(PAUSE_S)
        began = time.perf_counter_ns()
        peer.sendall(frame)
        answer = peer.recv(len(expected), socket.MSG_WAITALL)
        yield (time.perf_counter_ns() - began) / 1000
        if answer != expected:
            raise AssertionError(f"the answer was {answer.hex()}, not {expected.hex()}")


def _measure(folder: Path, listener: socket.socket) -> tuple[list[float], list[float]]:
    port = listener.getsockname()[1]
    bench, scenario = folder / "bench.toml", folder / "wait.toml"
    bench.write_text(_BENCH.format(port=port, application=_TELEMETRY), encoding="utf-8")
    scenario.write_text(_SCENARIO, encoding="utf-8")
    run = ["-m", "stptester", "run", scenario, "--bench", bench, "--out", folder / "run"]
    exchanges, ours, echoed = [_telemetry(number) for number in range(MESSAGES)], [], []
    with (
        _connection_from(listener, "-c", _ECHO, str(port)) as echo,
        _connection_from(listener, *run) as tester,
    ):
        _answer_probe(tester)
        for first in range(0, MESSAGES, MESSAGES_IN_A_TURN):
            turn = exchanges[first : first + MESSAGES_IN_A_TURN]
            ours += _round_trips_us(tester, turn)
            echoed += _round_trips_us(echo, [(frame, frame) for frame, _ in turn])
    return ours, echoed


def _figures(microseconds: list[float]) -> str:
    return (
        f"median {median(microseconds):.0f} us, 99th percentile {quantiles(microseconds, n=100)[-1]:.0f} us"
    )


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT_S)
        ours, echoed = _measure(Path(folder), listener)
    ratio = median(ours) / median(echoed)
    yield Row(
        work=f"ack turnaround over loopback TCP, {PAYLOAD_BYTES} B, after a pause of {PAUSE_S * 1000:g} ms",
        ours=_figures(ours),
        peer=f"bare socket echo: {_figures(echoed)}",
        result=f"{ratio:.1f} times the median",
        target=f"median at most {TARGET_RATIO} times",
        met=ratio <= TARGET_RATIO,
    )
