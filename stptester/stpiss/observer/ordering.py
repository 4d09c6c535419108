"""The order in which packets leave a transmitter that was held."""

from typing import NamedTuple

from stptester.stpiss.observer.history import PacketHistory
from stptester.stpiss.observer.windows import Windows


class Queued(NamedTuple):
    """A packet that was certainly queued at the release."""

    history: PacketHistory
    #: Its place in the device's order of priorities.
    priority: int
    #: For a resend, when the packet was last sent.
    last_sent_ns: int | None = None


class Ordering:
    """Judges in hindsight, from packets that did come, so that a late `full` or expiry cannot mislead it."""

    def __init__(self, windows: Windows) -> None:
        self._windows = windows
        self._queued: dict[PacketHistory, Queued] = {}
        self._sent: list[Queued] = []
        #: The greatest priority and number among them. What comes after that has not been overtaken.
        self._furthest = (0, 0)

    def released(self, queue: list[Queued]) -> None:
        self._queued = {queued.history: queued for queued in queue}
        self._sent, self._furthest = [], (0, 0)

    def sent(self, history: PacketHistory) -> list[str]:
        """The atoms for a packet, or for the ack of one, that has just arrived from the device."""
        queued = self._queued.pop(history, None)
        if queued is None:
            return []
        place = queued.priority, history.number
        overtaken = place < self._furthest and any(self._precedes(queued, each) for each in self._sent)
        self._furthest = max(self._furthest, place)
        self._sent.append(queued)
        # The first packet alone shows no order.
        return ["queued"] * (len(self._sent) > 1) + ["overtaken"] * overtaken

    def _precedes(self, one: Queued, other: Queued) -> bool:
        if one.priority != other.priority:
            return one.priority < other.priority
        if one.last_sent_ns is not None and other.last_sent_ns is not None:
            # Resend timers that run out nearly together may do so in either order.
            doubt_ns = 2 * self._windows.resend_tolerance_ns
            if other.last_sent_ns - one.last_sent_ns <= doubt_ns:
                return False
        return one.history.number < other.history.number
