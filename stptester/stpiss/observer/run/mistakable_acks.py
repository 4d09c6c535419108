"""Marks the packets whose acks a device may mix up, where the bench file waives `ids` or `ack-match`."""

from collections import defaultdict
from collections.abc import Callable
from weakref import WeakSet

from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import Labeller, PacketHistory
from stptester.stpiss.observer.run.buffers import OpenRequests
from stptester.stpiss.observer.run.request import PendingRequest
from stptester.stpiss.wire.packet import Packet


class _Lookalikes:
    """Guaranteed packets whose acks look alike. A search need not look at those that were found before."""

    def __init__(self) -> None:
        self.unfound: list[PendingRequest] = []
        self._found: list[PendingRequest] = []

    def beside(self, own: PacketHistory, t: int, open_requests: OpenRequests) -> list[PendingRequest]:
        """The others that may be in a buffer: all that were not found before, or else one that was."""

        def fits(each: PendingRequest) -> bool:
            return each is not own and each in open_requests and each.maybe_buffered(t)

        new = dict.fromkeys(filter(fits, self.unfound))
        self.unfound = [each for each in self.unfound if each in open_requests and each not in new]
        self._found += new
        if newest := next(filter(fits, reversed(self._found)), None):
            return [*new] or [newest]
        self._found = [each for each in self._found if each in open_requests]
        return []


class MistakableAcks:
    def __init__(self, labeller: Labeller, open_requests: OpenRequests, key: Callable[[Packet], int]) -> None:
        """The device cannot tell the acks of packets with the same key apart."""
        self._labeller = labeller
        self._open = open_requests
        self._key = key
        self._sent: dict[int, _Lookalikes] = defaultdict(_Lookalikes)
        self._acked: dict[int, _Lookalikes] = defaultdict(_Lookalikes)
        self._marked: WeakSet[PacketHistory] = WeakSet()

    @classmethod
    def if_waived(cls, context: Context, requests: OpenRequests) -> "MistakableAcks | None":
        waived = {each.rule for each in context.bench.device.waivers}
        if "ack-match" in waived:
            return cls(context.labeller, requests, lambda _: 0)
        return cls(context.labeller, requests, context.matcher.key) if "ids" in waived else None

    def first_sent(self, t: int, packet: Packet, pending: PendingRequest) -> None:
        """An earlier packet's ack may have been on its way when this one left."""
        key = self._key(packet)
        self._mark(t, pending, self._acked[key].beside(pending, pending.requested_ns, self._open))
        self._sent[key].unfound.append(pending)

    def acked(self, t: int, ack: Packet, meant: PacketHistory) -> None:
        self._mark(t, meant, self._sent[self._key(ack)].beside(meant, t, self._open))
        if isinstance(meant, PendingRequest) and meant.guaranteed and meant.acked_ns == t:
            self._acked[self._key(ack)].unfound.append(meant)

    def _mark(self, t: int, own: PacketHistory, others: list[PendingRequest]) -> None:
        for history in [*others, own] if others else ():
            if history not in self._marked:
                self._marked.add(history)
                self._labeller.derive(t, history, "mistakable")
