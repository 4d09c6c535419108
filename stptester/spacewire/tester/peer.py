"""The tester as the far end of the link, and as the codec's host, in lock step with the simulator."""

from collections.abc import Callable
from operator import itemgetter
from threading import Event

from spwlink import LinkError, Packet
from spwlink.hdl.edges import UNKNOWN, EdgeLink
from stptester.errors import BenchLostError
from stptester.records import Record, Signal
from stptester.spacewire.observer.link import OVERDUE_NS, READY_NS
from stptester.spacewire.observer.observer import PinObserver
from stptester.spacewire.settings import Bench
from stptester.spacewire.tester.steps import Enter
from stptester.spacewire.wire import limits
from stptester.spacewire.wire.encoder import Encoder
from stptester.spacewire.wire.symbols import Controls, Symbol
from stptester.station.station import Station, bench_error
from stptester.station.traffic import Recording, Traffic
from stptester.text import format_us

#: The tester reacts to the design this much late at most.
_STEP_NS = 800
#: Later in Started than this, a handshake waits for the next start.
_FRESH_START_NS = 4000
#: A design is given so long to enter Run and to send its first FCTs.
_SETTLING_NS = 3200
_FIRST_NULL_NS = 1200
_ORDERS = {"offered": 0, "tick": 2, "controls": 3}


class Peer(Traffic[PinObserver]):
    def __init__(self, bench: Bench, station: Station, recording: Recording, stop: Event) -> None:
        super().__init__(station, PinObserver(bench), recording, stop)
        assert isinstance(station.link, EdgeLink)
        self.edges, self.link, self.encoder = station.link, self.observer.link, Encoder()
        self._timing = bench.timing
        #: Which inputs of spw_link have a known level, once its clock has run: 1 for data, 2 for ticks.
        self.driven: int | None = None
        self._marks: list[Signal] = []
        self._orders = bytearray()

    def mark(self, name: str, value: int = 0) -> None:
        """Records what the tester does now. An order for the host side goes out with the next step."""
        self._marks.append((self.now_ns(), name, int(value)))
        if name in _ORDERS:
            self._orders += bytes([_ORDERS[name] + value // 256, value % 256])

    def set_controls(self, controls: Controls) -> None:
        if controls != self.link.controls:
            self.mark("controls", controls)
            self.run_for(_STEP_NS)

    def run_for(self, ns: int, done: Callable[[], object] = bool) -> bool:
        """Gives whether it was `done` in that time."""
        end_ns = self.now_ns() + ns
        while not done():
            if self.now_ns() >= end_ns:
                return False
            self._step(min(end_ns - self.now_ns(), _STEP_NS))
        return True

    def flush(self) -> None:
        """Until all that is queued has been sent, or the design has stopped."""
        encoder, was_on = self.encoder, self.encoder.is_on
        self.run_for(encoder.busy_until_ns - self.now_ns(), lambda: was_on and not encoder.is_on)

    @property
    def drop_ns(self) -> int:
        """How long it takes to be sure whether the design drops the link."""
        return self._timing.drop_within + self.observer.delay_ns + limits.SILENCE_NS + 1

    @property
    def host_ns(self) -> int:
        return self._timing.host_within + self.observer.delay_ns

    def await_reaction(self) -> None:
        """Nothing else must happen while the design may still react to an error."""
        link, pins = self.link, self.link.pins
        if link.is_provoked:
            was_sending = pins.is_sending
            left_ns = link.provoked_ns + (self.drop_ns if was_sending else READY_NS) - self.now_ns()
            self.run_for(left_ns, lambda: pins.is_sending != was_sending)

    def break_link(self) -> int:
        """Returns once the design is silent, if it ever is. Gives the time of the tester's error."""
        error_ns = self.encoder.break_off() if self.encoder.is_on else self.now_ns()
        self.flush()
        self.run_for(OVERDUE_NS, lambda: not self.link.pins.is_sending)
        return error_ns

    def call_out(self, done: Callable[[], object]) -> bool:
        """One try of a legal peer: it gives the design time to start by itself, and then sends NULLs."""
        pins = self.link.pins
        if not self.encoder.is_on:
            quiet_since_ns = max(pins.last_edge_ns, self.encoder.busy_until_ns)
            self.run_for(quiet_since_ns + READY_NS - self.now_ns(), lambda: pins.is_sending)
            self.encoder.start()
        if self.run_for(READY_NS, lambda: done() or not self.encoder.is_on) and self.encoder.is_on:
            return True
        self.break_link()
        return False

    def connect(self, step: Enter, closing: bool = False) -> bool:
        link, pins = self.link, self.link.pins
        self.await_reaction()
        is_stale = not self.encoder.is_on and self.now_ns() - pins.start_ns > _FRESH_START_NS
        if pins.is_sending and (link.is_running or link.is_provoked or is_stale):
            self.break_link()
            if pins.is_sending:
                return False
        if step.enter == "run":
            self.mark("handshake", closing)
        end_ns = self.now_ns() + self._timing.connect_within
        while self.now_ns() <= end_ns:
            if self._try_to_connect(step):
                return True
        return False

    def _try_to_connect(self, step: Enter) -> bool:
        link, encoder = self.link, self.encoder
        encoder.set_rate(step.rate)
        if step.prompt and not encoder.is_on and self.run_for(READY_NS, lambda: link.pins.is_sending):
            self.run_for(_FIRST_NULL_NS)  # A legal peer sends no FCT until it has heard a NULL.
            encoder.start()
        elif not self.call_out(lambda: link.pins.is_sending if step.prompt else link.has_sent_fct):
            return False
        if step.enter == "connecting":
            return True
        if step.prompt:
            encoder.send(Symbol.NULL)
        for _ in range(step.fcts):
            encoder.send(Symbol.FCT)
        self.flush()
        self.run_for(self.drop_ns, lambda: link.is_running or not encoder.is_on)
        self.run_for(_SETTLING_NS, lambda: not encoder.is_on)
        if link.is_running and not link.is_provoked:
            return True
        self.break_link()
        return False

    def _step(self, ns: int) -> None:
        self._require_running()
        link, end_ns, began_ns = self.link, self.now_ns() + ns, self.station.now_ns() - self.now_ns()
        edges, ours = self.encoder.until(end_ns)
        try:
            theirs = self.edges.play(edges, ns, bytes(self._orders))
        except LinkError as error:
            raise bench_error("link", error) from error
        signals = [*self._marks, *ours, *((t - began_ns, name, value) for t, name, value in theirs)]
        self._marks, self._orders = [], bytearray()
        self._note_messages()
        was_sending, due_ns = link.pins.is_sending, link.due_ns()
        if signals or (due_ns is not None and due_ns < end_ns):
            signals = sorted(signals, key=itemgetter(0)) or [(end_ns, "clock", 0)]
            self.observe(Record("log", end_ns, dir="inside", signals=tuple(signals)))
        for t, name, value in theirs:
            if name == "driven":
                self.driven = value
            elif name == "design" and value == UNKNOWN and link.pins.starts and t > link.pins.start_ns:
                raise BenchLostError(f"the design drove an unknown level (X, U or Z) at {format_us(t)}")
        if was_sending and not link.pins.is_sending and self.encoder.is_on:
            self.encoder.stop_at_once()

    def _serve_packet(self, t: int, arrived: Packet) -> None:
        raise AssertionError("no packet arrives at the pins")
