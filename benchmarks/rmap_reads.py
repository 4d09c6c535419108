"""RMAP reads by a real `stptester run` and by pyspw-rmap, each from the reference target in this process."""

import socket
import time
from collections.abc import Iterator

from benchmarks.peer import listening, next_packet, python_peer, tester_peer
from benchmarks.row import Row, medians
from spwlink.ssdtp.frames import encode
from stptester.rmap.node.target import Target
from stptester.rmap.settings import Bench, Characteristics, Region
from stptester.rmap.wire.codec import read_header

READS = 10_000
READ_BYTES = 2048
TARGET_SHARE = 0.5

_ADDRESS, _SCRATCH_BYTES = 0x1000, 4096
_BENCH = f'protocol = "rmap"\nrmap.scratch = {{ start = {_ADDRESS}, bytes = {_SCRATCH_BYTES} }}'
_SCENARIO = f"""\
protocol = "rmap"
steps = [{{ read = {_ADDRESS}, length = {READ_BYTES}, count = {READS} }}]
check = [{{ like = "register-accepted" }}]
"""
_PYSPW_RMAP = f"""\
import sys
from datetime import timedelta
from pyspw_rmap import SpwRmapTCPNode, TargetNode
node = SpwRmapTCPNode("127.0.0.1", sys.argv[1])
target, timeout = TargetNode(0xFE, [], []), timedelta(seconds=5)
node.connect()
for _ in range({READS}):
    assert len(node.read(target, {_ADDRESS}, {READ_BYTES}, timeout)) == {READ_BYTES}
"""


def _reads_per_s(initiator: socket.socket) -> float:
    """Serves every command, and times the long reads from the first to the last."""
    target, times = Target(Bench(rmap=Characteristics(scratch=Region(_ADDRESS, _SCRATCH_BYTES)))), []
    while len(times) < READS:
        command = next_packet(initiator)
        initiator.sendall(encode(target.receive(command, False)[0]))
        if read_header(command).length == READ_BYTES:
            times.append(time.perf_counter())
    return (READS - 1) / (times[-1] - times[0])


def _ours() -> float:
    with tester_peer(_BENCH, _SCENARIO) as tester:
        return _reads_per_s(tester)


def _theirs() -> float:
    with (
        listening() as listener,
        python_peer(listener, "-c", _PYSPW_RMAP, str(listener.getsockname()[1])) as client,
    ):
        return _reads_per_s(client)


def rows() -> Iterator[Row]:
    ours, theirs = medians(_ours, _theirs)
    yield Row(
        work="RMAP reads of 2 KiB, recorded, over loopback TCP",
        ours=f"{ours:,.0f} a second",
        peer=f"pyspw-rmap: {theirs:,.0f}",
        result=f"{ours / theirs:.2f} of its rate",
        target=f"at least {TARGET_SHARE} of its rate",
        met=ours / theirs >= TARGET_SHARE,
    )
