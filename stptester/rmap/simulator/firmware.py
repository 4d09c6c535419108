"""What a simulated target runs: the reference target, plus the habits of a real unit."""

from typing import Any, ClassVar

from spwlink import Packet
from stptester.rmap.node.target import Target
from stptester.rmap.settings import Bench


class Firmware(Target):
    """Follows the reference target, and has no odd habit."""

    #: The keys under `[rmap]` and `[device]` that describe it, where the bench file describes no target.
    rmap: ClassVar[dict[str, Any]] = {}
    device: ClassVar[dict[str, Any]] = {}

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.reply_within_ns = int(bench.timing.reply_within)

    def reaction_ns(self) -> int:
        """How long it takes over a packet."""
        return self.reply_within_ns // 100

    def link_restarted(self) -> None:
        """The reference target carries on as if nothing had happened."""

    def in_order(self, replies: list[Packet]) -> list[Packet]:
        """Replies that are ready at the same time."""
        return replies
