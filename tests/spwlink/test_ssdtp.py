"""Both SSDTP drivers against a peer that the test plays byte by byte."""

import os
import socket
from dataclasses import dataclass
from io import RawIOBase

import pytest

from spwlink import MAX_PACKET_BYTES, ControlCode, Link, LinkLostError, OpenError, Packet, open_link
from spwlink.settings import BridgeSettings
from spwlink.ssdtp import tcp, uart
from spwlink.ssdtp.frames import encode, encode_divider
from spwlink.ssdtp.link import SsdtpLink
from tests.spwlink.far_ends import MS, take


@dataclass
class Wire:
    link: Link
    peer: RawIOBase


def over_tcp(query):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        link = open_link(f"ssdtp://127.0.0.1:{listener.getsockname()[1]}?{query}")
        with listener.accept()[0] as peer:
            return Wire(link, peer.makefile("rwb", buffering=0))


def over_pty(query):
    master, terminal = os.openpty()
    link = open_link(f"ssdtp+serial://{os.ttyname(terminal)}?{query}")
    os.close(terminal)
    return Wire(link, os.fdopen(master, "r+b", buffering=0))


@pytest.fixture
def connect():
    wires = []

    def open_wire(over, query=""):
        wires.append(over(query))
        return wires[-1].link, wires[-1].peer

    yield open_wire
    for wire in wires:
        wire.link.close()
        wire.peer.close()


on_pty = pytest.mark.unix("pseudo-terminals")
both = pytest.mark.parametrize("over", [over_tcp, pytest.param(over_pty, marks=on_pty)])


@both
def test_split_and_merged_writes(connect, over):
    link, peer = connect(over)
    items = [Packet(b"one"), ControlCode(1), Packet(b"\r\n\x11\x13\x03", eep=True)]
    first, *others = map(encode, items)
    for byte in first[:-1]:
        peer.write(bytes([byte]))
        assert link.receive(link.now_ns() + MS // 10) is None
    peer.write(first[-1:] + b"".join(others))
    assert take(link, 3) == items


@both
def test_the_divider_goes_out_at_opening_and_interrupts_when_allowed(connect, over):
    link, peer = connect(over, "divider=19&interrupts=true")
    assert peer.read(100) == encode_divider(19)
    link.send(ControlCode(0x85))
    assert peer.read(100) == encode(ControlCode(0x85))


@both
def test_lost_framing_loses_the_link_for_good_but_not_what_came_before(connect, over):
    link, peer = connect(over)
    peer.write(encode(Packet(b"good")) + b"login: please")
    assert take(link) == [Packet(b"good")]
    with pytest.raises(LinkLostError, match="lost the framing"):
        take(link)
    with pytest.raises(LinkLostError, match="lost the framing"):
        link.send(Packet(b"x"))


@on_pty
def test_a_serial_frame_that_breaks_off_is_lost_framing(connect, monkeypatch):
    monkeypatch.setattr(uart._SerialStream, "longest_gap_ns", 10 * MS)
    link, peer = connect(over_pty)
    peer.write(encode(Packet(b"one byte short"))[:-1])
    with pytest.raises(LinkLostError, match="the rest of a frame did not arrive"):
        take(link)


@both
def test_a_peer_that_goes_is_a_lost_link(connect, over):
    link, peer = connect(over)
    peer.close()
    with pytest.raises(LinkLostError):
        take(link)


@both
def test_a_peer_that_takes_nothing_is_a_lost_link(connect, over, monkeypatch):
    for driver in tcp, uart:
        monkeypatch.setattr(driver, "SEND_TIMEOUT_S", 0.05)
    link, _ = connect(over)
    with pytest.raises(LinkLostError, match="could not be sent"):
        for _ in range(100):
            link.send(Packet(bytes(MAX_PACKET_BYTES)))


@on_pty
def test_a_serial_port_is_polled_where_it_cannot_be_selected(connect, monkeypatch):
    monkeypatch.setattr(uart, "_CAN_SELECT", False)
    link, peer = connect(over_pty)
    assert link.receive(link.now_ns() + 2 * MS) is None
    peer.write(encode(Packet(b"x")))
    assert take(link) == [Packet(b"x")]


class Endless:
    name, byte_ns, longest_gap_ns = "endless", 0, 0

    def __init__(self, frame):
        self.data = bytes.fromhex(frame) * 100

    def read(self, timeout_s):
        return self.data


@pytest.mark.parametrize(
    "frame", ["020000000000000000000000", "02000000000000000000000155", "3800000000000000000000021300"]
)
def test_endless_frames_with_no_item_do_not_hold_receive(frame):
    link = SsdtpLink(Endless(frame), BridgeSettings(False, 10, None))
    assert link.receive(link.now_ns() + MS) is None


@on_pty
def test_timing_figures(connect):
    links = [
        connect(over_tcp),
        connect(over_tcp, "rate=100"),
        connect(over_pty),
        connect(over_pty, "baud=9600"),
    ]
    assert [(link.byte_ns, link.latency_ns) for link, _ in links] == [
        (1000, 0),
        (100, 0),
        (43_403, 12 * 43_403),
        (1_041_667, 12 * 1_041_667),
    ]


@pytest.mark.parametrize(
    ("query", "byte_ns"), [("divider=63", 5120), ("divider=4&rate=100", 400), ("divider=0&rate=50", 200)]
)
def test_deadlines_allow_for_the_divider(connect, query, byte_ns):
    assert connect(over_tcp, query)[0].byte_ns == byte_ns


def test_nothing_to_open(tmp_path):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with pytest.raises(OpenError, match=r"cannot connect to the bridge at 127\.0\.0\.1"):
            open_link(f"ssdtp://127.0.0.1:{unlistening.getsockname()[1]}")
    (tmp_path / "plain").touch()
    for name in "absent", "plain":
        with pytest.raises(OpenError, match="cannot open the serial port"):
            open_link(f"ssdtp+serial://{tmp_path / name}")


@on_pty
def test_a_serial_port_has_one_user(connect):
    link, _ = connect(over_pty)
    with pytest.raises(OpenError, match="another program has it open"):
        open_link(f"ssdtp+serial://{link._stream._port.port}")
