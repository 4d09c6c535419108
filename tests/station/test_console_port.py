import socket
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import serial
from serial.rfc2217 import PortManager

from stptester.errors import InputError
from stptester.station.console_port import ConsolePort
from tests.spwlink.far_ends import wait_until


def serve_rfc2217(listener):
    """A terminal server whose device repeats what it is told."""
    with listener.accept()[0] as client:
        manager = PortManager(serial.serial_for_url("loop://"), SimpleNamespace(write=client.sendall))
        while data := client.recv(4096):
            client.sendall(b"".join(manager.filter(data)))


def test_a_terminal_server_gives_all_that_has_come_in_one_read():
    line = b"ind general " + b"ab" * 400 + b"\n"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve_rfc2217, args=(listener,), daemon=True).start()
        console = ConsolePort(f"rfc2217://127.0.0.1:{listener.getsockname()[1]}", 115200)
        console.write(line)
        wait_until(lambda: console._port.in_waiting == len(line))
        assert console.read() == line
        console.close()


@pytest.mark.parametrize(
    "url",
    [
        "socket://127.0.0.1",
        "socket://127.0.0.1:port",
        "SOCKET://127.0.0.1:70000",
        "socket://127.0.0.1:1?baud=9600",
        "socket://[::1",
        "rfc2217://127.0.0.1",
        "tcp://127.0.0.1:1",
        "loop://?what",
        "hwgrep://(",
    ],
)
def test_a_malformed_url_is_bad_input_and_shows_the_right_form(url):
    with pytest.raises(InputError, match=r"is malformed; write .* socket://HOST:PORT"):
        ConsolePort(url, 115200)


def test_a_port_that_has_a_buffer_size_gets_a_large_one(monkeypatch):
    port = Mock()
    monkeypatch.setattr(serial, "serial_for_url", Mock(return_value=port))
    ConsolePort("COM3", 115200)
    assert [call[0] for call in port.method_calls] == ["open", "set_buffer_size"]
    assert port.set_buffer_size.call_args.kwargs["rx_size"] == 1 << 20


def test_a_socket_sends_each_write_at_once():
    with socket.create_server(("127.0.0.1", 0)) as server:
        console = ConsolePort(f"socket://127.0.0.1:{server.getsockname()[1]}", 115200)
        try:
            assert console._port._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        finally:
            console.close()
