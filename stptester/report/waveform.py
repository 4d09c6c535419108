"""The wire around a failure: as lines of text, and as shapes in SVG pixels."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from stptester.judge.results import TimelineEntry, Waveform
from stptester.protocol import Span
from stptester.text import Microseconds, format_us

LEFT, WIDTH = 120, 960
_PIN_HEIGHT = 14
_CHARACTER_WIDTH = 6
_TICK_NS = 1000


def entries(waveforms: Sequence[Waveform]) -> Iterator[TimelineEntry]:
    """The characters both ways, by the times at which they begin. A row of equal ones is one line."""
    found = []
    for lanes in zip(*(waveform.lanes for waveform in waveforms), strict=True):
        spans = dict.fromkeys(span for lane in lanes for span in lane.spans)
        for text, alike in groupby(spans, key=lambda span: span.text):
            first, *more = alike
            told = f"{text} x {len(more) + 1}, until {format_us(more[-1].to_ns)}" if more else text
            found.append(TimelineEntry(Microseconds(first.from_ns), told, lanes[0].direction))
    return iter(sorted(found, key=lambda entry: entry.t))


def x_of(waveform: Waveform, t: int) -> float:
    share = (t - waveform.from_ns) / (waveform.to_ns - waveform.from_ns)
    return round(LEFT + min(max(share, 0), 1) * (WIDTH - LEFT), 1)


def path_of(waveform: Waveform, levels: Sequence[tuple[int, int]]) -> str:
    """The first level is the one that the pin had before the waveform begins."""
    steps = "".join(f"H{x_of(waveform, t)}V{_PIN_HEIGHT * (1 - level)}" for t, level in levels[1:])
    return f"M{LEFT} {_PIN_HEIGHT * (1 - levels[0][1])}{steps}H{WIDTH}"


class Box(NamedTuple):
    x: float
    width: float
    #: As much of the span's text as fits.
    label: str


def box_of(waveform: Waveform, span: Span) -> Box:
    x = x_of(waveform, span.from_ns)
    width = round(x_of(waveform, span.to_ns) - x, 1)
    room = int(width // _CHARACTER_WIDTH)
    return Box(x, width, span.text if len(span.text) <= room else "!" if span.is_faulty else "")


def ticks(waveform: Waveform) -> range:
    return range(waveform.from_ns - waveform.from_ns % _TICK_NS + _TICK_NS, waveform.to_ns - 200, _TICK_NS)
