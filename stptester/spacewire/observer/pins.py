"""What the design's two pins show by themselves: starts, stops, levels and the bit rate."""

from collections import deque
from collections.abc import Iterator

from stptester.spacewire.observer.facts import Fact, timed
from stptester.spacewire.wire import limits
from stptester.spacewire.wire.decoder import CONFIRMING_EDGES
from stptester.spacewire.wire.symbols import DATA, NULL_BITS, STROBE
from stptester.text import format_us

#: From the last edge; every design is still in ErrorReset then.
REST_NS = 4000
#: The rate is a mean over so many bits, since a fractional divider makes single bits uneven.
_AVERAGED_BITS = 16
#: Until its reset takes hold, a design may drive anything.
_POWER_UP_NS = 1000
_BOTH = DATA | STROBE


class Pins:
    def __init__(self, longest_fall_ns: int) -> None:
        self.is_sending = self.is_falling = False
        self.level = self.starts = self.start_ns = self.last_edge_ns = 0
        self.bit_ns = 100
        self._longest_fall_ns = longest_fall_ns
        #: The last edges, each as a time and a level.
        self._recent: deque[tuple[int, int]] = deque(maxlen=len(NULL_BITS) + 2)
        self._count = 0
        #: The times of the edges before Run, or None once it may be in Run.
        self._before_run: list[int] | None = None
        self._gap: tuple[int, int] | None = None

    def is_start(self, t: int, level: int) -> bool:
        """Until the first start, and just after a stop, a pin that falls is only being reset."""
        may_fall = self.is_falling or not self.starts
        return not self.is_sending and t > _POWER_UP_NS and bool(level & ~self.level or not may_fall)

    def start(self, t: int) -> None:
        self.is_sending, self.is_falling = True, False
        self.starts, self.start_ns, self.last_edge_ns = self.starts + 1, t, t
        self._count, self._before_run, self._gap = 0, [], None
        self._recent.clear()
        self._recent.append((t, self.level))

    def change(self, t: int, level: int) -> Iterator[Fact]:
        if level ^ self.level == _BOTH and self.starts:
            yield Fact("in", "data and strobe change at once", "rcv both_edges")
        self.level = level
        self._recent.append((t, level))
        if not self.is_sending:
            return
        self._count += 1
        if t - self.last_edge_ns > limits.LONGEST_BIT_NS:
            self._gap = self._gap or (self._count, t - self.last_edge_ns)
        self.last_edge_ns = t
        if self._before_run is not None:
            self._before_run.append(t)
        if self._gap and self._count == self._gap[0] + CONFIRMING_EDGES:
            text, self._gap = f"no edge for {format_us(self._gap[1])}", None
            yield Fact("in", text, "rcv gap", "that is slower than 2 Mbit/s")
        if self._count == len(NULL_BITS) + 2:
            yield self._first_bits()
        elif self._count % _AVERAGED_BITS == 0:
            self.bit_ns = (self._recent[-3][0] - self._recent[1][0]) // (len(self._recent) - 4)

    def stop(self) -> None:
        self.is_sending, self.is_falling = False, True

    def rest(self) -> Fact:
        self.is_falling = False
        if self.level:
            return Fact(
                "in",
                "transmitter stopped",
                "rests",
                f"{'data' if self.level & DATA else 'strobe'} stays high",
            )
        if (fall_ns := self._fall_ns()) > self._longest_fall_ns:
            note = f"the pins fell {fall_ns} ns apart; the limit is {self._longest_fall_ns} ns"
            return Fact("in", "transmitter stopped", "rests low slow_fall", note)
        return Fact("in", "transmitter stopped, with both pins low", "rests low")

    def pace(self) -> Iterator[Fact]:
        """Once for each start, when it stops or may enter Run. It gives the rate that is furthest off."""
        times, self._before_run = (self._before_run or [])[1:-CONFIRMING_EDGES], None
        if (bits := min(len(times) - 1, _AVERAGED_BITS)) >= len(NULL_BITS):
            periods = ((last - first) / bits for first, last in zip(times, times[bits:], strict=False))
            yield timed("paced", round(max(periods, key=lambda ns: abs(ns - 101))), limits.START_BIT)

    def _bits(self) -> str:
        return "".join(str(level // DATA) for _, level in self._recent)

    def _first_bits(self) -> Fact:
        bits, pin = self._bits()[: len(NULL_BITS)], "strobe" if self._recent[0][1] == STROBE else "data"
        if bits == NULL_BITS and pin == "strobe":
            return Fact("in", "first NULL", "first_bits null")
        note = f"expected a NULL, which is {NULL_BITS}, beginning on strobe"
        return Fact("in", f"first bits {bits}, beginning on {pin}", "first_bits", note)

    def _fall_ns(self) -> int:
        """0 unless it is certain that the last edge but one was no bit: it broke a row of NULLs."""
        if len(self._recent) < len(NULL_BITS) + 2 or self._recent[-3][1] != _BOTH:
            return 0
        bits, nulls = self._bits(), NULL_BITS * 3
        was_a_fall = bits[:-2] in nulls and bits[:-1] not in nulls
        return self._recent[-1][0] - self._recent[-2][0] if was_a_fall else 0
