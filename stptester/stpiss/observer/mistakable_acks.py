"""Marks the packets whose acks a device may mix up, where the bench file waives `ids` or `ack-match`."""

from collections.abc import Iterable

from stptester.stpiss.observer.history import PacketHistory
from stptester.stpiss.observer.labeller import Labeller
from stptester.stpiss.observer.open_requests import OpenRequests
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.wire.packet import Packet


class MistakableAcks:
    def __init__(self, labeller: Labeller, *, any_id: bool) -> None:
        self._labeller = labeller
        self._any_id = any_id

    @classmethod
    def if_waived(cls, setup: Setup, labeller: Labeller) -> "MistakableAcks | None":
        waived = {each.rule for each in setup.bench.device.waivers}
        return cls(labeller, any_id="ack-match" in waived) if waived & {"ids", "ack-match"} else None

    def acked(self, t: int, ack: Packet, meant: PacketHistory, buffered: OpenRequests) -> None:
        self._mark(t, meant, [each for each in self._alike(ack, buffered) if each.maybe_buffered(t)])

    def first_sent(self, t: int, packet: Packet, pending: PendingRequest, buffered: OpenRequests) -> None:
        """An earlier packet's ack may have been on its way when this one left."""
        crossing = [
            each
            for each in self._alike(packet, buffered)
            if not each.awaits_ack and each.maybe_buffered(pending.requested_ns)
        ]
        self._mark(t, pending, crossing)

    def _alike(self, packet: Packet, buffered: OpenRequests) -> Iterable[PendingRequest]:
        return buffered if self._any_id else buffered.sent_like(packet)

    def _mark(self, t: int, own: PacketHistory, candidates: Iterable[PendingRequest]) -> None:
        others = [each for each in candidates if each is not own and each.packet and each.request.guaranteed]
        for history in [*others, own] if others else ():
            self._labeller.derive(t, history, "mistakable")
