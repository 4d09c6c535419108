"""A user's project for pytest to run in, and benches for it."""

import json
import socket
from contextlib import contextmanager
from threading import Thread

# pytester forgets the modules that a run imports, and numpy cannot be imported twice.
import stptester.pytest_plugin.hooks
import stptester.report.html
import stptester.rmap.suite  # noqa: F401
from spwlink import Text
from spwlink.server import Server
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.build import build_firmware
from stptester.stpiss.simulator.device import SimulatedDevice

ACKED = "AG(tester & snd & qos_g & !err_snd -> AF[<=ack_within] (tester & rcv & ack))"

SCENARIO = """
for_each = { kind = ["urgent", "general"] }
steps = [{ send = "{kind}" }]

[[check]]
like = "acked"
"""


def run(pytester, *args):
    return pytester.runpytest("-ra", "-p", "no:hypothesispytest", *args)


def write_test(pytester, *lines, mark=""):
    body = "".join(f"    {line}\n" for line in lines)
    pytester.makepyfile(
        test_it=f"import signal, pytest\nACKED = {ACKED!r}\n{mark}\ndef test_it(stp):\n{body}"
    )


def report_of(pytester):
    (path,) = pytester.path.rglob("report.json")
    return json.loads(path.read_text())


def verdicts_in(report):
    return {scenario["id"]: scenario["verdict"] for scenario in report["scenarios"]}


@contextmanager
def unplugged_link():
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        yield f"ssdtp://127.0.0.1:{never_listening.getsockname()[1]}"


class WatchedDevice(SimulatedDevice):
    def __init__(self):
        super().__init__(build_firmware(Bench(), "ordinary", None), Bench(), "console")
        self.typed = b""
        self.deaf = False

    def receive(self, item, now_ns):
        if isinstance(item, Text):
            self.typed += item.data
        elif self.deaf:
            return
        super().receive(item, now_ns)


@contextmanager
def served_device(pytester):
    """A device on real time, which bench.toml leads to."""
    device = WatchedDevice()
    with Server.on_tcp(device, port=0, console_port=0) as server:
        thread = Thread(target=server.serve_forever)
        thread.start()
        bench = f'[link]\nurl = "{server.link_url}"\n[device]\nconsole = "{server.console_url}"\n'
        pytester.makefile(".toml", bench=bench)
        try:
            yield device
        finally:
            server.stop()
            thread.join()
