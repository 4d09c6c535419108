"""A simulated bench whose host freezes once, on virtual time."""

import spwlink
from stptester.station.station import Stall, Station


class FreezingStation(Station):
    """Only the tester stands still or, with `whole_host`, the device does too."""

    def __init__(self, bench, at_ns, for_ns, whole_host):
        super().__init__(bench, spwlink.open_link(bench.link.url, bench))
        self._at_ns, self._for_ns, self._whole_host = at_ns, for_ns, whole_host

    def receive(self, deadline_ns):
        if self._at_ns is None or deadline_ns < self._at_ns:
            return super().receive(deadline_ns)
        if self.now_ns() < self._at_ns and (arrival := super().receive(self._at_ns)):
            return arrival
        thaw_ns, self._at_ns = self.now_ns() + self._for_ns, None
        if self._whole_host:
            self._freeze_device(thaw_ns)
        while self._take(thaw_ns):
            pass
        return Stall(self._for_ns)

    def _freeze_device(self, thaw_ns):
        device = self.link._far_end
        poll, next_deadline_ns = device.poll, device.next_deadline_ns
        device.poll = lambda now_ns: poll(now_ns) if now_ns >= thaw_ns else []
        device.next_deadline_ns = lambda: None if (due := next_deadline_ns()) is None else max(due, thaw_ns)
