"""Telemetry packets whose resends stopped before their lifetime was over."""

from stptester.stpiss.observer.labeller import Labeller
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.wire.packet import Kind
from stptester.text import format_ms

#: So many packets of one kind must all stop early before queueing is no longer taken to explain it.
SEVERAL = 3


class EarlyStops:
    """The request is not seen, so any one packet may have spent most of its lifetime in a queue."""

    def __init__(self, requests: list[PendingRequest], labeller: Labeller) -> None:
        self._requests = requests
        self._labeller = labeller
        self._labelled = False

    def in_doubt(self, kind: Kind) -> bool:
        """Whether more packets could show that the device gives up. Ask once their lifetimes are over."""
        unacknowledged = self._unacknowledged(kind)
        return 0 < len(unacknowledged) < SEVERAL and all(map(_stopped_well_before, unacknowledged))

    def label(self, t: int) -> None:
        """Judges in hindsight, once the steps and the lifetimes are over."""
        if self._labelled:
            return
        self._labelled = True
        for kind in Kind:
            unacknowledged = self._unacknowledged(kind)
            gave_up = len(unacknowledged) >= SEVERAL and all(map(_stopped_well_before, unacknowledged))
            for pending in unacknowledged:
                if pending.resend_expected and t > pending.resend_due_ns:
                    self._label(t, pending, len(unacknowledged) - 1 if gave_up else 0)

    def _label(self, t: int, pending: PendingRequest, others_alike: int) -> None:
        note = (
            f"its last resend came {format_ms(pending.last_ns - pending.first_ns)} after its first sending,"
            f" although its lifetime is {format_ms(pending.lifetime_ns)}"
        )
        if others_alike:
            note += (
                f"; the {others_alike} other {pending.request.kind} packets with no ack also stopped early"
            )
            self._labeller.derive(t, pending, "stopped_early", "gave_up", note=note)
        else:
            self._labeller.derive(t, pending, "stopped_early", note=note)

    def _unacknowledged(self, kind: Kind) -> list[PendingRequest]:
        """A packet that was never resent is left out: the usual check of resends judges that."""
        return [
            each
            for each in self._requests
            if each.request.kind is kind and each.awaits_ack and each.sendings > 1 and not each.flushed
        ]


def _stopped_well_before(pending: PendingRequest) -> bool:
    return pending.resend_expected and pending.last_ns - pending.first_ns < pending.lifetime_ns // 2
