"""Whether the device's own traffic explains a refusal, by the room that it took in the buffers."""

from collections import deque
from typing import NamedTuple

from stptester.stpiss.observer.labeller import Labeller
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.transmitter import Transmitter
from stptester.stpiss.observer.windows import Windows
from stptester.stpiss.wire.packet import Kind, Packet

_REMEMBERED = 4096
_UNSEEN = "a refusal that unseen packets of background_applications may explain"


class Refusal(NamedTuple):
    """With the places in its buffer, and the ids, that the tester's own requests left free."""

    pending: PendingRequest
    free_places: int
    free_ids: int


class Crowding:
    """Judges in hindsight: what waits behind a hold shows only after the release."""

    def __init__(self, windows: Windows, transmitter: Transmitter, labeller: Labeller) -> None:
        self._windows = windows
        self._transmitter = transmitter
        self._labeller = labeller
        self._seen: deque[tuple[int, Packet]] = deque(maxlen=_REMEMBERED)
        self._unexplained: list[Refusal] = []
        self._vanished_ns = -1

    def refused(self, t: int, refusal: Refusal) -> None:
        if refusal.pending.requested_ns <= self._vanished_ns:
            self._excuse(t, refusal, _UNSEEN)
        else:
            self._unexplained.append(refusal)
            self._review(t)

    def background_arrived(self, t: int, packet: Packet) -> None:
        self._seen.append((t, packet))
        self._review(t)

    def most_buffered(self, t: int, kind: Kind) -> int:
        """Those whose acks the device may not have dealt with, and one that is still on its way."""
        since_ns = t - self._windows.drain_ns
        return 1 + sum(
            at >= since_ns and each.kind is kind and bool(each.guaranteed) for at, each in self._seen
        )

    def may_have_vanished(self, t: int) -> None:
        """A flush, or a hold that outlasts a lifetime, drops background packets before anybody sees them."""
        self._vanished_ns = t
        for refusal in self._unexplained:
            self._excuse(t, refusal, _UNSEEN)
        self._unexplained.clear()

    def _review(self, t: int) -> None:
        for refusal in [each for each in self._unexplained if self._is_explained(each)]:
            self._unexplained.remove(refusal)
            self._excuse(t, refusal, "a refusal that the packets of background_applications explain")

    def _is_explained(self, refusal: Refusal) -> bool:
        pending, drain_ns = refusal.pending, self._windows.drain_ns
        until_ns = max(pending.answered_ns, self._transmitter.paused_until_ns) + drain_ns
        buffered = [
            packet
            for t, packet in self._seen
            # A guaranteed packet stays in its buffer until the device has dealt with its ack.
            if pending.requested_ns - drain_ns * bool(packet.guaranteed) <= t <= until_ns
        ]
        same_kind = sum(packet.kind is pending.request.kind for packet in buffered)
        return same_kind >= refusal.free_places or len(buffered) >= refusal.free_ids

    def _excuse(self, t: int, refusal: Refusal, why: str) -> None:
        self._labeller.derive(t, refusal.pending, "iut", "crowded_out", "unjudged", note=why)
