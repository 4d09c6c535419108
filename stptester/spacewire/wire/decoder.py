"""The design's bits into characters."""

from typing import NamedTuple

from stptester.spacewire.wire.symbols import CONTROL_BITS, NULL_BITS, TIME_CODE, Symbol

#: Two pins that fall at a stop look like two more bits. What is followed by this many was really sent.
CONFIRMING_EDGES = 3

_CONTROLS = {bits: symbol for symbol, bits in CONTROL_BITS.items()}


class Character(NamedTuple):
    symbol: int
    from_ns: int
    to_ns: int


class Decoder:
    """For one transmission. It gives a character only once the next parity bit has vouched for it."""

    def __init__(self) -> None:
        self._synchronised = False
        self._bits = ""
        self._times: list[int] = []
        #: The last character's data bits, which the next parity bit covers.
        self._payload = ""
        self._held: tuple[int, int] | None = None
        self._escape_ns: int | None = None
        self._suspect: Character | None = None
        self._edges_to_confirm = 0

    def take(self, t: int, bit: str) -> Character | None:
        self._bits += bit
        self._times.append(t)
        if not self._synchronised:
            self._look_for_null()
        elif len(self._bits) == 2:
            return self._check_parity(t)
        elif len(self._bits) == (4 if self._bits[1:2] == "1" else 10):
            self._hold()
        self._edges_to_confirm -= 1
        return self._suspect if self._edges_to_confirm == 0 else None

    def _look_for_null(self) -> None:
        self._bits, self._times = self._bits[-len(NULL_BITS) :], self._times[-len(NULL_BITS) :]
        if self._bits.endswith(NULL_BITS[1:]):
            self._synchronised, self._held = True, (Symbol.NULL, self._times[0])
            self._bits, self._times = "", []

    def _check_parity(self, t: int) -> Character | None:
        held, self._held = self._held, None
        if (self._payload + self._bits).count("1") % 2 == 0:
            self._suspect = Character(Symbol.PARITY_ERROR, held[1] if held else self._times[0], t)
            self._edges_to_confirm = CONFIRMING_EDGES
            return None
        return Character(*held, self._times[0]) if held else None

    def _hold(self) -> None:
        self._payload, from_ns, is_control = self._bits[2:], self._times[0], self._bits[1] == "1"
        self._bits, self._times = "", []
        symbol = _CONTROLS[self._payload] if is_control else int(self._payload[::-1], 2)
        if self._escape_ns is not None:
            pair = Symbol.NULL if symbol == Symbol.FCT else Symbol.ESCAPE_ERROR
            self._held, self._escape_ns = (pair if is_control else TIME_CODE + symbol, self._escape_ns), None
        elif symbol == Symbol.ESC:
            self._escape_ns = from_ns
        else:
            self._held = symbol, from_ns
