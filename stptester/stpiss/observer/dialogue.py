"""What the console's requests, answers and statuses mean for the packets in the device's buffers."""

from collections import deque
from collections.abc import Callable
from functools import partial

from stptester.records import Measured, Record
from stptester.stpiss.node.console import Control, Reply, SetTimer
from stptester.stpiss.node.primitives import Outcome, Request, StatusIndication
from stptester.stpiss.node.semantics import PRIORITY_OF, Priority, id_bits
from stptester.stpiss.observer.from_device import FromDevice
from stptester.stpiss.observer.ordering import Ordering, Waiting
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.scene import NEVER_NS, Scene
from stptester.stpiss.observer.to_device import ToDevice
from stptester.stpiss.timing import LIFETIME_OF
from stptester.text import MILLISECOND, format_ms

OnReply = Callable[[Record, Reply], None]


class Dialogue:
    def __init__(self, scene: Scene, sending: FromDevice, receiving: ToDevice, ordering: Ordering) -> None:
        self._scene = scene
        self._from_device = sending
        self._to_device = receiving
        self._ordering = ordering
        self._by_tag: dict[int, PendingRequest] = {}
        self._unanswered: deque[OnReply | None] = deque()

    def written(self, seen: Record, line: object) -> None:
        """Any line from the tester, since each one is answered."""
        on_reply: OnReply | None = None
        match line:
            case Request():
                asked = self._by_tag[line.tag] = self._from_device.ask(seen.t, line)
                self._scene.label(seen, asked, "tester", "wait", *["held"] * self._scene.transmitter.held)
                on_reply = partial(self._request_answered, asked)
            case SetTimer():
                self._set(line)
            case Control.HOLD:
                on_reply = self._hold()
            case Control():
                on_reply = self._release(seen.t, line)
        self._scene.delays.printed(seen.t, len(line.payload) if isinstance(line, Request) else 0)
        self._unanswered.append(on_reply)

    def replied(self, seen: Record, reply: Reply) -> None:
        if self._unanswered and (on_reply := self._unanswered.popleft()):
            on_reply(seen, reply)

    def reported(self, seen: Record, status: StatusIndication) -> None:
        scene, expired = self._scene, status.outcome is Outcome.EXPIRED
        atoms = ["iut", f"status_{status.outcome}", *["ms_lt"] * expired]
        asked = self._by_tag.get(status.tag)
        if asked is None:
            if scene.bench.device.background_applications:
                scene.label(seen, None, *atoms, "background")
            else:
                scene.unmatched(seen, *atoms, note="the status of nothing that was asked for")
            return
        findings, measured = {}, None
        if asked.flushed and not _could_precede_flush(asked, status.outcome, seen.t):
            findings["after_flush"] = (
                f"it was to be dropped, unreported, at {format_ms(asked.flush_asked_ns)}"
            )
        elif contradiction := _contradiction(asked, status.outcome):
            findings["false_status"] = contradiction
        elif expired:
            measured = self._lifetime(asked, seen.t)
            if seen.t < asked.earliest_expiry_ns:
                findings["early"] = f"its lifetime lasts at least until {format_ms(asked.earliest_expiry_ns)}"
        asked.outcome, asked.outcome_ns = asked.outcome or status.outcome, min(asked.outcome_ns, seen.t)
        scene.label(seen, asked, *atoms, *findings, note="".join(findings.values()), measured=measured)

    def drop_buffers(self, t: int) -> list[PendingRequest]:
        dropped = [each for each in self._from_device.open if each.maybe_buffered(t) and not each.flushed]
        for asked in dropped:
            asked.flush_asked_ns = t
            self._scene.derive(t, asked, "tester", "flushed", "excused")
        return dropped

    def _request_answered(self, asked: PendingRequest, seen: Record, reply: Reply) -> None:
        scene, device = self._scene, self._scene.bench.device
        asked.answered_ns, asked.refused = seen.t, reply.word != "ok"
        earlier = [each for each in self._from_device.open if each.number < asked.number]
        same_kind = [each for each in earlier if each.request.kind is asked.request.kind]
        if reply.word == "full":
            most = sum(each.maybe_buffered(asked.asked_ns) for each in same_kind)
            ids_left = sum(each.maybe_buffered(asked.asked_ns) for each in earlier) < 1 << id_bits(
                scene.codec
            )
            had_room = most < device.buffer_packets and ids_left and not device.background_applications
            note = f"its buffer held at most {most} of {device.buffer_packets} packets" if had_room else ""
            scene.label(seen, asked, "iut", "refused", "had_room" if had_room else "excused", note=note)
        elif reply.word == "ok" and len(same_kind) >= device.buffer_packets:
            least = sum(each.surely_buffered(seen.t) for each in same_kind)
            if least >= device.buffer_packets:
                scene.label(seen, asked, "iut", "overfilled", note=f"its buffer already held {least} packets")

    def _set(self, line: SetTimer) -> None:
        self._scene.timers[line.name] = line.milliseconds * MILLISECOND
        for asked in self._from_device.open:
            asked.resend_periods_ns.add(self._scene.timers["resend"])

    def _hold(self) -> OnReply:
        transmitter = self._scene.transmitter
        transmitter.held, transmitter.hold_answered_ns, transmitter.paused_until_ns = True, NEVER_NS, NEVER_NS

        def answered(seen: Record, _: Reply) -> None:
            transmitter.hold_answered_ns = seen.t

        return answered

    def _release(self, t: int, control: Control) -> OnReply:
        """Flush and reset release too."""
        scene, transmitter = self._scene, self._scene.transmitter
        was_held = transmitter.held
        dropped = [] if control is Control.RELEASE else self.drop_buffers(t)
        if control is Control.RESET:
            scene.timers = scene.bench.timing.timers()
        if was_held:
            in_force = transmitter.hold_answered_ns + scene.grace_ns <= t
            self._ordering.released(self._in_line(t) if in_force and control is Control.RELEASE else [])
            transmitter.held, transmitter.released_ns = False, t
            for asked in self._from_device.open:
                asked.never_let_out &= asked.flushed

        def answered(seen: Record, _: Reply) -> None:
            for asked in dropped:
                asked.flush_answered_ns = seen.t
            if was_held and not transmitter.held:
                transmitter.paused_until_ns = seen.t

        return answered

    def _in_line(self, t: int) -> list[Waiting]:
        line = []
        for asked in self._from_device.open:
            if asked.surely_buffered(t) and asked.packet is None and asked.never_let_out:
                line.append(Waiting(asked, PRIORITY_OF[asked.request.kind, False]))
            elif asked.surely_buffered(t) and asked.last_ns + asked.longest_gap_ns <= t:
                line.append(Waiting(asked, PRIORITY_OF[asked.request.kind, True], asked.last_ns))
        for stimulus in self._to_device.stimuli:
            if stimulus.held and stimulus.awaits_ack and stimulus.sent_ns + self._scene.ack_within_ns <= t:
                line.append(Waiting(stimulus, Priority.ACK))
        return line

    def _lifetime(self, asked: PendingRequest, t: int) -> Measured | None:
        scene, kind = self._scene, asked.request.kind
        if asked.lifetime_ns != getattr(scene.bench.timing, LIFETIME_OF[kind]):
            return None
        tolerance_ns = scene.tolerance_ns(asked.lifetime_ns)
        latest_ns = asked.lifetime_ns + tolerance_ns + scene.console_within_ns
        what = f"{kind} lifetime, until its status"
        return Measured(what, t - asked.asked_ns, max(asked.lifetime_ns - tolerance_ns, 0), latest_ns)


def _could_precede_flush(asked: PendingRequest, outcome: Outcome, t: int) -> bool:
    if outcome is Outcome.EXPIRED:
        return asked.earliest_expiry_ns <= min(asked.flush_answered_ns, t)
    if outcome is Outcome.ACKED:
        return asked.acked_ns != NEVER_NS
    return not (asked.request.guaranteed or asked.never_let_out)


def _contradiction(asked: PendingRequest, outcome: Outcome) -> str:
    if asked.outcome is not None:
        return f"it was already reported as {asked.outcome}"
    if asked.refused:
        return "the device had refused the request"
    if outcome is Outcome.SENT and asked.request.guaranteed:
        return "the packet is guaranteed"
    if outcome is Outcome.ACKED and asked.acked_ns == NEVER_NS:
        return "the tester had sent no right ack"
    if outcome is Outcome.EXPIRED and not asked.request.guaranteed and asked.packet is not None:
        return "the packet had been sent"
    if outcome is Outcome.EXPIRED and not asked.too_late_to_ack(asked.acked_ns):
        return f"the tester had acknowledged it at {format_ms(asked.acked_ns)}"
    return ""
