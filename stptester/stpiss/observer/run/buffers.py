"""The device's transmit buffers: what may be in them, what explains a refusal, and what leaves first."""

from bisect import insort
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import PacketHistory
from stptester.stpiss.observer.run.request import PendingRequest
from stptester.stpiss.observer.windows import NEVER_NS, Windows
from stptester.stpiss.wire.packet import Kind, Packet

# Waiting for a share of new requests before each sweep keeps the cost of a request constant.
_SWEPT_PER_REQUEST = 8
_REMEMBERED = 4096
_UNSEEN = 'a "buffer full" that the device\'s own traffic (background_applications) may have caused unseen'


class OpenRequests:
    """Those whose packets may still be in a buffer, in order. Some that are gone stay until a sweep."""

    def __init__(self, context: Context) -> None:
        self._matcher, self._windows = context.matcher, context.windows
        self._requests: dict[PendingRequest, None] = {}
        self._sent_by_key: dict[int, list[PendingRequest]] = {}
        self._since_sweep = 0

    def __iter__(self) -> Iterator[PendingRequest]:
        return iter(self._requests)

    def __contains__(self, pending: object) -> bool:
        return pending in self._requests

    def add(self, pending: PendingRequest) -> None:
        self._since_sweep += 1
        if self._since_sweep * _SWEPT_PER_REQUEST >= len(self._requests):
            self._sweep(pending.requested_ns)
        self._requests[pending] = None

    def first_sent(self, pending: PendingRequest) -> None:
        if pending.packet and pending in self._requests:
            same_key = self._sent_by_key.setdefault(self._matcher.key(pending.packet), [])
            insort(same_key, pending, key=lambda each: each.number)

    def sent_like(self, packet: Packet) -> Sequence[PendingRequest]:
        """Those that were sent with an id that an ack cannot tell from this packet's."""
        return self._sent_by_key.get(self._matcher.key(packet), ())

    def may_free_another(self, false_ack: Packet, packet: Packet, own: PendingRequest | None, t: int) -> bool:
        """Whether this ack, sent for `packet`, fits another that waits, or may fit one that is on its way."""
        matcher = self._matcher
        has_other_id = matcher.key(false_ack) != matcher.key(packet)
        for each in self:
            if each is own or not (each.awaits_ack and each.maybe_buffered(t)):
                continue
            if each.packet is None:
                if has_other_id and t <= each.closes_ns():
                    return True
            elif matcher.answers(false_ack, each.packet):
                return True
        return False

    def surely_fewer(self, count: int, kind: Kind, t: int) -> bool:
        """Whether fewer than so many can be in that kind's buffer."""
        return len(self._requests) < count or (
            sum(each.request.kind is kind and each.maybe_buffered(t) for each in self) < count
        )

    def _sweep(self, t: int) -> None:
        # A late answer is judged by the buffer as it was at the request, so look that far back.
        asked_ns = next((each.requested_ns for each in self if each.answered_ns == NEVER_NS), t)
        since_ns = t - self._windows.console_within_ns
        for gone in [
            each for each in self if each.outcome_ns < asked_ns or not each.maybe_buffered(since_ns)
        ]:
            del self._requests[gone]
            if gone.packet:
                self._sent_by_key[self._matcher.key(gone.packet)].remove(gone)
        self._since_sweep = 0


class Refusal(NamedTuple):
    """With the places in its buffer, and the ids, that the tester's own requests left free."""

    pending: PendingRequest
    free_places: int
    free_ids: int


class BufferFullCheck:
    """Whether the device's own traffic explains a refusal, by the room that it took in the buffers.

    Judges in hindsight: what waits behind a hold shows only after the release.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._windows = context, context.windows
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
            self._excuse(
                t,
                refusal,
                'a "buffer full" that the device\'s own traffic (background_applications) explains',
            )

    def _is_explained(self, refusal: Refusal) -> bool:
        pending, drain_ns = refusal.pending, self._windows.drain_ns
        until_ns = max(pending.answered_ns, self._context.transmitter.paused_until_ns) + drain_ns
        buffered = [
            packet
            for t, packet in self._seen
            # A guaranteed packet stays in its buffer until the device has dealt with its ack.
            if pending.requested_ns - (drain_ns if packet.guaranteed else 0) <= t <= until_ns
        ]
        same_kind = sum(packet.kind is pending.request.kind for packet in buffered)
        return same_kind >= refusal.free_places or len(buffered) >= refusal.free_ids

    def _excuse(self, t: int, refusal: Refusal, why: str) -> None:
        self._context.labeller.derive(t, refusal.pending, "iut", "crowded_out", "unjudged", note=why)


class Queued(NamedTuple):
    """A packet that was certainly queued at the release."""

    history: PacketHistory
    #: Its place in the device's order of priorities.
    priority: int
    #: For a resend, when the packet was last sent.
    last_sent_ns: int | None = None


class Ordering:
    """The order in which packets leave a transmitter that was held.

    Judges in hindsight, from packets that did come, so that a late `full` or expiry cannot mislead it.
    """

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
        if len(self._sent) == 1:
            return []  # The first packet alone shows no order.
        return ["queued", "overtaken"] if overtaken else ["queued"]

    def _precedes(self, one: Queued, other: Queued) -> bool:
        if one.priority != other.priority:
            return one.priority < other.priority
        if one.last_sent_ns is not None and other.last_sent_ns is not None:
            # Resend timers that run out nearly together may do so in either order.
            doubt_ns = 2 * self._windows.resend_tolerance_ns
            if other.last_sent_ns - one.last_sent_ns <= doubt_ns:
                return False
        return one.history.number < other.history.number
