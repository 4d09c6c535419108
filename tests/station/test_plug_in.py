"""A plug-in's link on virtual time, with the device's console on a port of its own."""

import pytest

import spwlink
from spwlink import Text
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.station import station
from tests.bench.rigs import Tapped

BENCH = 'link.url = "hdl://"\ndevice.console = "port"'


class WiredToAPort(Tapped):
    """The device, and the tester's end of its console."""

    printed, link = b"", None

    def poll(self, now_ns):
        items = super().poll(now_ns)
        self.printed += b"".join(item.data for item in items if isinstance(item, Text))
        return [item for item in items if not isinstance(item, Text)]

    def write(self, data):
        self.receive(Text(data), self.link.now_ns())

    def read(self):
        data, self.printed = self.printed, b""
        return data

    def close(self):
        pass


@pytest.fixture
def wired(monkeypatch):
    device, opened = WiredToAPort(), []
    device.link = LoopbackLink(device, LoopbackOptions())
    monkeypatch.setattr(spwlink, "capabilities_of", lambda url: None)
    monkeypatch.setattr(spwlink, "open_link", lambda url, context: opened.append(url) or device.link)
    monkeypatch.setattr(station, "ConsolePort", lambda *_: device)
    return device, opened


def test_it_is_simulated_is_opened_once_and_has_its_console_read(run, wired):
    done = run("receive/deliver/urgent", "send/stop/urgent", bench=BENCH)
    assert (done.code, done.report["simulated"], wired[1]) == (0, True, ["hdl://"])
    assert (done.rules["deliver"], done.rules["stop"]) == ("pass", "pass")


def test_a_port_beside_a_simulation_is_guarded(run, wired):
    done = run("send/stop/command", bench=BENCH)
    assert (done.report["counts"], wired[0].items) == ({"skipped": 1}, [])
    assert '"commands"' in done.report["scenarios"][0]["reason"]


@pytest.mark.parametrize("link", ['link.url = "ssdtp://127.0.0.1:1"', ""])
def test_a_simulation_in_place_of_the_unit_leaves_its_console_closed(run, wired, monkeypatch, link):
    monkeypatch.setattr(station, "ConsolePort", lambda *_: pytest.fail("the console was opened"))
    done = run(
        "receive/ack/urgent", "send/stop", "--link", "hdl://", bench=f'{link}\ndevice.console = "port"'
    )
    assert (done.report["observable"], done.rules["ack"], done.rules["stop"]) == (["link"], "pass", "skipped")
    assert not any(isinstance(item, Text) for item in wired[0].items)
