"""What the `play` step sends: sound characters within the credit, and every kind of spoiled one."""

from collections.abc import Iterator
from itertools import count

from stptester.errors import Unsupported
from stptester.spacewire.observer.host import TIME_VALUES
from stptester.spacewire.tester.peer import Peer
from stptester.spacewire.tester.steps import Play
from stptester.spacewire.wire.symbols import (
    CREDIT_PER_FCT,
    DATA,
    MOST_CREDIT,
    SPOILT,
    STROBE,
    TIME_CODE,
    Symbol,
)

#: The largest receive FIFO that the tester fills.
MOST_NCHARS_TO_FILL = 20_000

_CONTROLS = {"null": Symbol.NULL, "fct": Symbol.FCT, "eop": Symbol.EOP, "eep": Symbol.EEP, "esc": Symbol.ESC}
_TIME_STEPS = {"time-code": 1, "same-time-code": 0, "later-time-code": 6}
#: An FCT, a data character, ESC ESC and wrong parity bits, but no NULL. Some receivers take bits in pairs.
_JUNK = "010010010101010111011100001100"
#: Each follows an FCT. More FCTs follow it, which are legal to a receiver that took it for a NULL.
_FALSE_NULLS = {"false-null-1": "111101000", "false-null-2": "011111000", "false-null-3": "011101001"}
_FCT_BITS = "0100"
_SLOW_BIT_NS = 500
_LONE_EDGE_NS = 2000


def payload() -> Iterator[int]:
    """Each value once in 256, with all bits in use from the start."""
    return (n * 37 % 256 for n in count(3))


class Player:
    def __init__(self, peer: Peer, max_rate: float) -> None:
        self._peer, self._link, self._encoder = peer, peer.link, peer.encoder
        self._max_rate = max_rate
        self._to_design = payload()
        self._time = 0

    def play(self, step: Play) -> bool:
        """False if it had to stop for lack of credit."""
        encoder = self._encoder
        encoder.start()
        if step.rate:
            encoder.set_rate(self._max_rate if isinstance(step.rate, str) else step.rate)
        unplayed_nchars = 0
        for token in step.play * step.times:
            if token.removeprefix("bad-") in ("data", "eop", "eep") and self._link.is_running:
                if unplayed_nchars >= self._link.granted:
                    if not self._await_credit(self._peer.host_ns):
                        return False
                    unplayed_nchars = 0
                unplayed_nchars += 1
            self._queue(token, step.pause_ns)
        self._peer.flush()
        return True

    def _queue(self, token: str, pause_ns: int) -> None:
        encoder, plain = self._encoder, token.removeprefix("bad-")
        if token == "overrun" and self._link.granted > 0:
            raise Unsupported(
                "this test needs a full receive FIFO, but the design still grants credit after up to"
                f" {MOST_NCHARS_TO_FILL:,} N-Chars"
            )
        if token == "overflow":
            for _ in range((MOST_CREDIT - self._link.credit) // CREDIT_PER_FCT + 1):
                encoder.send(Symbol.FCT)
        elif token == "pause":
            encoder.send(Symbol.NULL)  # Its parity bit vouches for what came before.
            encoder.note("pause", pause_ns)
            encoder.pause(pause_ns)
            encoder.send(Symbol.NULL)
        elif token == "bad-esc":
            encoder.character(Symbol.ESC)
            encoder.spoil_next_parity()
            encoder.character(Symbol.FCT)
        elif token.startswith("esc-"):
            encoder.character(Symbol.ESC)
            encoder.character(_CONTROLS[token.removeprefix("esc-")])
            encoder.note("sent", Symbol.ESCAPE_ERROR)
        elif plain in _TIME_STEPS:
            self._time = (self._time + _TIME_STEPS[plain]) % TIME_VALUES
            self._send(TIME_CODE + self._time, is_spoilt=token != plain)
        elif plain in ("data", "overrun", *_CONTROLS):
            self._send(_CONTROLS.get(plain) or next(self._to_design), is_spoilt=token != plain)
        else:
            self._queue_noise(token)

    def _send(self, symbol: int, is_spoilt: bool) -> None:
        self._encoder.send(symbol + SPOILT if is_spoilt else symbol)
        if is_spoilt:
            self._encoder.send(Symbol.NULL)

    def _queue_noise(self, token: str) -> None:
        encoder = self._encoder
        if token == "junk":
            self._queue_junk(_JUNK)
        elif token == "lone-edge":
            encoder.bits("0")
            encoder.note("sent", Symbol.LONE_EDGE)
            encoder.pause(self._peer.drop_ns if self._link.pins.is_sending else _LONE_EDGE_NS)
            encoder.bits("0")
        elif token == "both-edges":
            encoder.flip(DATA | STROBE)
            encoder.note("sent", Symbol.BOTH_EDGES)
            encoder.send(Symbol.NULL)
            encoder.break_off()
        else:
            bits, last_parity = _FALSE_NULLS[token][:-1], _FALSE_NULLS[token][-1]
            self._queue_junk(_FCT_BITS)
            encoder.bits(bits)
            encoder.note("sent", Symbol.FALSE_NULL)
            # Slowly, so that a receiver that took it for a NULL has time to answer.
            for bit in last_parity + _FCT_BITS[1:]:
                encoder.pause(_SLOW_BIT_NS)
                encoder.bits(bit)
            self._queue_junk(_FCT_BITS * 4)

    def _queue_junk(self, bits: str) -> None:
        """It is noted at its first bit too, since the design may stop before its last."""
        for part in (bits[0], bits[1:]):
            self._encoder.bits(part)
            self._encoder.note("sent", Symbol.JUNK)

    def fill(self) -> None:
        """Uses all credit, with whole packets, but the last is left open."""
        for _ in range(MOST_NCHARS_TO_FILL // CREDIT_PER_FCT):
            if not self._await_credit(2 * self._peer.drop_ns):
                return
            for left in range(min(self._link.granted, CREDIT_PER_FCT), 0, -1):
                self._encoder.send(Symbol.EOP if left == 4 else next(self._to_design))
        self._peer.flush()

    def _await_credit(self, ns: int) -> bool:
        self._peer.flush()
        link = self._link
        return self._peer.run_for(ns, lambda: link.granted > 0 or not link.is_running) and link.is_running
