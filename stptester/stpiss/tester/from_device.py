"""The steps in which the device is made to send."""

import math
from collections.abc import Callable
from itertools import product

from msgspec.structs import replace

from spwlink import Text
from stptester.errors import Disturbed
from stptester.records import Record, Role
from stptester.stpiss.node.console import Control, TesterLine, format_line
from stptester.stpiss.node.primitives import Outcome, Request
from stptester.stpiss.observer.run.request import PendingRequest
from stptester.stpiss.tester import steps
from stptester.stpiss.tester.chooser import AckPlan
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.tester.stimuli import Variant
from stptester.stpiss.tester.telemetry import TelemetrySteps
from stptester.stpiss.tester.to_device import ToDeviceSteps
from stptester.stpiss.wire.packet import Kind
from stptester.text import format_ms

_DRAWS = 16


class FromDeviceSteps:
    def __init__(self, tester: LowerTester, to_device: ToDeviceSteps, prompt: Callable[[str], None]) -> None:
        self._tester = tester
        self._to_device = to_device
        self._prompt = prompt
        self._observer = tester.observer
        # A prompt console is driven line by line. A late one gets this long for each, and answers later.
        self._line_pace_ns = min(tester.bench.timing.ack_within // 2, tester.bench.timing.resend // 4)
        self.telemetry = TelemetrySteps(tester, tester.chooser) if tester.chooser else None

    def tell(self, line: TesterLine, role: Role | None = None) -> None:
        tester = self._tester
        tester.say(line, role)
        tester.wait(self._line_pace_ns + self._observer.windows.line_ns(0), tester.all_answered)

    def request(self, step: steps.Request) -> None:
        kind, ignore = Kind(step.request[0]), step.ignore[0]
        size = self._tester.stimuli.size_of(kind, step.size[0]) or 0
        variants = self._tester.stimuli.variants(step.vary[0], Kind.ACK)
        for _, variant in product(range(int(step.count)), variants):
            plan = AckPlan(math.inf if ignore == "all" else ignore, step.wrong_ack[0], variant.fields)
            if self.telemetry:
                pending = self.telemetry.await_packet(kind, step.guaranteed[0], plan)
            else:
                if ignore != "all" and not self._observer.held:
                    self._await_room(kind)
                pending = self._ask(kind, step.guaranteed[0], size, plan, step.payload[0], variant)
            if pending and ignore == "all":
                self._tester.newest_ignored = pending
            if pending is None or self._observer.held:
                continue
            if self._await_sending(pending) and ignore != "all":
                self._await_ack(pending, ignore + (step.wrong_ack[0] != "none"))
                self._show_ack_served(pending)

    def acknowledge(self, step: steps.Acknowledge) -> None:
        tester = self._tester
        ignored = [pending for pending, plan in tester.plans.items() if plan.ignore]
        seen = [pending for pending in ignored if pending.packet]
        for pending in {"all": ignored, "newest": seen[-1:], "oldest": seen[:1]}[step.acknowledge]:
            del tester.plans[pending]
            if pending.packet and pending.guaranteed and pending.maybe_buffered(tester.now_ns()):
                tester.acknowledge(pending.packet, pending.request.destination)
                # One at a time: a handful of acks must not be a burst.
                tester.wait(self._observer.windows.ack_within_ns, lambda pending=pending: pending.outcome)  # type: ignore[misc]
                self._show_ack_served(pending)

    def near(self, step: steps.Near) -> None:
        """By the timers as they are set, with no tolerance. If that time has passed, it does not wait."""
        tester, pending = self._tester, self._tester.newest_ignored
        if pending is None:
            return
        due_ns = pending.requested_ns + pending.lifetime_ns
        if step.near == "resend" and pending.packet:
            due_ns = min(due_ns, pending.last_ns + max(pending.resend_periods_ns))
        tester.wait(max(due_ns + step.offset_ns(tester.bench.timing) - tester.now_ns(), 0))

    def queue(self, step: steps.Queue) -> None:
        tester, observer = self._tester, self._observer
        resends = {
            at: self._leave_unacknowledged(name) for at, name in enumerate(step.queue) if "resent" in name
        }
        self.tell(Control.HOLD)
        waiting = list(resends.values())
        for at, name in enumerate(step.queue):
            if at in resends:
                self._await_resend_due(resends[at])
            elif name == "ack":
                tester.await_answers()
                self._to_device.send_correct(Kind.GENERAL)
                tester.wait(observer.windows.ack_within_ns)
            else:
                waiting.append(self._ask_usual(Kind(name), AckPlan()))
        self.await_hold()
        for pending in resends.values():
            self._await_resend_due(pending)
            del tester.plans[pending]
        self.tell(Control.RELEASE)
        tester.wait(observer.windows.console_within_ns, lambda: all(pending.finished for pending in waiting))
        self._to_device.pause()

    def await_hold(self) -> None:
        """Before a release: the order can be judged only if the hold is in force and all is queued."""
        self._tester.await_answers()
        self._tester.wait(self._observer.windows.grace_ns)

    def _leave_unacknowledged(self, name: str) -> PendingRequest:
        kind = Kind(name.removeprefix("resent-"))
        if any(pending.request.kind is kind and plan.ignore for pending, plan in self._tester.plans.items()):
            # Resends of one priority have an order only if their timers clearly differ.
            self._tester.wait(5 * self._observer.windows.resend_tolerance_ns // 2)
        pending = self._ask_usual(kind, AckPlan(ignore=math.inf))
        self._await_sending(pending)
        return pending

    def _await_resend_due(self, pending: PendingRequest) -> None:
        if pending.packet is not None:
            self._tester.wait(pending.resend_due_ns + 1 - self._tester.now_ns())

    def _ask_usual(self, kind: Kind, plan: AckPlan) -> PendingRequest:
        return self._ask(kind, True, self._tester.stimuli.size_of(kind, "usual") or 0, plan)

    def _ask(
        self,
        kind: Kind,
        guaranteed: bool,
        size: int,
        plan: AckPlan,
        pattern: steps.Pattern = "random",
        variant: Variant | None = None,
    ) -> PendingRequest:
        tester, stimuli, bench = self._tester, self._tester.stimuli, self._tester.bench
        if self._observer.setup.id_count == 1:
            self._await_last_ack()
        if self._observer.setup.driven_by == "echo":
            if not any(plan.ignore for plan in tester.plans.values()):
                # Echoes of earlier packets may still fill the buffer, and nothing would say `full`.
                self._to_device.await_echoes(2)
            packet = stimuli.packet(kind, guaranteed, size, None, pattern)
            payload = self._unmistakable(kind, packet.payload)
            self._to_device.send_packet(replace(packet, payload=payload), "request")
        else:
            addresses = variant[:2] if variant else (bench.tester.address, bench.device.application)
            payload = self._unmistakable(kind, stimuli.payload(kind, size, pattern))
            request = Request(stimuli.next_tag(), kind, guaranteed, *addresses, payload)
            (tester.say if self._observer.setup.driven_by == "console" else self._ask_operator)(request)
        pending = self._observer.requests.asked[-1]
        tester.plans[pending] = plan
        if self._observer.setup.driven_by == "console":
            pace_ns = self._line_pace_ns + self._observer.windows.line_ns(size)
            tester.wait(pace_ns, lambda: tester.all_answered() or pending.packet)
        return pending

    def _unmistakable(self, kind: Kind, payload: bytes) -> bytes:
        """A packet is known by its payload, so a random one stands in for one that is still in use."""
        tester = self._tester
        for _ in range(_DRAWS):
            if not self._observer.requests.is_in_use(payload, tester.now_ns()):
                break
            payload = tester.stimuli.payload(kind, len(payload))
        return payload

    def _ask_operator(self, request: Request) -> None:
        tester, line = self._tester, format_line(request)
        tester.settle()
        if tester.station.link.virtual:
            tester.station.send(Text(line.encode() + b"\n"))
        else:
            guarantee = "guaranteed" if request.guaranteed else "non-guaranteed"
            what = "command" if request.kind is Kind.COMMAND else f"{request.kind} message"
            self._prompt(
                f"Now make the device send one {guarantee} {what} to address 0x{request.destination:02X}."
            )
        tester.observe(Record("log", tester.now_ns(), dir="out", line=line, role="request"))

    def _show_ack_served(self, pending: PendingRequest) -> None:
        """Dense telemetry queues up acks. Once a later message is answered, no resend has that excuse."""
        if self.telemetry and pending.ack_turn.wait_ns:
            self._to_device.send_correct(Kind.GENERAL)
            self._to_device.pause()

    def _await_room(self, kind: Kind) -> None:
        tester, room = self._tester, self._observer.setup.profile.room.of(kind)
        requests = self._observer.requests.open
        tester.wait(
            self._observer.windows.ack_within_ns, lambda: requests.surely_fewer(room, kind, tester.now_ns())
        )

    def _await_last_ack(self) -> None:
        """With no packet id, an ack that is still on its way would fit the next packet too."""
        tester, windows = self._tester, self._observer.windows
        wait_ns = self._observer.windows.backlog_ns(tester.now_ns())
        tester.wait(wait_ns and wait_ns + windows.ack_within_ns)

    def _await_sending(self, pending: PendingRequest) -> bool:
        by_hand = self._observer.setup.driven_by == "operator"
        within_ns = (
            self._tester.bench.timing.operator_within if by_hand else self._observer.windows.console_within_ns
        )
        self._tester.wait(
            within_ns, lambda: pending.packet or pending.refused or pending.outcome is Outcome.EXPIRED
        )
        if by_hand and pending.packet is None:
            raise Disturbed(f"no packet came within operator_within, {format_ms(within_ns)}, of the prompt")
        return pending.packet is not None

    def _await_ack(self, pending: PendingRequest, resends: int) -> None:
        if not (pending.guaranteed and resends):
            return
        tester, gap_ns = self._tester, pending.longest_gap_ns
        tester.wait(2 * resends * gap_ns, lambda: pending.finished or pending.exhausted)
        if pending.exhausted and pending.packet and not tester.wait(gap_ns, lambda: pending.finished):
            # No resend will come to be acknowledged, but the packet must still take its ack.
            del tester.plans[pending]
            tester.acknowledge(pending.packet, pending.request.destination)
