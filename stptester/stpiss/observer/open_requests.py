"""The requests whose packets may still be in one of the device's buffers."""

from bisect import insort
from collections.abc import Iterator, Sequence

from stptester.stpiss.node.semantics import AckMatcher
from stptester.stpiss.observer.history import NEVER_NS
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.windows import Windows
from stptester.stpiss.wire.packet import Kind, Packet

# Waiting for a share of new requests before each sweep keeps the cost of a request constant.
_SWEPT_PER_REQUEST = 8


class OpenRequests:
    """In the order of the requests. Some that are surely gone stay until the next sweep."""

    def __init__(self, matcher: AckMatcher, windows: Windows) -> None:
        self._matcher = matcher
        self._windows = windows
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
