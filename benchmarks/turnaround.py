"""How soon `stptester run` acknowledges over loopback TCP, beside a bare Python socket echo.

This process is the device, on a bare socket. While the tester is in a scenario's `wait` step, it sends
guaranteed telemetry, one message at a time, and times each ack. The echo gets the same frames, in turns.
"""

import os
import socket
import time
from collections.abc import Iterator
from statistics import median, quantiles
from typing import NamedTuple

from benchmarks.peer import TELEMETRY, Exchange, answer_probe, listening, python_peer, telemetry, tester_peer
from benchmarks.row import Row, medians

TURNS = 41
MESSAGES_IN_A_TURN = 250
PAYLOAD_BYTES = 64
TARGET_RATIO = 2
_LABELLING_S = 0.05

_BENCH = f"[device]\nbackground_applications = [{TELEMETRY}]"
_SCENARIO = 'steps = [{ wait = "10min" }]\ncheck = [{ formula = "AG !unexpected" }]'
_ECHO = """\
import socket, sys
peer = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
while data := peer.recv(65536):
    peer.sendall(data)
"""


class Turn(NamedTuple):
    median_us: float
    percentile_99_us: float

    def __str__(self) -> str:
        return f"median {self.median_us:.0f} us, 99th percentile {self.percentile_99_us:.0f} us"


def _round_trips_us(peer: socket.socket, exchanges: list[Exchange]) -> Iterator[float]:
    for frame, expected in exchanges:
        began = time.perf_counter_ns()
        peer.sendall(frame)
        answer = peer.recv(len(expected), socket.MSG_WAITALL)
        yield (time.perf_counter_ns() - began) / 1000
        if answer != expected:
            raise AssertionError(f"the answer was {answer.hex()}, not {expected.hex()}")


def _turn(peer: socket.socket, exchanges: list[Exchange]) -> Turn:
    microseconds = list(_round_trips_us(peer, exchanges))
    # The tester labels its turn now, which must not slow the echo down.
    time.sleep(_LABELLING_S)
    return Turn(median(microseconds), quantiles(microseconds, n=100)[-1])


def _measure() -> list[Turn]:
    exchanges = [telemetry(number, PAYLOAD_BYTES) for number in range(MESSAGES_IN_A_TURN)]
    echoes = [(frame, frame) for frame, _ in exchanges]
    with (
        listening() as listener,
        python_peer(listener, "-c", _ECHO, str(listener.getsockname()[1])) as echo,
        tester_peer(_BENCH, _SCENARIO) as tester,
    ):
        answer_probe(tester)
        return medians(lambda: _turn(tester, exchanges), lambda: _turn(echo, echoes), runs=TURNS)


def rows() -> Iterator[Row]:
    if hasattr(os, "sched_setaffinity"):
        # Waking another core can take longer than the answer, and the system may spare one side that.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    ours, echoed = _measure()
    ratio = ours.median_us / echoed.median_us
    yield Row(
        work=f"ack turnaround over loopback TCP, {PAYLOAD_BYTES} B, back to back",
        ours=str(ours),
        peer=f"bare socket echo: {echoed}",
        result=f"{ratio:.2f} times the median",
        target=f"median under {TARGET_RATIO} times",
        met=ratio < TARGET_RATIO,
    )
