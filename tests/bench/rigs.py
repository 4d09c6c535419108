"""Benches whose device is not what the bench file says."""

from contextlib import contextmanager
from pathlib import Path

import spwlink
from spwlink import Capability
from spwlink.loopback import LoopbackLink, LoopbackOptions
from spwlink.server import Server
from stptester.bench.bench_file import load_bench
from stptester.stpiss.simulator.build import build_firmware
from stptester.stpiss.simulator.device import SimulatedDevice
from tests.spwlink.far_ends import running

#: Not `sim://`, so that the guard against harm is in force. `plug_in` keeps it from being opened.
RIG = "ssdtp+serial://rig"


def write_bench(text, name="bench.toml"):
    Path(name).write_text(text)
    return name


class Tapped(SimulatedDevice):
    """The device that this bench file describes. It keeps all that it is sent."""

    def __init__(self, text="", device="ordinary", defect=None, view="console"):
        bench = load_bench(Path(write_bench(text, "truth.toml")))
        super().__init__(build_firmware(bench, device, defect), bench, view)
        self.view, self.items = view, []

    def receive(self, item, now_ns):
        self.items.append(item)
        super().receive(item, now_ns)


def plug_in(monkeypatch, far_end, **options):
    """Whatever link is opened leads to this far end, on virtual time."""
    console = {Capability.CONSOLE} if getattr(far_end, "view", "link") != "link" else ()
    link = LoopbackLink(far_end, LoopbackOptions(**options), frozenset(console))
    monkeypatch.setattr(spwlink, "open_link", lambda url, context=None: link)
    return far_end


@contextmanager
def served(far_end):
    with running(Server.on_tcp(far_end, port=0, console_port=0)) as server:
        yield server
