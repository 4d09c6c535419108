"""Lays out a timeline as a sequence diagram between the tester and the device. Lengths are in SVG pixels."""

from collections.abc import Sequence
from textwrap import wrap
from typing import NamedTuple

from stptester.judge.results import TimelineEntry
from stptester.text import printable

#: A printer breaks pages between drawings, so a diagram is a stack of short ones.
ROWS_IN_A_STRIP = 6
LINE_HEIGHT = 14

_PADDING = 6
_ARROW_HEIGHT = 6
_TEXT_COLUMNS = 64
_MOST_LINES = 4


class Row(NamedTuple):
    moment: TimelineEntry
    top: int
    height: int
    #: The baseline of the time and of the first line of text.
    baseline: int
    arrow_y: int
    text: list[str]
    note: list[str]


class Strip(NamedTuple):
    height: int
    rows: list[Row]


def lay_out_sequence(moments: Sequence[TimelineEntry]) -> list[Strip]:
    firsts = range(0, len(moments), ROWS_IN_A_STRIP)
    return [_strip(moments[first : first + ROWS_IN_A_STRIP]) for first in firsts]


def _strip(moments: Sequence[TimelineEntry]) -> Strip:
    rows, height = [], 0
    for moment in moments:
        rows.append(_row(moment, height))
        height += rows[-1].height
    return Strip(height, rows)


def _row(moment: TimelineEntry, top: int) -> Row:
    text, note = _lines(moment.text, _TEXT_COLUMNS), _lines(moment.note, _TEXT_COLUMNS)
    words_height = LINE_HEIGHT * max(len(text) + len(note), 1)
    arrow_height = _ARROW_HEIGHT if moment.direction in ("out", "in") else 0
    height = words_height + arrow_height + _PADDING
    return Row(moment, top, height, top + LINE_HEIGHT, top + words_height + _PADDING, text, note)


def _lines(text: str, columns: int) -> list[str]:
    text = printable(text)
    if len(text) <= columns:
        return [text] if text else []
    return wrap(text, columns, max_lines=_MOST_LINES, placeholder="…", break_on_hyphens=False)
