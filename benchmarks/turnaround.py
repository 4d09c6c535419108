"""How soon `stptester run` acknowledges over loopback TCP, beside a bare Python socket echo.

This process is the device, on a bare socket. While the tester is in a scenario's `wait` step, it sends
guaranteed telemetry, one message at a time, and times each ack. The echo gets the same frames, in turns.
"""

import socket
import time
from collections.abc import Iterator
from statistics import median, quantiles

from benchmarks.peer import TELEMETRY, Exchange, answer_probe, listening, python_peer, telemetry, tester_peer
from benchmarks.row import Row

MESSAGES = 5000
MESSAGES_IN_A_TURN = 250
PAYLOAD_BYTES = 64
TARGET_RATIO = 3
_LABELLING_S = 0.1

_BENCH = f"[device]\nbackground_applications = [{TELEMETRY}]"
_SCENARIO = 'steps = [{ wait = "10min" }]\ncheck = [{ formula = "AG !unexpected" }]'
_ECHO = """\
import socket, sys
peer = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
while data := peer.recv(65536):
    peer.sendall(data)
"""


def _round_trips_us(peer: socket.socket, exchanges: list[Exchange]) -> Iterator[float]:
    for frame, expected in exchanges:
        began = time.perf_counter_ns()
        peer.sendall(frame)
        answer = peer.recv(len(expected), socket.MSG_WAITALL)
        yield (time.perf_counter_ns() - began) / 1000
        if answer != expected:
            raise AssertionError(f"the answer was {answer.hex()}, not {expected.hex()}")


def _measure() -> tuple[list[float], list[float]]:
    exchanges, ours, echoed = [telemetry(number, PAYLOAD_BYTES) for number in range(MESSAGES)], [], []
    with (
        listening() as listener,
        python_peer(listener, "-c", _ECHO, str(listener.getsockname()[1])) as echo,
        tester_peer(_BENCH, _SCENARIO) as tester,
    ):
        answer_probe(tester)
        for first in range(0, MESSAGES, MESSAGES_IN_A_TURN):
            turn = exchanges[first : first + MESSAGES_IN_A_TURN]
            ours += _round_trips_us(tester, turn)
            # The tester labels that turn now, which must not slow the echo down.
            time.sleep(_LABELLING_S)
            echoed += _round_trips_us(echo, [(frame, frame) for frame, _ in turn])
    return ours, echoed


def _figures(microseconds: list[float]) -> str:
    return (
        f"median {median(microseconds):.0f} us, 99th percentile {quantiles(microseconds, n=100)[-1]:.0f} us"
    )


def rows() -> Iterator[Row]:
    ours, echoed = _measure()
    ratio = median(ours) / median(echoed)
    yield Row(
        work=f"ack turnaround over loopback TCP, {PAYLOAD_BYTES} B, back to back",
        ours=_figures(ours),
        peer=f"bare socket echo: {_figures(echoed)}",
        result=f"{ratio:.1f} times the median",
        target=f"median at most {TARGET_RATIO} times",
        met=ratio <= TARGET_RATIO,
    )
