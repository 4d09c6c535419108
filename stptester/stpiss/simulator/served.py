"""The simulated device as a process of its own, whose host can keep it waiting as it can the tester."""

from spwlink import FarEnd, Item, Text
from stptester.stpiss.node.console import HostStall, format_line
from stptester.text import MILLISECOND

_HEARTBEAT_NS = 2 * MILLISECOND
_SHORTEST_STALL_NS = MILLISECOND


class StallReporter:
    """Tells the tester, on the console, when the device was woken late: that is the bench's delay."""

    def __init__(self, device: FarEnd) -> None:
        self._device = device
        self._polled_ns: int | None = None

    def receive(self, item: Item, now_ns: int) -> None:
        self._device.receive(item, now_ns)

    def poll(self, now_ns: int) -> list[Item]:
        away_ns = 0 if self._polled_ns is None else now_ns - self._polled_ns
        self._polled_ns = now_ns
        output = self._device.poll(now_ns)
        if away_ns > _HEARTBEAT_NS + _SHORTEST_STALL_NS:
            output.insert(0, Text(format_line(HostStall(away_ns // 1000)).encode() + b"\r\n"))
        return output

    def next_deadline_ns(self) -> int:
        heartbeat_ns = (self._polled_ns or 0) + _HEARTBEAT_NS
        deadline_ns = self._device.next_deadline_ns()
        return heartbeat_ns if deadline_ns is None else min(deadline_ns, heartbeat_ns)
