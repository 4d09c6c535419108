"""What the console's requests, answers and statuses mean for the packets in the device's buffers."""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial

from stptester.records import Measured, Record
from stptester.stpiss.node.console import Control, Reply, SetTimer
from stptester.stpiss.node.primitives import Outcome, Request, StatusIndication
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.run.buffers import Ordering, Queued, Refusal
from stptester.stpiss.observer.run.from_device import FromDevice
from stptester.stpiss.observer.run.request import PendingRequest
from stptester.stpiss.observer.run.to_device import ToDevice
from stptester.stpiss.observer.windows import NEVER_NS
from stptester.stpiss.timing import LIFETIME_OF
from stptester.stpiss.wire.packet import Kind
from stptester.text import format_ms

OnReply = Callable[[Record, Reply], None]


class ConsoleDialogue:
    def __init__(
        self, context: Context, ordering: Ordering, to_device: ToDevice, from_device: FromDevice
    ) -> None:
        self._context, self._windows, self._labeller = context, context.windows, context.labeller
        self._ordering = ordering
        self._to_device = to_device
        self._from_device = from_device
        self._by_tag: dict[int, PendingRequest] = {}
        #: Every request that is surely in its buffer, and some that no longer are.
        self._kept: dict[Kind, list[PendingRequest]] = defaultdict(list)
        self._unanswered: deque[OnReply | None] = deque()

    def written(self, record: Record, line: object) -> None:
        """Takes every line from the tester, known or not: replies are matched to lines by their order."""
        on_reply: OnReply | None = None
        match line:
            case Request():
                pending = self._by_tag[line.tag] = self._from_device.requested(record.t, line)
                self._kept[line.kind].append(pending)
                atoms = ("tester", "wait", "held") if pending.held_throughout else ("tester", "wait")
                self._labeller.label(record, pending, *atoms)
                on_reply = partial(self._request_answered, pending)
            case SetTimer():
                self._set(line)
            case Control.HOLD:
                on_reply = self._hold()
            case Control():
                on_reply = self._release(record.t, line)
        self._unanswered.append(on_reply)

    def replied(self, record: Record, reply: Reply) -> None:
        if self._unanswered and (on_reply := self._unanswered.popleft()):
            on_reply(record, reply)

    def reported(self, record: Record, status: StatusIndication) -> None:
        expired = status.outcome is Outcome.EXPIRED
        atoms = ("iut", "status_expired", "ms_lt") if expired else ("iut", f"status_{status.outcome}")
        pending = self._by_tag.get(status.tag)
        if pending is None:
            if self._context.bench.device.sends_unasked:
                self._labeller.label(record, None, *atoms, "background")
            else:
                self._labeller.unmatched(
                    record, *atoms, note=("this status matches no request that the tester made")
                )
            return
        facts, measured = {}, None
        if pending.flushed and not _could_precede_flush(pending, status.outcome, record.t):
            facts["after_flush"] = (
                f"the flush or reset at {format_ms(pending.flush_written_ns)} should have dropped the"
                " packet without a report"
            )
        elif contradiction := _contradiction(pending, status.outcome):
            facts["false_status"] = contradiction
        elif expired:
            measured = self._lifetime(pending, record.t)
            if record.t < pending.earliest_expiry_ns:
                facts["early"] = (
                    f"the packet's lifetime lasts at least until {format_ms(pending.earliest_expiry_ns)}"
                )
        pending.note_status(record.t, status.outcome)
        if status.outcome is Outcome.ACKED and pending.acked_ns != NEVER_NS:
            self._context.backlog.served(record.t, pending.ack_turn)
        self._labeller.label(record, pending, *atoms, facts=facts, measured=measured)

    def _request_answered(self, pending: PendingRequest, record: Record, reply: Reply) -> None:
        room = self._context.profile.room.of(pending.request.kind)
        pending.answered_ns, pending.refused = record.t, reply.word != "ok"
        kept = self._kept[pending.request.kind]
        if reply.word == "full":
            self._refused(record, pending)
        elif reply.word == "ok" and len(kept) >= room:
            kept[:] = [each for each in kept if each.surely_buffered(record.t)]
            least = sum(each.number < pending.number for each in kept)
            if least >= room:
                self._labeller.label(
                    record,
                    pending,
                    "iut",
                    "overfilled",
                    note=(f"the request was accepted, although the buffer already held {least} packets"),
                )

    def _refused(self, record: Record, pending: PendingRequest) -> None:
        device, room = self._context.bench.device, self._context.profile.room.of(pending.request.kind)
        earlier = (each for each in self._from_device.open if each.number < pending.number)
        buffered = [each for each in earlier if each.maybe_buffered(pending.requested_ns)]
        most = sum(each.request.kind is pending.request.kind for each in buffered)
        free = room - most, self._context.id_count - len(buffered)
        note = f"the request was refused, although the buffer held at most {most} of {room} packets"
        if min(free) <= 0:
            self._labeller.label(record, pending, "iut", "refused", "excused")
        elif device.background_applications:
            note += ", and background_applications sent too few to fill it"
            self._labeller.label(record, pending, "iut", "refused", "excused", "seemed_free", note=note)
            self._from_device.full_check.refused(record.t, Refusal(pending, *free))
        else:
            self._labeller.label(record, pending, "iut", "refused", "had_room", note=note)

    def _set(self, line: SetTimer) -> None:
        self._context.transmitter.set_timer(line.name, line.ns)
        for pending in self._from_device.open:
            pending.resend_periods_ns.add(self._context.transmitter.resend_ns)

    def _hold(self) -> OnReply:
        self._context.transmitter.hold_written()
        return lambda record, _: self._context.transmitter.hold_answered(record.t)

    def _release(self, t: int, control: Control) -> OnReply:
        """Flush and reset end a hold too."""
        transmitter = self._context.transmitter
        was_held = transmitter.held
        dropped = []
        if control is not Control.RELEASE:
            dropped = self._from_device.drop_buffers(t, *(["by_reset"] if control is Control.RESET else []))
            self._to_device.drop_held_acks(t)
        if control is Control.RESET:
            transmitter.reset_timers()
        if was_held:
            in_force = transmitter.hold_answered_ns + self._windows.grace_ns <= t
            self._ordering.released(self._queue_at(t) if in_force and control is Control.RELEASE else [])
            transmitter.release_written(t)
            self._from_device.released(t)

        def answered(record: Record, _: Reply) -> None:
            for pending in dropped:
                pending.flush_answered_ns = record.t
            if was_held:
                transmitter.release_answered(record.t)

        return answered

    def _queue_at(self, t: int) -> list[Queued]:
        """The first sendings, resends and acks that the held transmitter certainly has waiting."""
        queue, place = [], self._context.profile.place
        for pending in self._from_device.open:
            if pending.surely_buffered(t) and pending.packet is None and pending.held_throughout:
                queue.append(Queued(pending, place(pending.request.kind)))
            elif pending.surely_buffered(t) and pending.resend_due_ns <= t and not pending.exhausted:
                queue.append(Queued(pending, place(pending.request.kind, resent=True), pending.last_ns))
        for stimulus in self._to_device.stimuli:
            if stimulus.held and stimulus.awaits_ack and stimulus.sent_ns + self._windows.ack_within_ns <= t:
                queue.append(Queued(stimulus, place(Kind.ACK)))
        return queue

    def _lifetime(self, pending: PendingRequest, t: int) -> Measured | None:
        kind = pending.request.kind
        if pending.lifetime_ns != getattr(self._context.bench.timing, LIFETIME_OF[kind]):
            return None
        tolerance_ns = self._windows.tolerance_ns(pending.lifetime_ns)
        latest_ns = pending.lifetime_ns + tolerance_ns + self._windows.console_within_ns
        what = f"{kind} lifetime, until its status"
        return Measured(what, t - pending.requested_ns, max(pending.lifetime_ns - tolerance_ns, 0), latest_ns)


def _could_precede_flush(pending: PendingRequest, outcome: Outcome, t: int) -> bool:
    if outcome is Outcome.EXPIRED:
        return pending.earliest_expiry_ns <= min(pending.flush_answered_ns, t)
    if outcome is Outcome.ACKED:
        return pending.acked_ns != NEVER_NS
    return not (pending.guaranteed or pending.held_throughout)


def _contradiction(pending: PendingRequest, outcome: Outcome) -> str:
    if pending.outcome is not None:
        return f"the packet was already reported as {pending.outcome}"
    if pending.refused:
        return "the device had refused the request"
    if outcome is Outcome.SENT and pending.guaranteed:
        return "the packet is guaranteed"
    if outcome is Outcome.ACKED and pending.acked_ns == NEVER_NS:
        return "the tester had sent no correct ack"
    if outcome is Outcome.EXPIRED and not pending.guaranteed and pending.packet is not None:
        return "the packet had been sent"
    if outcome is Outcome.EXPIRED and not pending.too_late_to_ack(pending.acked_ns):
        return f"the tester had acknowledged it at {format_ms(pending.acked_ns)}"
    return ""
