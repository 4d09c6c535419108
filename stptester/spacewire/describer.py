"""The wire as lanes of a waveform, and an adapter's packets in words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from spwlink import Packet
from spwlink.hdl.edges import UNKNOWN
from stptester.protocol import Lane, Span
from stptester.records import Direction, Identity, Record, Signal, other_protocol
from stptester.spacewire.wire.decoder import Decoder
from stptester.spacewire.wire.limits import LONGEST_BIT_NS, SILENCE_NS
from stptester.spacewire.wire.symbols import DATA, SPOILT, STROBE, Symbol, name_of
from stptester.text import count_bytes, first_bytes, format_us


class _Dissection(NamedTuple):
    text: str
    identity: Identity
    fields: list[tuple[str, int]]
    right_addresses: int = 0


class Describer:
    roles: Mapping[str, str] = {}
    has_layout = False
    one_way_rules: tuple[str, ...] = ()
    unseen_effects: Mapping[str, str] = {}

    def dissect(self, data: bytes, eep: bool, direction: Direction | None) -> _Dissection:
        text = f"{count_bytes(len(data))} and {'EEP' if eep else 'EOP'}: {first_bytes(data, 8)}"
        return _Dissection(text, other_protocol(data, judged=False), [])

    def diagnose_once(self, whole: Packet) -> list[str]:
        return []

    def settings_for(self, data: bytes, direction: Direction | None) -> list[str]:
        return []


def lanes_of(records: Iterable[Record]) -> tuple[Lane, ...]:
    signals = [signal for record in records for signal in record.signals]
    design = [(t, level) for t, name, level in signals if name == "design" and level != UNKNOWN]
    tester = [(t, level) for t, name, level in signals if name == "tester"]
    if not design:
        return ()
    return (
        Lane("out", _pins(tester), sorted([*_tester_spans(signals), *_silences(tester, signals[-1][0])])),
        Lane("in", _pins(design), sorted([*_design_spans(design), *_silences(design, signals[-1][0])])),
    )


def _silences(levels: Sequence[tuple[int, int]], end_ns: int) -> Iterator[Span]:
    for from_ns, to_ns in pairwise([0, *(t for t, _ in levels), end_ns]):
        if to_ns - from_ns > LONGEST_BIT_NS:
            yield Span(from_ns, to_ns, f"no edge for {format_us(to_ns - from_ns)}", False)


def _pins(levels: Sequence[tuple[int, int]]) -> dict[str, tuple[tuple[int, int], ...]]:
    return {
        name: tuple((t, int(bool(level & pin))) for t, level in levels)
        for name, pin in (("D", DATA), ("S", STROBE))
    }


def _span(from_ns: int, to_ns: int, symbol: int) -> Span:
    return Span(from_ns, to_ns, name_of(symbol), Symbol.NULL < symbol & ~SPOILT <= Symbol.BREAK)


def _tester_spans(signals: Sequence[Signal]) -> Iterator[Span]:
    """A symbol is recorded at its last edge, and began with the first edge after the one before."""
    from_ns, last_ns = None, 0
    for t, name, value in signals:
        if name == "tester":
            from_ns, last_ns = t if from_ns is None or t - last_ns > LONGEST_BIT_NS else from_ns, t
        elif name == "sent":
            yield _span(t if from_ns is None else from_ns, t + 100, value)
            from_ns = None


def _design_spans(levels: Sequence[tuple[int, int]]) -> Iterator[Span]:
    decoder, last = Decoder(), (0, 0)
    for t, level in levels:
        if t - last[0] > SILENCE_NS:
            decoder = Decoder()
        if level != last[1] and (character := decoder.take(t, str(level // DATA))):
            yield _span(character.from_ns, character.to_ns, character.symbol)
        last = t, level
