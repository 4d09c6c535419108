"""What went into the codec on one side, against what came out on the other."""

from collections import deque
from typing import NamedTuple

from stptester.spacewire.observer.facts import Fact
from stptester.spacewire.wire.symbols import END_MARKERS, Symbol, name_of

TIME_VALUES = 64

_WHY_BARRED = {
    "premature from_error_wait": "the N-Char or time-code was sent before the design had started",
    "premature from_connecting": "the N-Char or time-code was sent in Connecting",
    "unchecked": "that character's parity was wrong",
    "repeated": "that time-code repeats the last one",
}


class _Due(NamedTuple):
    value: int
    optional: bool = False


class _Queue(deque[_Due]):
    def take(self, value: int) -> bool:
        """Whether it is next, past any that may be missing."""
        while self and self[0].optional and self[0].value != value:
            self.popleft()
        if is_next := bool(self) and self[0].value == value:
            self.popleft()
        return is_next

    def owed(self) -> list[int]:
        return [each.value for each in self if not each.optional]


class Received:
    """N-Chars from the wire to the host."""

    def __init__(self) -> None:
        self.due = _Queue()
        #: What must not arrive, with the atom that says why.
        self._barred: dict[int, str] = {}
        self._wire_in_packet = self._host_in_packet = self._has_broken = False

    def sent(self, symbol: int, optional: bool = False) -> None:
        is_end = symbol in END_MARKERS
        self.due.append(_Due(symbol, optional or (is_end and not self._wire_in_packet)))
        self._wire_in_packet = not is_end
        self._barred.pop(symbol, None)

    def bar(self, symbol: int, atom: str) -> None:
        self._barred[symbol] = atom

    def break_off(self) -> None:
        """An open packet must end in EEP, and may lose its last character."""
        if self._wire_in_packet:
            if self.due:
                self.due[-1] = self.due[-1]._replace(optional=True)
            self.due.append(_Due(Symbol.EEP))
        self._wire_in_packet, self._has_broken = False, True

    def arrived(self, symbol: int) -> Fact:
        may_be_spare = symbol == Symbol.EEP and self._has_broken and not self._host_in_packet
        self._host_in_packet = symbol not in END_MARKERS
        text = f"the host receives {name_of(symbol)}"
        if self.due.take(symbol) or may_be_spare:
            return Fact("inside", text, "compared as_sent")
        atom = self._barred.get(symbol, "")
        expected = f"expected {name_of(self.due[0].value) if self.due else 'nothing'}"
        return Fact("inside", text, f"compared {atom}", _WHY_BARRED.get(atom, expected))


class Transmitted:
    """N-Chars from the host to the wire. The host offers whole packets, whose first bytes differ."""

    def __init__(self) -> None:
        self.due = _Queue()
        self._spilt: set[int] = set()
        self._in_packet = False

    def break_off(self) -> None:
        while self._in_packet and self.due:
            self._spilt.add(symbol := self.due.popleft().value)
            self._in_packet = symbol not in END_MARKERS
        self._in_packet = False
        self.due = _Queue(each._replace(optional=True) for each in self.due)

    def offered(self, symbol: int, is_running: bool) -> None:
        self.due.append(_Due(symbol, not is_running))

    def judge(self, symbol: int) -> tuple[str, str]:
        """The atoms and the note for an N-Char on the wire."""
        was_in_packet, self._in_packet = self._in_packet, symbol not in END_MARKERS
        atoms = "compared from_host"
        if not (was_in_packet or self._in_packet):
            return f"{atoms} as_sent", ""  # An empty packet harms nobody.
        while not was_in_packet and self.due and self.due[0].optional and self.due[0].value != symbol:
            if symbol in self._spilt:
                break
            atoms = "compared from_host discarded"
            while self.due and self.due.popleft().value not in END_MARKERS:
                pass
        if self.due and self.due[0].value == symbol:
            self.due.popleft()
            return f"{atoms} as_sent", ""
        if symbol in self._spilt:
            return atoms, (
                "this N-Char belongs to the packet that the link error interrupted, and should have been"
                " discarded"
            )
        return atoms, f"expected {name_of(self.due[0].value) if self.due else 'nothing'} from the host"


class Ticks:
    """Time-codes from the wire to the host."""

    def __init__(self, bars_repeats: bool) -> None:
        self.due = _Queue()
        #: The value of the design's time counter, if that is certain.
        self.counter: int | None = None
        self._bars_repeats = bars_repeats
        self._barred: dict[int, str] = {}

    def sent(self, value: int) -> None:
        """Only the next value must tick. Whether a codec or its host filters out the others is left free."""
        self._barred.pop(value, None)
        if value == self.counter and self._bars_repeats:
            self.bar(value, "repeated")
        else:
            self.due.append(_Due(value, self.counter is None or value != (self.counter + 1) % TIME_VALUES))
        self.counter = value

    def bar(self, value: int, atom: str) -> None:
        self._barred[value] = atom

    def arrived(self, value: int) -> Fact:
        text = f"the host gets a tick, with time {value}"
        if self.due.take(value):
            return Fact("inside", text, "tick_compared as_sent")
        atom = self._barred.get(value, "")
        expected = (
            f"expected {self.due[0].value}" if self.due else "no time-code with a new value had arrived"
        )
        return Fact("inside", text, f"tick_compared {atom}", _WHY_BARRED.get(atom, expected))


def still_owed(atom: str, what: str, owed: list[str]) -> Fact:
    if owed:
        return Fact("inside", f"{what}: {len(owed):,} missing", atom, f"the first is {owed[0]}")
    return Fact("inside", f"{what}: none missing", f"{atom} as_sent")
