"""A simulated target behind a link that counts as real, so that the guard against harm is in force."""

from pathlib import Path

import spwlink
from spwlink import Packet
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.bench.bench_file import load_bench
from stptester.rmap.simulator.build import firmware_named
from stptester.rmap.simulator.device import SimulatedTarget
from stptester.rmap.wire.codec import read_header
from stptester.text import MILLISECOND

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


class Moody(Witness):
    """`mood` takes each command, and gives how many ms it takes, or "lose", "lose-reply" or "refuse"."""

    def __init__(self, text, mood=lambda _: 0):
        super().__init__(text)
        self.mood, self.replies = mood, []

    def receive(self, item, now_ns):
        if not isinstance(item, Packet):
            return
        self.packets.append(item.data)
        self.on_packet()
        command = read_header(item.data)
        mood = self.mood(command) if command else 0
        if mood == "lose":
            return
        if mood == "refuse":
            replies = self.firmware.answer(command, 10, b"")
        else:
            replies = self.firmware.receive(item.data, item.eep)
        busy_until_ns = max([now_ns, *(due_ns for due_ns, _ in self.replies)])
        due_ns = busy_until_ns + 1000 + (mood * MILLISECOND if isinstance(mood, int) else 0)
        self.replies += [(due_ns, each) for each in replies if mood != "lose-reply"]

    def poll(self, now_ns):
        ready = [reply for due_ns, reply in self.replies if due_ns <= now_ns]
        del self.replies[: len(ready)]
        return ready

    def next_deadline_ns(self):
        return self.replies[0][0] if self.replies else None


class RealLookingLink(LoopbackLink):
    simulated = False


def plug_in(monkeypatch, far_end):
    monkeypatch.setattr(spwlink, "open_link", lambda *_: RealLookingLink(far_end, LoopbackOptions()))
    return far_end
