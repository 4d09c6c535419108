"""The tester's characters, sound or spoiled, into timed edges."""

from collections import deque

from stptester.records import Signal
from stptester.spacewire.wire.symbols import (
    CONTROL_BITS,
    DATA,
    SPOILT,
    STROBE,
    TIME_CODE,
    Symbol,
    is_time_code,
)

START_RATE_MBIT_S = 10
_FALL_PS = 100_000


class Encoder:
    """Edges are queued ahead of their time. While it is on, NULLs fill whatever time is left."""

    def __init__(self) -> None:
        self.is_on = False
        self._now_ps = self._next_ps = self._last_ps = 0
        self._bit_ps = 0
        self._level = self._played_level = self._ones = 0
        self._spoil_next = False
        self._edges: deque[tuple[int, int]] = deque()
        self._notes: deque[Signal] = deque()
        self.set_rate(START_RATE_MBIT_S)

    @property
    def busy_until_ns(self) -> int:
        return self._last_ps // 1000 + 1

    def set_rate(self, mbit_s: float) -> None:
        self._bit_ps = round(1e6 / mbit_s)

    def start(self, at_ns: int = 0) -> None:
        if not self.is_on:
            self.is_on, self._ones, self._spoil_next = True, 0, False
            self._next_ps = max(self._next_ps, self._now_ps, at_ns * 1000)

    def send(self, symbol: int) -> None:
        plain = symbol & ~SPOILT
        if plain == Symbol.NULL or is_time_code(plain):
            self.character(Symbol.ESC)
            self.character(Symbol.FCT if plain == Symbol.NULL else plain - TIME_CODE)
        else:
            self.character(plain)
        self.note("sent", symbol)
        self._spoil_next = symbol != plain

    def character(self, symbol: int) -> None:
        flag = int(symbol in CONTROL_BITS)
        payload = CONTROL_BITS[symbol] if flag else f"{symbol:08b}"[::-1]
        self.bits(f"{(1 + self._ones + flag + self._spoil_next) % 2}{flag}")
        if self._spoil_next:
            self.note("sent", Symbol.PARITY_ERROR)
        self.bits(payload)
        self._ones, self._spoil_next = payload.count("1"), False

    def spoil_next_parity(self) -> None:
        self._spoil_next = True

    def bits(self, bits: str) -> None:
        for bit in bits:
            self.flip(STROBE if (bit == "1") == bool(self._level & DATA) else DATA)

    def flip(self, pins: int) -> None:
        self._level ^= pins
        self._edges.append((self._next_ps, self._level))
        self._last_ps, self._next_ps = self._next_ps, self._next_ps + self._bit_ps

    def pause(self, ns: int) -> None:
        """So long from the last edge to the next."""
        self._next_ps = max(self._last_ps + ns * 1000, self._now_ps)

    def note(self, name: str, value: int) -> None:
        """At the time of the last edge, or now if that has passed."""
        self._notes.append((max(self._last_ps, self._now_ps) // 1000, name, value))

    def break_off(self) -> int:
        """Gives the time of the parity error."""
        self.bits(f"{self._ones % 2 ^ 1}1")
        self.note("sent", Symbol.BREAK)
        error_ns = self._last_ps // 1000
        self.bits("110100")
        self.stop()
        return error_ns

    def stop(self) -> None:
        """A legal peer returns both pins to 0, one after the other."""
        self.is_on, self._bit_ps = False, _FALL_PS
        for pin in (STROBE, DATA):
            if self._level & pin:
                self.flip(pin)
        self.set_rate(START_RATE_MBIT_S)

    def stop_at_once(self) -> None:
        self._edges.clear()
        self._notes.clear()
        self._level, self._next_ps, self._last_ps = self._played_level, self._now_ps + _FALL_PS, self._now_ps
        self.stop()

    def until(self, end_ns: int) -> tuple[list[tuple[int, int]], list[Signal]]:
        """The edges before this time, in ps from the last call's, and what to record of them."""
        end_ps = end_ns * 1000
        while self.is_on and self._next_ps < end_ps:
            self.send(Symbol.NULL)
        edges: list[tuple[int, int]] = []
        signals: list[Signal] = []
        while self._edges and self._edges[0][0] < end_ps:
            at_ps, self._played_level = self._edges.popleft()
            edges.append((at_ps - self._now_ps, self._played_level))
            signals.append((at_ps // 1000, "tester", self._played_level))
        while self._notes and self._notes[0][0] < end_ns:
            signals.append(self._notes.popleft())
        self._now_ps = end_ps
        return edges, signals
