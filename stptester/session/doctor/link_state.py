"""Whether a SpaceWire link has started."""

from spwlink import Link, LinkState
from stptester.text import SECOND

PATIENCE_NS = 2 * SECOND


def runs(link: Link) -> bool:
    """A link reports only changes, so one that says nothing is running."""
    deadline_ns, running = link.now_ns() + PATIENCE_NS, True
    while link.now_ns() < deadline_ns and (item := link.receive(link.now_ns() if running else deadline_ns)):
        if isinstance(item, LinkState):
            running = item.running
    return running
