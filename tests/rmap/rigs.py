"""A simulated target behind a link that counts as real, so that the guard against harm is in force."""

from pathlib import Path

import spwlink
from spwlink import Packet
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.bench.bench_file import load_bench
from stptester.rmap.simulator.build import firmware_named
from stptester.rmap.simulator.device import SimulatedTarget

START, SIZE = 0x4000_1000, 512
URL = "ssdtp+serial://rig"


def bench_text(rmap="", device="", link="", size=SIZE):
    scratch = f"scratch = {{ start = {START}, bytes = {size} }}"
    return (
        f'protocol = "rmap"\n[link]\nurl = "{URL}"\n{link}\n[device]\n{device}\n[rmap]\n{scratch}\n{rmap}\n'
    )


class Witness(SimulatedTarget):
    """The target that this bench file describes. It keeps all that it is sent."""

    def __init__(self, text, device="ordinary", defect=None):
        Path("truth.toml").write_text(text)
        bench = load_bench(Path("truth.toml"))
        super().__init__(firmware_named(device, defect)(bench), bench)
        self.size, self.packets, self.on_packet = bench.rmap.scratch.bytes, [], lambda: None
        self.at_first = self.scratch()

    def scratch(self):
        return self.firmware.memory.read(START, self.size)

    def receive(self, item, now_ns):
        if isinstance(item, Packet):
            self.packets.append(item.data)
            self.on_packet()
        super().receive(item, now_ns)


class RealLookingLink(LoopbackLink):
    simulated = False


def plug_in(monkeypatch, far_end):
    monkeypatch.setattr(spwlink, "open_link", lambda *_: RealLookingLink(far_end, LoopbackOptions()))
    return far_end
