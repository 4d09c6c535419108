"""A `stptester simulate` whose host stands still is the bench's fault."""

import socket
import sys
import time
from contextlib import contextmanager

import pytest

from spwlink import open_link
from spwlink.server import Server
from spwlink.stalls import StallClient
from stptester.bench.bench_file import load_bench
from stptester.bench.simulation import build_device
from stptester.stpiss.simulator.served import StallReporter
from tests.bench.rigs import Tapped, served
from tests.spwlink.far_ends import running

ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has abstract socket names")
RMAP = """protocol = "rmap"
timing.reply_within = "100ms"
rmap.scratch = { start = 0xA0000000, bytes = 256 }
"""


class Freezes:
    def __init__(self, device, at_item):
        self.poll, self.next_deadline_ns = device.poll, device.next_deadline_ns
        self._device, self._left = device, at_item

    def receive(self, item, now_ns):
        self._left -= 1
        if self._left == 0:
            time.sleep(1.5)
        self._device.receive(item, now_ns)


@contextmanager
def with_no_console(far_end, pty=False):
    server = Server.on_pty(far_end, False) if pty else Server.on_tcp(far_end, port=0, console_port=None)
    with running(server):
        yield server.link_url


def passed_on_a_later_try(done):
    (scenario,) = done.report["scenarios"]
    return scenario["verdict"] == "pass" and bool(scenario["earlier_tries"])


@pytest.mark.parametrize("elsewhere", [False, True], ids=["on this computer", "on another"])
def test_a_freeze_fails_nothing(run, monkeypatch, elsewhere):
    if elsewhere:
        monkeypatch.setattr(StallClient, "of_server_at", lambda _: None)
    with served(StallReporter(Freezes(Tapped(), 4))) as server:
        bench = f'device.console = "{server.console_url}"'
        assert passed_on_a_later_try(run("receive/ack/urgent", "--link", server.link_url, bench=bench))


@ON_LINUX
@pytest.mark.parametrize("pty", [False, True], ids=["tcp", "pty"])
def test_a_freeze_fails_nothing_with_no_console(run, pty):
    with with_no_console(Freezes(Tapped(view="link"), 2), pty) as url:
        assert passed_on_a_later_try(run("receive/ack/urgent", "--link", url))


@ON_LINUX
def test_a_freeze_does_not_fail_an_rmap_target(run):
    target = build_device(load_bench(None, None, "rmap"), "ordinary", None, "link")
    with with_no_console(Freezes(target, 5)) as url:
        assert passed_on_a_later_try(run("rmap/read/addresses", "--link", url, bench=RMAP))


@ON_LINUX
def test_a_defect_still_fails_with_no_console(run):
    with with_no_console(Tapped(defect="no-ack-command", view="link")) as url:
        done = run("receive/ack/command", "--link", url, bench='device.allow = ["commands"]')
    assert done.rules["ack"] == "fail"


def test_a_real_bridge_is_asked_nothing():
    with socket.create_server(("127.0.0.1", 0)) as bridge:
        with open_link(f"ssdtp://127.0.0.1:{bridge.getsockname()[1]}") as link:
            assert (link.reports_stalls, link.far_end_stalls(0)) == (False, [])
        with bridge.accept()[0] as connection:
            assert connection.recv(1) == b""
