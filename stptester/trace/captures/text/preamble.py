"""What comes before a log's first packet: titles, comments, and perhaps a header row."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stptester.errors import InputError
from stptester.trace.captures.capture import Capture
from stptester.trace.captures.pcapng.writer import LINK_TYPE
from stptester.trace.captures.text.columns import (
    ColumnOptions,
    Columns,
    columns_of,
    is_header,
    names_a_time,
    split_header,
    words_of,
)
from stptester.trace.captures.text.rows import GAP, WAYS, without_comment
from stptester.trace.captures.text.times import TIME, UNITS

_MOST_LINES = 1000
_MOST_CHARACTERS = 100_000
_HEX_OF_A_PACKET = re.compile(
    r"[0-9a-f]{12}|\b(?:0x)?[0-9a-f]{2}([ ,;:|\t-]{1,2})(?:(?:0x)?[0-9a-f]{2}\1){4}"
)

_FIRST_BYTES = re.compile(r"(?:[IO]\s.{0,40}?)?\b0{4,8}:?\s+[0-9a-f]{2}\s+[0-9a-f]{2}\b", re.IGNORECASE)
_MARK = re.compile(r"[IO](?:\s+(?=[0-9])|$)", re.IGNORECASE)
_TIME_FORMS = {
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}T": "ISO",
    r"[0-9]{4}-[0-9]{2}-[0-9]{2} ": "%Y-%m-%d %H:%M:%S.%f",
    r"[0-9]{1,2}:[0-9]{2}:": "%H:%M:%S.%f",
    r"[0-9]+\.[0-9]": "%s.%f",
}


class Line(NamedTuple):
    number: int
    text: str


@dataclass
class Preamble:
    #: The lines that were read, but come after it.
    rest: list[Line]
    columns: Columns | None = None
    time_heading: str | None = None
    heading_line: int = 0

    @property
    def plain(self) -> bool:
        """Whether the columns are just those of a log with no header, in their order."""
        found = self.columns
        if found is None:
            return True
        places = found.time, found.direction, found.data
        return places == (0, 1, range(2, 3)) and len(found.headings) == 3 + (found.end is not None)


def read_preamble(capture: Capture, lines: Iterator[Line], options: ColumnOptions) -> Preamble:
    head = _up_to_first_hex(lines)
    _refuse_hex_dump(capture.path, [line.text[:200] for line in head])
    texts = [line for line in head if len(line.text) < _MOST_CHARACTERS and not _has_hex(line)]
    titles = head[: next((place for place, line in enumerate(head) if _may_be_packet(line)), len(head))]
    headers = [line for line in texts if is_header(line.text, options)]
    # One in a comment counts only if there is no other, and one with unusual names only if there is none.
    headers.sort(key=lambda line: not without_comment(line.text))
    header = headers[0] if headers else _unusual_header(titles, head[len(titles) :], options)
    if header is None:
        _warn_of_titles(capture, titles)
        return _without_header(capture, titles, head[len(titles) :], options)
    try:
        columns = columns_of(header.text, options)
    except ValueError as error:
        raise capture.error(str(error), header.number) from error
    place = head.index(header)
    _warn_of_titles(capture, head[:place])
    if ignored := [columns.headings[place][:40] for place in columns.ignored()]:
        capture.warnings.append(f"columns that are not read: {', '.join(ignored[:30])}")
    return Preamble(head[place + 1 :], columns, columns.headings[columns.time], header.number)


def _up_to_first_hex(lines: Iterator[Line]) -> list[Line]:
    head = []
    for line in lines:
        if line.text.strip():
            head.append(line)
        if len(head) == _MOST_LINES or _has_hex(line) or len(line.text) >= _MOST_CHARACTERS:
            break
    return head


def _has_hex(line: Line) -> bool:
    return bool(_HEX_OF_A_PACKET.search(without_comment(line.text)))


def _may_be_packet(line: Line) -> bool:
    """A packet with a slip in it must be reported, and not passed over as a title."""
    text = without_comment(line.text)
    has_direction = not WAYS.keys().isdisjoint(re.split(GAP, text))
    has_bytes = re.search(r"\b(0x)?[0-9a-f]{2,}\b", text)
    return bool(TIME.match(text) or (has_direction and has_bytes) or _has_hex(line))


def _unusual_header(titles: list[Line], rest: list[Line], options: ColumnOptions) -> Line | None:
    """The last title, if it is made of words that are separated as the first packet's line is."""
    for line in reversed(titles):
        if without_comment(line.text) and rest and len(line.text) < _MOST_CHARACTERS:
            separator, headings = split_header(line.text)
            named = options.time or options.direction or options.data
            is_like_a_row = separator != " " and separator in rest[0].text and len(headings) >= 3
            return line if named or (is_like_a_row and not re.search(r"\b[0-9]", line.text)) else None
    return None


def _without_header(
    capture: Capture, titles: list[Line], rest: list[Line], options: ColumnOptions
) -> Preamble:
    if rest and (options.time or options.direction or options.data):
        raise InputError("has no header row, which --time, --direction and --data need", capture.path)
    for line in reversed(titles):
        # Such as "# times in ms". A title like "Timed run" says nothing of the column.
        first = re.split(r"[,;|\t]|\b[Dd]ir", line.text.strip("#/ \n"), maxsplit=1)[0]
        if names_a_time(first) and not re.search(r"\d", first) and _tells_of_unit(first):
            return Preamble(rest, None, first.replace(":", " "), line.number)
    return Preamble(rest)


def _tells_of_unit(title: str) -> bool:
    return not {*UNITS, "tick", "ticks", "cycle", "cycles", "clocks", "delta", "fs"}.isdisjoint(
        words_of(title)
    )


def _warn_of_titles(capture: Capture, lines: list[Line]) -> None:
    if numbers := [str(line.number) for line in lines if without_comment(line.text).strip(",;| ")]:
        listed = ", ".join(numbers[:10]) + (", ..." if len(numbers) > 10 else "")
        capture.warnings.append(f"passed over as a title: line {listed}")


def _refuse_hex_dump(path: Path, first_lines: list[str]) -> None:
    """A hex dump with offsets is for Wireshark's text2pcap to convert."""
    lines = [line.strip() for line in first_lines]
    marked = [line[mark.end() :] for line in lines if (mark := _MARK.match(line))]
    if not marked or not any(map(_FIRST_BYTES.match, lines)):
        return
    form = next((form for pattern, form in _TIME_FORMS.items() if re.match(pattern, marked[0])), None)
    options = ["-D", *(("-t", form) if form else ()), "-l", str(LINK_TYPE)]
    command = shlex.join(["text2pcap", *options, str(path), f"{path}.pcapng"])
    caveat = "" if form else ". It has no times, so text2pcap invents some, and no deadline means anything"
    raise InputError(f"a hex dump with direction marks; convert it with `{command}`{caveat}", path)
