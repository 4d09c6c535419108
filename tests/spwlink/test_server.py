import socket
import struct
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest
import serial

from spwlink import ControlCode, Insight, LinkLostError, OpenError, Packet, Text, open_link
from spwlink.server import Server, loop, ports
from spwlink.ssdtp.frames import encode
from tests.spwlink.far_ends import MS, PATIENCE_S, Recorder, running, take, wait_until


def on_tcp(far_end):
    return Server.on_tcp(far_end, port=0, console_port=0)


def on_pty(far_end):
    return Server.on_pty(far_end, console=True)


def port_of(url):
    return int(url.rpartition(":")[2])


def connect(url):
    return socket.create_connection(("127.0.0.1", port_of(url)), PATIENCE_S)


def echoes(link, data=b"ping"):
    link.send(Packet(data))
    return take(link) == [Packet(data)]


both = pytest.mark.parametrize(
    "serve", [on_tcp, pytest.param(on_pty, marks=pytest.mark.unix("pseudo-terminals"))]
)


@both
def test_the_console_is_heard_at_once_and_old_output_is_dropped(serve):
    far = Recorder(echo=True, plan=[(0, Text(b"to nobody")), (0, Packet(b"to nobody"))])
    with running(serve(far)) as server:
        wait_until(lambda: not far.plan)
        with serial.serial_for_url(server.console_url, timeout=PATIENCE_S) as console:
            console.write(b"hello\r\n")
            assert console.read(7) == b"hello\r\n"
        with open_link(server.link_url) as link:
            assert echoes(link)
            far.plan.append((0, Insight(frozenset({"disc"}), b"never leaves the far end")))
            assert echoes(link)
            assert echoes(link)


@both
def test_the_far_end_outlives_its_clients(serve):
    far = Recorder(echo=True)
    with running(serve(far)) as server:
        for data in b"first", b"second":
            with open_link(server.link_url) as link:
                assert echoes(link, data)
    assert far.items == [Packet(b"first"), Packet(b"second")]


def test_a_new_client_replaces_the_old():
    with running(on_tcp(Recorder(echo=True))) as server, open_link(server.link_url) as old:
        assert echoes(old)
        with open_link(server.link_url) as new:
            assert echoes(new)
        with pytest.raises(LinkLostError, match="closed the connection"):
            take(old)


@pytest.mark.parametrize("sent", [b"", b"GET / HTTP/1.1\r\n\r\n", encode(Packet(bytes(9)))[:-3]])
@pytest.mark.parametrize("reset", [False, True])
def test_a_client_that_sends_rubbish_or_vanishes_does_no_harm(sent, reset):
    far = Recorder(echo=True)
    with running(on_tcp(far)) as server:
        with connect(server.link_url) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
            client.sendall(sent)
        with open_link(server.link_url) as link:
            assert echoes(link)
    assert far.items == [Packet(b"ping")]


@pytest.mark.unix("pseudo-terminals")
@pytest.mark.parametrize("sent", [b"this is not a frame", encode(Packet(bytes(9)))[:-3]])
def test_a_terminal_recovers_from_rubbish(sent, monkeypatch):
    monkeypatch.setattr(loop, "SERIAL_GAP_NS", 5 * MS)
    far = Recorder(echo=True)
    with (
        running(on_pty(far)) as server,
        serial.Serial(server.link_url.partition("://")[2], timeout=PATIENCE_S) as port,
    ):
        port.write(sent)
        wait_until(lambda: server._heard_ns and far.polls and far.polls[-1] > server._heard_ns + 5 * MS)
        port.write(encode(Packet(b"ping")))
        assert port.read(16) == encode(Packet(b"ping"))


def test_a_client_that_never_reads_is_dropped(monkeypatch):
    monkeypatch.setattr(ports, "MAX_BACKLOG_BYTES", 1000)
    with running(on_tcp(Recorder(echo=True))) as server:
        with open_link(server.link_url) as deaf, pytest.raises(LinkLostError, match=r"reset|Broken pipe"):
            for _ in range(2000):
                deaf.send(Packet(bytes(100_000)))
        with open_link(server.link_url) as link:
            assert echoes(link)


def test_timers_run_with_no_client_on_a_clock_that_only_advances():
    far = Recorder(plan=[(number * MS // 2, Text(b"x")) for number in range(40)])
    with running(on_tcp(far)):
        wait_until(lambda: not far.plan)
    assert far.polls == sorted(far.polls)
    assert far.polls[-1] >= 39 * MS // 2


def test_after_a_stall_all_input_comes_before_the_timers():
    class Frozen(Recorder):
        stalled, thawed, seen_by_timer = threading.Event(), threading.Event(), None

        def next_deadline_ns(self):
            self.stalled.set()
            self.thawed.wait(PATIENCE_S)
            return 0 if self.seen_by_timer is None else None

        def poll(self, now_ns):
            if self.seen_by_timer is None:
                self.seen_by_timer = list(self.items)
            return []

    far = Frozen()
    with running(on_tcp(far)) as server:
        far.stalled.wait(PATIENCE_S)
        with open_link(server.link_url) as link, connect(server.console_url) as console:
            link.send(Packet(b"ack"))
            link.send(ControlCode(1))
            console.sendall(b"hold\n")
            far.thawed.set()
            wait_until(lambda: far.seen_by_timer is not None)
    assert set(far.seen_by_timer) == {Packet(b"ack"), ControlCode(1), Text(b"hold\n")}


def test_a_busy_port_is_an_open_error_and_a_used_one_is_free_at_once():
    with running(on_tcp(Recorder(echo=True))) as server:
        port = port_of(server.link_url)
        cause = ".+" if sys.platform == "win32" else "Address already in use"  # Windows translates it.
        with pytest.raises(OpenError, match=f"cannot listen on 127.0.0.1:{port}: {cause}$"):
            Server.on_tcp(Recorder(), port=0, console_port=port)
        link = open_link(server.link_url)
        assert echoes(link)
    link.close()
    with Server.on_tcp(Recorder(), port=port, console_port=None) as again:
        assert (again.link_url, again.console_url) == (server.link_url, None)
    with pytest.raises(OpenError, match="0 to 65535"):
        Server.on_tcp(Recorder(), port=70000)


class RmapTarget(Recorder):
    """Answers a four-byte RMAP read (ECSS-E-ST-50-52C)."""

    def receive(self, item, now_ns):
        super().receive(item, now_ns)
        target, protocol, instruction, _, *rest = item.data[1:]
        initiator, *transaction = rest[4:7]
        header = bytes([initiator, protocol, instruction & 0x3F, 0, target, *transaction, 0, 0, 0, 4])
        self.outbox.append(Packet(with_crc(header) + with_crc(b"\1\2\3\4")))


def with_crc(data):
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xE0 * (crc & 1)
    return data + bytes([crc])


@pytest.mark.needs("pyspw_rmap")
def test_pyspw_rmap_reads_through_the_server():
    far = RmapTarget()
    with running(on_tcp(far)) as server:
        program = (
            "from datetime import timedelta; from pyspw_rmap import SpwRmapTCPNode, TargetNode\n"
            f"node = SpwRmapTCPNode('127.0.0.1', '{port_of(server.link_url)}'); node.connect()\n"
            f"print(node.read(TargetNode(0x32, [2], [6]), 0x1000, 4, timedelta(seconds={PATIENCE_S})))"
        )
        assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[1, 2, 3, 4]"
    assert far.items[0].data.startswith(bytes.fromhex("0232014d0000000006fe"))


@pytest.mark.needs("pyspw_rmap")
def test_pyspw_rmap_time_codes_reach_the_far_end():
    tool = Path(find_spec("pyspw_rmap").origin).parent / "bin" / "spwrmap_timecode"
    far = Recorder()
    with running(on_tcp(far)) as server:
        options = f"--ip 127.0.0.1 --port {port_of(server.link_url)} --freq 50 --start 62".split()
        with subprocess.Popen([tool, *options], stdout=subprocess.DEVNULL) as client:
            try:
                wait_until(lambda: len(far.items) >= 3)
            finally:
                client.kill()
    assert far.items[:3] == [ControlCode(62), ControlCode(63), ControlCode(0)]
