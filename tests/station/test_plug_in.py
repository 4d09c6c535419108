"""A plug-in's link on virtual time, with the device's console on a port of its own."""

import spwlink
from spwlink import Text
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.station import station
from tests.bench.rigs import Tapped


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


def test_it_is_simulated_is_opened_once_and_has_its_console_read(run, monkeypatch):
    device, opened = WiredToAPort(), []
    device.link = LoopbackLink(device, LoopbackOptions())
    monkeypatch.setattr(spwlink, "capabilities_of", lambda url: None)
    monkeypatch.setattr(spwlink, "open_link", lambda url, context: opened.append(url) or device.link)
    monkeypatch.setattr(station, "ConsolePort", lambda *_: device)
    done = run(
        "receive/deliver/urgent", "send/stop/urgent", "--link", "hdl://", bench='device.console = "port"'
    )
    assert (done.code, done.report["simulated"], opened) == (0, True, ["hdl://"])
    assert (done.rules["deliver"], done.rules["stop"]) == ("pass", "pass")
