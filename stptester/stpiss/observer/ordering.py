"""The order in which packets leave a transmitter that was held."""

from typing import NamedTuple

from stptester.stpiss.node.semantics import Priority
from stptester.stpiss.observer.scene import PacketHistory, Scene


class Waiting(NamedTuple):
    """A packet that was surely in line at the release."""

    life: PacketHistory
    priority: Priority
    #: For a resend, when the packet was last sent.
    last_sent_ns: int | None = None


class Ordering:
    """Judges in hindsight, from packets that did come, so that a late `full` or expiry cannot mislead it."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._waiting: dict[PacketHistory, Waiting] = {}
        self._gone: list[Waiting] = []

    def released(self, line: list[Waiting]) -> None:
        self._waiting = {waiting.life: waiting for waiting in line}
        self._gone = []

    def left(self, life: PacketHistory) -> list[str]:
        """The atoms for the life's packet, or its ack, which has just been seen."""
        waiting = self._waiting.pop(life, None)
        if waiting is None:
            return []
        overtaken = any(self._precedes(waiting, other) for other in self._gone)
        self._gone.append(waiting)
        # The first packet alone shows no order.
        return ["queued"] * (len(self._gone) > 1) + ["overtaken"] * overtaken

    def _precedes(self, one: Waiting, other: Waiting) -> bool:
        if one.priority != other.priority:
            return one.priority < other.priority
        if one.last_sent_ns is not None and other.last_sent_ns is not None:
            # Resend timers that run out nearly together may do so in either order.
            doubt_ns = 2 * self._scene.tolerance_ns(self._scene.timers["resend"])
            if other.last_sent_ns - one.last_sent_ns <= doubt_ns:
                return False
        return one.life.number < other.life.number
