"""The design's state machine, followed from what passes on the wire in both directions."""

from collections.abc import Iterable, Iterator

from spwlink.hdl.edges import UNKNOWN
from stptester.spacewire.observer.facts import Fact, allowed, timed
from stptester.spacewire.observer.host import TIME_VALUES, Received, Ticks, Transmitted
from stptester.spacewire.observer.pins import REST_NS, Pins
from stptester.spacewire.settings import SpaceWireSettings
from stptester.spacewire.wire import limits
from stptester.spacewire.wire.decoder import Decoder
from stptester.spacewire.wire.symbols import (
    CREDIT_PER_FCT,
    DATA,
    MOST_CREDIT,
    SPOILT,
    Controls,
    Symbol,
    is_nchar,
    is_time_code,
    name_of,
)
from stptester.text import format_us

#: A time-out or a start that has not come after so long is told as missing.
OVERDUE_NS = 30_000
#: From the last edge, when every design is in ErrorWait and when it has left it.
ERROR_WAIT_NS, READY_NS = 8000, 22_500
#: What the tester did this shortly before a start may take effect only after it.
_RACE_NS = 3000
#: A NULL that comes later than this in Started may lose the race against the time-out.
_LATEST_NULL_NS = 10_600
#: So many N-Chars may be on their way out when the host asks for a time-code, if it has had 1 us to cross.
_NCHARS_IN_FLIGHT = 3

_ATOMS: dict[int, str] = {
    Symbol.NULL: "null",
    Symbol.FCT: "fct",
    Symbol.PARITY_ERROR: "parity_error",
    Symbol.ESCAPE_ERROR: "escape_error",
    Symbol.JUNK: "junk",
    Symbol.FALSE_NULL: "false_null",
    Symbol.LONE_EDGE: "lone_edge",
    Symbol.BOTH_EDGES: "both_edges",
}
_NOTES = {
    "snd fct credit_error": "this FCT takes the design's credit past 56",
    "snd nchar credit_error": "the design has granted no credit for this N-Char",
}


def _atom_of(symbol: int) -> str:
    return "nchar" if is_nchar(symbol) else "time_code" if is_time_code(symbol) else _ATOMS.get(symbol, "")


class LinkModel:
    """Each method tells a fact before it acts on it, so that the fact has the state in which it happened."""

    def __init__(self, settings: SpaceWireSettings) -> None:
        self._settings = settings
        self.pins = Pins(limits.LONGEST_FALL_NS[str(settings.issue)])
        self.received, self.transmitted = Received(), Transmitted()
        self.ticks = Ticks(bars_repeats=str(settings.issue) == "2008")
        self.controls = settings.usual_controls
        self.is_provoked = self._has_left_run = self._has_stalled = False
        self.provoked_ns = -_RACE_NS
        #: Whether nothing in this silence can have put off its start.
        self.is_calm = False
        self._decoder = Decoder()
        self._last = {"snd": 0, "rcv": 0}
        #: When the host asked for the time-code that is due.
        self.tick_ns: int | None = None
        self._early_tick = False
        self._overtakers = 0
        self._reset()

    def _reset(self) -> None:
        #: How many N-Chars the design may send, and how many it has asked for.
        self.credit = self.granted = 0
        self.has_sent_fct = self._has_our_fct = self._carried_nchars = False
        self._after_junk = self._timer_is_told = False
        self.null_ns: int | None = None

    @property
    def is_running(self) -> bool:
        return self.pins.is_sending and self.has_sent_fct and self._has_our_fct

    def state(self, t: int) -> str:
        """Empty between two states, where the timers' tolerances leave it open."""
        if self.pins.is_sending:
            return "run" if self.is_running else "started" if self.null_ns is None else "connecting"
        since_ns = t - self.pins.last_edge_ns
        if not self.pins.starts or self.provoked_ns > self.pins.last_edge_ns + REST_NS:
            return ""
        if ERROR_WAIT_NS <= since_ns < limits.RESTART.low_ns - self._finishing_ns():
            return "error_wait"
        return "error_reset" if since_ns <= REST_NS else "ready" if since_ns >= READY_NS else ""

    def atoms(self, t: int) -> list[str]:
        flags = {
            self.state(t): True,
            "provoked": self.is_provoked,
            "after_junk": self._after_junk,
            "again": self._has_left_run,
            "stalled": self._has_stalled,
            "auto_start": self._is_automatic(),
        }
        return [atom for atom, holds in flags.items() if atom and holds]

    def due_ns(self) -> int | None:
        """When the next thing happens by the passing of time alone."""
        pins = self.pins
        if pins.is_sending or pins.is_falling:
            return pins.last_edge_ns + (limits.SILENCE_NS if pins.is_sending else REST_NS)
        return pins.last_edge_ns + 2 * OVERDUE_NS if self.is_calm and self._holds_link_start() else None

    def expire(self, t: int) -> Iterator[Fact]:
        if self.pins.is_sending:
            yield from self._stop()
        elif self.pins.is_falling:
            yield self.pins.rest()
        else:
            self.is_calm = False
            yield Fact("in", f"no start for {format_us(2 * OVERDUE_NS)}", "waited", allowed(limits.RESTART))

    def design_changed(self, t: int, level: int) -> Iterator[Fact]:
        if level in (UNKNOWN, self.pins.level):
            return
        if self.pins.is_start(t, level):
            yield from self._start(t)
        yield from self.pins.change(t, level)
        if self.pins.is_sending:
            if character := self._decoder.take(t, str(level // DATA)):
                yield from self._design_sent(t, character.symbol)
            if self._is_timing() and t - self._timer_began_ns() > OVERDUE_NS:
                self._timer_is_told = True
                yield Fact(
                    "in", f"no time-out for {format_us(OVERDUE_NS)}", "timeout", allowed(limits.STARTED)
                )

    def tester_changed(self, t: int) -> None:
        if not self.pins.is_sending and t > self.pins.last_edge_ns + REST_NS:
            self.is_calm = False

    def tester_sent(self, t: int, marked: int) -> Iterator[Fact]:
        symbol = marked & ~SPOILT
        atoms, state = f"snd {_atom_of(symbol)}", self.state(t)
        if symbol == Symbol.NULL:
            if self.null_ns is None and state != "error_reset":
                self.null_ns = t
                if state == "started" and t - self.pins.start_ns > _LATEST_NULL_NS:
                    self.provoke(t)
        elif symbol in (Symbol.JUNK, Symbol.FALSE_NULL):
            self._after_junk = True
        elif symbol == Symbol.FCT or is_nchar(symbol) or is_time_code(symbol):
            atoms += self._tester_character(symbol, state, is_spoilt=marked != symbol)
        if symbol != Symbol.NULL or self._last["snd"] != Symbol.NULL:
            yield Fact("out", name_of(symbol), atoms, _NOTES.get(atoms, ""))
        self._last["snd"] = symbol
        if atoms.endswith(("_error", "out_of_turn")) or Symbol.LONE_EDGE <= symbol <= Symbol.BREAK:
            self.provoke(t)
        elif symbol == Symbol.FCT and not self._has_our_fct:
            yield from self._unprovoked(self.pins.pace())
            self._has_our_fct = True
            yield from self._run_begins()

    def tester_paused(self, t: int, ns: int) -> Iterator[Fact]:
        atom = "gap" if ns < limits.DISCONNECT.low_ns else "disconnect" if ns > limits.SILENCE_NS else ""
        yield Fact("out", f"no edge for {format_us(ns)}", f"snd {atom}")
        if atom != "gap":
            self.provoke(t)

    def host_ticked(self, t: int) -> Fact:
        self.tick_ns, self._overtakers = t if self.is_running else None, 0
        self._early_tick = not self.is_running
        return Fact("inside", "the host asks for a time-code", "tick")

    def host_set(self, t: int, controls: Controls) -> Iterator[Fact]:
        changed, self.controls, self.is_calm = controls ^ self.controls, controls, False
        self._has_stalled |= Controls.READ not in controls
        text = f"the host sets {(controls.name or 'none').lower().replace('|', ', ')}"
        yield Fact("inside", text, "disable" if Controls.DISABLE in controls else "")
        # By the issue of 2008, a link that may no longer start can count as disabled.
        if changed & ~Controls.READ and self.pins.is_sending:
            self.provoke(t)

    def provoke(self, t: int) -> None:
        if self.is_running:
            self.received.break_off()
            self._has_left_run = True
        if not self.pins.is_sending:
            self.null_ns = None
        self.is_provoked, self.provoked_ns = True, t

    def _tester_character(self, symbol: int, state: str, is_spoilt: bool) -> str:
        """Gives the atom of the error that it is, if any."""
        early = state != "run" and not (symbol == Symbol.FCT and state == "connecting")
        premature = "premature from_connecting" if state == "connecting" else "premature from_error_wait"
        barred = premature if early else "unchecked" if is_spoilt else ""
        if symbol == Symbol.FCT:
            self.credit += 0 if early else CREDIT_PER_FCT
            if early or self.credit <= MOST_CREDIT:
                return " out_of_turn" if early else ""
            # An N-Char that is still on the wire may have made room.
            return " credit_error" if self._last["rcv"] == Symbol.NULL else " possible_error"
        if is_time_code(symbol):
            if barred:
                self.ticks.bar(symbol % TIME_VALUES, barred)
            else:
                self.ticks.sent(symbol % TIME_VALUES)
            return " out_of_turn" if early else ""
        self.granted, self._carried_nchars = self.granted - 1, True
        if barred:
            self.received.bar(symbol, barred)
        else:
            self.received.sent(symbol, optional=self.granted < 0)
        return " out_of_turn" if early else " credit_error" if self.granted < 0 else ""

    def _design_sent(self, t: int, symbol: int) -> Iterator[Fact]:
        atoms, note = f"rcv {_atom_of(symbol)}", ""
        if symbol == Symbol.FCT:
            self.granted += CREDIT_PER_FCT
            if self.granted > MOST_CREDIT:
                atoms, note = (
                    f"{atoms} credit_error",
                    f"the design has now granted credit for {self.granted} N-Chars; the limit is 56",
                )
        elif is_nchar(symbol):
            self.credit, self._carried_nchars = self.credit - 1, True
            if "data" in self._settings.connected:
                verdict, note = self.transmitted.judge(symbol)
                atoms += f" {verdict}"
            if self.credit < 0:
                atoms, note = f"{atoms} credit_error", "the design had no credit left"
            self._overtakers += self.tick_ns is not None and t > self.tick_ns + 1000
        elif is_time_code(symbol):
            if self._overtakers > _NCHARS_IN_FLIGHT:
                atoms, note = (
                    f"{atoms} overtaken",
                    f"{self._overtakers} N-Chars were sent before this time-code",
                )
            elif self._early_tick:
                atoms += " stale_time_code"
            self.tick_ns, self._overtakers, self.ticks.counter = None, 0, None
        if symbol != Symbol.NULL or self._last["rcv"] != Symbol.NULL:
            yield Fact("in", name_of(symbol), atoms, note)
        self._last["rcv"] = symbol
        if symbol == Symbol.FCT and not self.has_sent_fct:
            self.has_sent_fct = True
            yield from self._run_begins()

    def _run_begins(self) -> Iterator[Fact]:
        if self.is_running:
            yield Fact("in", "an FCT has gone each way", "")

    def _start(self, t: int) -> Iterator[Fact]:
        if self.pins.starts:
            yield self._waited(t - self.pins.last_edge_ns)
        atoms = "rcv starts" if self.pins.starts else "rcv starts alive opening"
        may_start = Controls.LINK_START in self.controls or (
            self._is_automatic() and self.null_ns is not None
        )
        atoms += " enabled" if may_start and Controls.DISABLE not in self.controls else ""
        is_too_soon = self.is_provoked and t - self.provoked_ns < limits.RESTART.low_ns
        note = (
            f"the design started too soon to have reset on the error at {format_us(self.provoked_ns)}"
            if is_too_soon
            else ""
        )
        self.is_provoked, self.is_calm = t - self.provoked_ns < _RACE_NS, False
        self.granted = self._last["rcv"] = 0
        self._decoder = Decoder()
        self.pins.start(t)
        yield Fact("in", "first edge", atoms, note)

    def _waited(self, ns: int) -> Fact:
        fact = timed("waited", ns, limits.RESTART._replace(below_ns=self._finishing_ns()))
        is_late = ns > limits.RESTART.low_ns and bool(fact.note)
        if ns < limits.RESTART.low_ns or (self.is_calm and (self._holds_link_start() or not is_late)):
            return fact
        atoms = "waited on_time unhurried" if self.is_calm and is_late else "waited on_time"
        return Fact("in", fact.text, atoms)

    def _stop(self) -> Iterator[Fact]:
        yield from self._unprovoked(self.pins.pace())
        if self._is_timing():
            timer = limits.STARTED if self.null_ns is None else limits.CONNECTING
            yield timed("timeout", self.pins.last_edge_ns - self._timer_began_ns(), timer)
        yield Fact("in", f"silent since {format_us(self.pins.last_edge_ns)}", "rcv stops")
        # It may first have to end a packet for its host, or to discard one.
        self.is_calm = self.controls == self._settings.usual_controls and not self._carried_nchars
        self._has_left_run |= self.is_running
        self.received.break_off()
        self.transmitted.break_off()
        self.ticks.counter = self.tick_ns = None
        self.is_provoked, self._last["snd"] = False, 0
        self.pins.stop()
        self._reset()

    def _unprovoked(self, facts: Iterable[Fact]) -> Iterator[Fact]:
        return (fact for fact in facts if not self.is_provoked)

    def _is_timing(self) -> bool:
        """Whether only a time-out can end this state."""
        return not (self._has_our_fct or self.is_provoked or self._after_junk or self._timer_is_told)

    def _timer_began_ns(self) -> int:
        return max(self.pins.start_ns, self.null_ns or 0)

    def _is_automatic(self) -> bool:
        return self.controls & (Controls.LINK_START | Controls.AUTO_START) == Controls.AUTO_START

    def _holds_link_start(self) -> bool:
        return self._settings.starts_by_itself

    def _finishing_ns(self) -> int:
        return limits.FINISHING_BITS * max(self.pins.bit_ns, 100)
