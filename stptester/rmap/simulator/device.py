"""The simulated target: the reference target with the habits of a real unit, at the far end of a link."""

from collections import deque
from typing import Any, ClassVar

from spwlink import Item, LinkState, Packet
from stptester.bench.defects import Catalogue
from stptester.rmap.node.target import Target
from stptester.rmap.settings import Bench
from stptester.rmap.wire.packet import FIRST_LOGICAL_ADDRESS

_PATH_ADDRESSES = bytes(range(FIRST_LOGICAL_ADDRESS))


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


class SimulatedTarget:
    """It stands for the routers on the way too, which take path addresses off."""

    def __init__(self, firmware: Firmware, bench: Bench) -> None:
        self.firmware = firmware
        self._link = bench.link
        self._routed_reply_bytes = (
            0 if bench.link.direct else len(bytes(bench.rmap.reply_address).lstrip(b"\0"))
        )
        self._arrived: deque[Packet] = deque()
        self._due_ns: int | None = None

    def receive(self, item: Item, now_ns: int) -> None:
        if isinstance(item, Packet):
            self._arrived.append(item)
            self._due_ns = self._due_ns or now_ns + self.firmware.reaction_ns()
        elif item == LinkState(True):
            self.firmware.link_restarted()

    def poll(self, now_ns: int) -> list[Item]:
        if self._due_ns is None or now_ns < self._due_ns:
            return []
        self._due_ns, replies = None, []
        while self._arrived:
            packet = self._arrived.popleft()
            data = packet.data.removeprefix(bytes(self._link.path)).lstrip(_PATH_ADDRESSES)
            replies += self.firmware.receive(data, packet.eep)
        return [
            Packet(bytes(self._link.strip) + each.data[self._routed_reply_bytes :], each.eep)
            for each in self.firmware.in_order(replies)
        ]

    def next_deadline_ns(self) -> int | None:
        return self._due_ns


#: The modules of `defects` fill it.
DEFECTS = Catalogue[Firmware]()
defect = DEFECTS.register
