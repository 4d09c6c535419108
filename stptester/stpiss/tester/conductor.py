"""One scenario from its opening probe to its end record, leaving the device as it was found."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from stptester.errors import BenchError
from stptester.records import Role
from stptester.station.station import BenchLostError, Line
from stptester.stpiss.node.console import Control, Reply, SendCode, SetTimer, format_line, parse_device_line
from stptester.stpiss.tester import steps
from stptester.stpiss.tester.carryover import whole_ms
from stptester.stpiss.tester.from_device import FromDeviceSteps, NobodyActed
from stptester.stpiss.tester.lower_tester import Interrupted, Tester, Unsupported
from stptester.stpiss.tester.to_device import ToDeviceSteps
from stptester.stpiss.timing import LIFETIME_OF
from stptester.text import MILLISECOND, SECOND

_FIRST_TIME_CODE = 60
_INTERRUPTS = range(0x80, 0xA0)
_CODE_PACE_NS = 2 * MILLISECOND
_LINK_START_NS = 2 * SECOND


class Conductor:
    def __init__(self, tester: Tester, prompt: Callable[[str], None]) -> None:
        self._tester = tester
        self._observer = tester.observer
        self._sender = ToDeviceSteps(tester)
        self._requester = FromDeviceSteps(tester, self._sender, prompt)

    @contextmanager
    def scenario(self, *, greet: bool) -> Iterator[bool]:
        """Gives whether the device is alive. Whatever ends the steps early is recorded in the trace.

        Raises BenchLostError and Interrupted, after recording them.
        """
        tester = self._tester
        try:
            alive = self._open(greet)
            try:
                yield alive
                self._sender.pause()
                tester.await_answers()
            except (Unsupported, NobodyActed, BenchError) as trouble:
                self._note_early_end(trouble)
            self._close(alive)
        except BaseException as trouble:
            self._abandon(trouble)
            raise

    def perform(self, planned: Iterable[steps.Step]) -> None:
        for step in planned:
            if not isinstance(step, steps.Send):
                self._sender.pause()
            self._perform(step)

    def _perform(self, step: steps.Step) -> None:
        tester = self._tester
        match step:
            case steps.Send():
                # The console and the link are not ordered against each other.
                if self._observer.transmitter.held:
                    tester.await_answers()
                self._sender.send(step)
            case steps.Burst():
                self._sender.burst(step)
            case steps.Request():
                self._requester.request(step)
            case steps.Acknowledge():
                self._requester.acknowledge(step)
            case steps.Queue():
                self._requester.queue(step)
            case steps.Console():
                self._control(Control(step.console))
            case steps.Set():
                milliseconds = whole_ms(steps.duration_ns(step.to, tester.bench.timing.by_name()))
                for named in step.set:
                    for name in LIFETIME_OF.values() if named == "lifetimes" else [named]:
                        self._requester.tell(SetTimer(name, milliseconds))
            case steps.Wait():
                self._wait(step.wait)
            case steps.Codes():
                self._codes(step)
            case steps.Restart():
                self._restart()

    def _open(self, greet: bool) -> bool:
        tester = self._tester
        by_console = self._observer.setup.driven_by == "console"
        if greet:
            # An earlier run may have been killed with the device held, or still talking.
            tester.memory.held |= by_console
            self._undo()
            tester.wait(self._observer.windows.quiet_ns)
        tester.wait(0)
        alive = self._sender.probe("opening")
        if not alive and by_console and tester.memory.was_alive and "reset" not in tester.bench.device.waive:
            # The last scenario has failed the device for hanging; the others still deserve a verdict.
            self._requester.tell(Control.RESET)
            tester.await_answers()
            alive = self._sender.probe("opening")
        tester.memory.was_alive, tester.strict = alive, True
        return alive

    def _close(self, alive: bool) -> None:
        tester = self._tester
        tester.strict = False
        if self._observer.transmitter.held:
            self._requester.tell(Control.RELEASE)
        tester.settle()
        self._undo()
        if alive:
            self._sender.probe("closing")
        tester.remember_for_later()
        tester.note("end")

    def _note_early_end(self, trouble: Exception) -> None:
        if isinstance(trouble, BenchLostError):
            raise trouble
        event = {Unsupported: "skip", NobodyActed: "disturbance"}.get(type(trouble), "error")
        self._tester.note(event, str(trouble))
        self._tester.strict = False
        self._tester.plans.clear()
        if isinstance(trouble, NobodyActed):
            self._tester.observer.from_device.requests.pop()

    def _undo(self) -> None:
        memory = self._tester.memory
        for line in memory.undoing(self._tester.bench):
            self._requester.tell(line)
        self._tester.await_answers()
        memory.held = False
        memory.changed_timers.clear()

    def _abandon(self, trouble: BaseException) -> None:
        """Undoes `hold` and `set` without the trace, which may be the very thing that failed."""
        tester, station = self._tester, self._tester.station
        lines = tester.memory.undoing(tester.bench)
        unanswered = len(lines) + tester.unanswered_count()
        with suppress(BenchError):
            for line in lines:
                station.write_line(format_line(line))
            deadline_ns = station.now_ns() + self._observer.windows.console_within_ns
            while lines and unanswered and station.now_ns() < deadline_ns:
                arrival = station.receive(deadline_ns)
                unanswered -= isinstance(arrival, Line) and isinstance(parse_device_line(arrival.text), Reply)
        tester.remember_for_later()
        if isinstance(trouble, Interrupted | KeyboardInterrupt):
            tester.note("interrupted")
        elif isinstance(trouble, BenchError):
            tester.note("error", str(trouble))

    def _control(self, control: Control) -> None:
        tester = self._tester
        if control is Control.RELEASE:
            # What was queued must be in line, and the hold in force, for the order to be judged.
            tester.await_answers()
            tester.wait(self._observer.windows.grace_ns)
        self._requester.tell(control)
        if control is Control.RESET:
            tester.await_answers()
            tester.memory.changed_timers.clear()

    def _wait(self, duration: str) -> None:
        tester, delays = self._tester, self._observer.delays
        if self._observer.transmitter.held:
            # Only the answers show when the queued packets began to age.
            tester.await_answers()
        if duration == "settled":
            tester.settle()
        else:
            tester.wait(
                steps.duration_ns(duration, tester.bench.timing.by_name(delays.link_ns, delays.console_ns))
            )

    def _codes(self, step: steps.Codes) -> None:
        codes: list[tuple[int, Role | None]] = [(value, None) for value in _INTERRUPTS]
        if step.codes == "time":
            codes = [((_FIRST_TIME_CODE + at) % 64, None if at else "priming") for at in range(64)]
        for value, role in codes:
            if step.to == "device":
                self._tester.send_code(value, role)
            else:
                self._requester.tell(SendCode(value), role)
            self._tester.wait(_CODE_PACE_NS + self._observer.delays.line_ns(0))
        self._tester.await_answers()
        self._tester.settle()

    def _restart(self) -> None:
        tester = self._tester
        tester.settle()
        tester.restart_link()
        if not tester.wait(_LINK_START_NS, lambda: not tester.restarting):
            raise BenchLostError("the link did not run again after a restart")
        tester.wait(self._observer.windows.ack_within_ns)
