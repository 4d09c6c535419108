"""An STP-ISS scenario's steps, and the probes around them. It leaves the device as it was found."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from stptester import protocol
from stptester.bench.steps import Restart, Wait, duration_ns
from stptester.errors import BenchError
from stptester.findings import Finding
from stptester.records import Record, Role
from stptester.station.station import Line
from stptester.stpiss.node.console import Control, Reply, SendCode, format_line, parse_device_line
from stptester.stpiss.tester import steps
from stptester.stpiss.tester.caller import Caller
from stptester.stpiss.tester.carryover import set_timer
from stptester.stpiss.tester.doctor.checkup import examine
from stptester.stpiss.tester.from_device import FromDeviceSteps
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.tester.to_device import ToDeviceSteps
from stptester.stpiss.timing import LIFETIME_OF
from stptester.stpiss.wire.packet import Kind

_FIRST_TIME_CODE = 60
_INTERRUPTS = range(0x80, 0xA0)
_CODES_PER_ACK_WITHIN = 10


class Conductor(protocol.Conductor):
    def __init__(self, tester: LowerTester, prompt: Callable[[str], None]) -> None:
        self.traffic = self._tester = tester
        self._observer = tester.observer
        self._to_device = ToDeviceSteps(tester)
        self._from_device = FromDeviceSteps(tester, self._to_device, prompt)

    def caller(self) -> Caller:
        return Caller(self, self._tester)

    def examine(self, records: Sequence[Record]) -> Iterator[Finding]:
        return examine(self._tester, self._to_device, records)

    def perform(self, planned: Iterable[steps.Step]) -> None:
        for step in planned:
            if not isinstance(step, steps.Send):
                self._to_device.pause()
            self._perform(step)
        if self._from_device.telemetry:
            self._from_device.telemetry.require_some()

    def _perform(self, step: steps.Step) -> None:
        tester = self._tester
        # The console and the link are not ordered against each other.
        if isinstance(step, steps.Send | steps.Burst) and (self._observer.held or tester.awaits_control()):
            tester.await_answers()
        match step:
            case steps.Send():
                self._to_device.send(step)
            case steps.Burst():
                self._to_device.burst(step)
            case steps.Request():
                self._from_device.request(step)
            case steps.Acknowledge():
                self._from_device.acknowledge(step)
            case steps.Near():
                self._from_device.near(step)
            case steps.Queue():
                self._from_device.queue(step)
            case steps.Console():
                self._control(Control(step.console))
            case steps.Set():
                to_ns = step.to_ns(tester.bench.timing, tester.bench.device.room.largest)
                for named in step.set:
                    for name in LIFETIME_OF.values() if named == "lifetimes" else [named]:
                        self._from_device.tell(set_timer(tester.bench, name, to_ns))
            case Wait():
                self._wait(step.wait)
            case steps.Codes():
                self._codes(step)
            case Restart():
                self._restart()

    def open(self, greet: bool, revive: bool) -> bool:
        tester = self._tester
        by_console = self._observer.setup.driven_by == "console"
        if greet:
            # An earlier run may have been killed with the device held, or still talking.
            tester.carryover.held |= by_console
            self._undo()
            tester.wait(self._observer.windows.quiet_ns)
        alive = bool(self._to_device.probe("opening"))
        if not alive and revive and by_console and not tester.bench.device.waives("reset"):
            # The last scenario has failed the device for hanging; the others still deserve a verdict.
            self._from_device.tell(Control.RESET)
            tester.await_answers()
            alive = bool(self._to_device.probe("opening"))
        tester.strict = True
        return alive

    def finish_steps(self) -> None:
        self._to_device.pause()
        self._tester.await_answers()
        if self._from_device.telemetry:
            self._from_device.telemetry.follow_up_early_stops()

    def close(self, alive: bool, cut_short: bool) -> None:
        tester = self._tester
        tester.strict = False
        if cut_short:
            tester.plans.clear()
        if self._observer.held:
            self._from_device.tell(Control.RELEASE)
        tester.settle()
        if tester.bench.device.waives("lifetime") and any(plan.ignore for plan in tester.plans.values()):
            # What never expires would fill the buffers in the next scenario, so its next resend gets an ack.
            tester.plans.clear()
            tester.wait(self._observer.windows.quiet_ns)
        self._undo()
        if alive:
            self._probe_at_close()
        tester.remember_for_later()

    def _probe_at_close(self) -> None:
        """A missing answer or console line counts only if the bench shows afterwards that it works."""
        tester, setup = self._tester, self._observer.setup
        began_ns = tester.now_ns()
        probes = self._to_device.probe("closing")
        if not probes:
            if tester.await_stall_report():
                self._to_device.probe("closing")
        elif setup.has_console and not probes[-1].delivered:
            self._prove_console(began_ns)

    def _prove_console(self, since_ns: int) -> None:
        tester = self._tester
        if self._observer.setup.driven_by == "console":
            self._from_device.tell(Control.RELEASE)
            tester.await_answers()
        elif tester.last_line_ns < since_ns and not tester.bench.device.waives("deliver"):
            # It cannot be asked, but the device may deliver another kind.
            other = self._to_device.send_correct(Kind.URGENT, "closing")
            if not tester.wait(self._observer.windows.console_within_ns, lambda: other.delivered):
                tester.note(
                    "disturbance",
                    "the console stopped printing. It is read-only on this bench, so the tester cannot"
                    " check that it still works",
                )

    def _undo(self) -> None:
        carryover = self._tester.carryover
        for line in carryover.undoing(self._tester.bench):
            self._from_device.tell(line)
        self._tester.await_answers()
        carryover.held = False
        carryover.changed_timers.clear()

    def abandon(self) -> None:
        tester, station = self._tester, self._tester.station
        lines = tester.carryover.undoing(tester.bench)
        unanswered = len(lines) + tester.unanswered_count()
        with suppress(BenchError):
            for line in lines:
                station.write_line(format_line(line))
            deadline_ns = station.now_ns() + self._observer.windows.console_within_ns
            while lines and unanswered and station.now_ns() < deadline_ns:
                arrival = station.receive(deadline_ns)
                unanswered -= isinstance(arrival, Line) and isinstance(parse_device_line(arrival.text), Reply)
        tester.remember_for_later()

    def _control(self, control: Control) -> None:
        tester = self._tester
        if control is Control.RELEASE:
            self._from_device.await_hold()
        self._from_device.tell(control)
        if control is Control.RESET:
            tester.await_answers()
            tester.carryover.changed_timers.clear()

    def _wait(self, duration: str) -> None:
        tester = self._tester
        if self._observer.held:
            # Only the answers show when the queued packets began to age.
            tester.await_answers()
        if duration == "settled":
            tester.settle()
        else:
            timings = self._observer.windows.by_name()
            with tester.keeping_up():
                tester.wait(duration_ns(duration, timings))

    def _codes(self, step: steps.Codes) -> None:
        codes: list[tuple[int, Role | None]] = [(value, None) for value in _INTERRUPTS]
        if step.codes == "time":
            self._tester.station.expect_time_codes()
            codes = [((_FIRST_TIME_CODE + at) % 64, None if at else "priming") for at in range(64)]
        # The first time-code only sets the counter.
        for value, role in codes[: step.first and step.first + (step.codes == "time")]:
            if step.to == "device":
                self._tester.send_code(value, role)
            else:
                self._from_device.tell(SendCode(value), role)
            self._tester.wait(
                self._tester.bench.timing.ack_within // _CODES_PER_ACK_WITHIN
                + self._observer.windows.line_ns(0)
            )
        self._tester.await_answers()
        if step.first is None:
            self._tester.settle()

    def _restart(self) -> None:
        tester = self._tester
        # An echo that the restart cut off would keep its place, and take the ack of a later packet.
        self._to_device.await_echoes(1)
        tester.settle()
        began_ns = tester.now_ns()
        tester.restart_link()
        # What the device sent of its own accord while the link was down has to drain first.
        tester.wait(tester.now_ns() - began_ns + self._observer.windows.ack_within_ns)
