"""Marks the packets whose acks a device may mix up, where the bench file waives `ids` or `ack-match`."""

from collections.abc import Iterable

from stptester.stpiss.observer.history import PacketHistory
from stptester.stpiss.observer.labeller import Labeller
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.wire.packet import Packet


class MistakableAcks:
    def __init__(self, setup: Setup, labeller: Labeller, *, any_id: bool) -> None:
        self._key = setup.matcher.key
        self._labeller = labeller
        self._any_id = any_id

    @classmethod
    def if_waived(cls, setup: Setup, labeller: Labeller) -> "MistakableAcks | None":
        waived = {each.rule for each in setup.bench.device.waivers}
        return cls(setup, labeller, any_id="ack-match" in waived) if waived & {"ids", "ack-match"} else None

    def acked(self, t: int, ack: Packet, meant: PacketHistory, buffered: Iterable[PendingRequest]) -> None:
        self._mark(t, ack, meant, [each for each in buffered if each.maybe_buffered(t)])

    def first_sent(
        self, t: int, packet: Packet, pending: PendingRequest, buffered: Iterable[PendingRequest]
    ) -> None:
        """An earlier packet's ack may have been on its way when this one left."""
        crossing = [
            each for each in buffered if not each.awaits_ack and each.maybe_buffered(pending.requested_ns)
        ]
        self._mark(t, packet, pending, crossing)

    def _mark(self, t: int, packet: Packet, own: PacketHistory, candidates: Iterable[PendingRequest]) -> None:
        others = [
            each
            for each in candidates
            if each is not own and each.packet and each.request.guaranteed
            if self._any_id or self._key(each.packet) == self._key(packet)
        ]
        for history in [*others, own] if others else ():
            self._labeller.derive(t, history, "mistakable")
