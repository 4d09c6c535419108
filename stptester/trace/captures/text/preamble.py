"""What comes before a log's first packet: titles, comments, and perhaps a header row."""

import re
import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from stptester.errors import InputError
from stptester.trace.captures.capture import Capture
from stptester.trace.captures.pcapng.writer import LINK_TYPE
from stptester.trace.captures.text.columns import ColumnOptions, is_header, split_header
from stptester.trace.captures.text.rows import GAP, WAYS, without_comment
from stptester.trace.captures.text.times import TIME, UNITS
from stptester.trace.captures.unpacking import Line

_MOST_LINES = 1000
_MOST_CHARACTERS = 100_000
_HEX = re.compile(r"[0-9a-f]{12}|\b(?:0x)?[0-9a-f]{2}([ ,;:|\t-]{1,2})(?:(?:0x)?[0-9a-f]{1,2}\1){4}")
#: Such as "# times in ms". A title like "Timed run" or "time limit 20 ms" says nothing of the column.
_UNIT_TITLE = re.compile(
    rf"(?=\D*(?<![a-z])({'|'.join(UNITS)}|ticks?|cycles?|clocks|delta|fs)\b)"
    r"\D*\b(t|times?|timestamps?|elapsed)(?![a-z])\D*"
)
_FIRST_BYTES = re.compile(r"(?:[IO]\s.{0,40}?)?\b0{4,8}:?\s+[0-9a-f]{2}\s+[0-9a-f]{2}\b", re.IGNORECASE)
_MARK = re.compile(r"[IO](?:\s+(?=[0-9])|$)", re.IGNORECASE)
_TIME_FORMS = {
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}T": "ISO",
    r"[0-9]{4}-[0-9]{2}-[0-9]{2} ": "%Y-%m-%d %H:%M:%S.%f",
    r"[0-9]{1,2}:[0-9]{2}:": "%H:%M:%S.%f",
    r"[0-9]+\.[0-9]": "%s.%f",
}


def read_preamble(
    capture: Capture, lines: Iterator[Line], options: ColumnOptions
) -> tuple[Line | None, str, list[Line]]:
    """The header row, or else a title that tells the times' unit; and the lines that were read after it."""
    head, headers = [], []
    for line in islice(lines, _MOST_LINES):
        head.append(line)
        text = without_comment(line.text)
        if len(line.text) < _MOST_CHARACTERS and not TIME.match(text) and is_header(line.text, options):
            headers.append(line)
        elif len(line.text) >= _MOST_CHARACTERS or _HEX.search(text):
            break
    _refuse_hex_dump(capture.path, [line.text[:200].strip() for line in head])
    first = next((place for place, line in enumerate(head) if _may_be_packet(line)), len(head))
    # One in a comment counts only if there is no other, and one with unusual names only if there is none.
    headers.sort(key=lambda line: not without_comment(line.text))
    header = headers[0] if headers else _unusual_header(head[:first], head[first:], any(options[:3]))
    if header is None and head[first:] and any(options[:3]):
        raise InputError("has no header row, which --time, --direction and --data need", capture.path)
    titles = head[: head.index(header) if header else first]
    for line in titles:
        if without_comment(line.text).strip(",;| "):
            capture.remark(line.number, "skipped as a title")
    starts = (re.split(r"[,;|\t]|\bdir", line.text[:200].lower())[0].strip("#/ \n") for line in titles[::-1])
    unit_title = next(filter(_UNIT_TITLE.fullmatch, starts), "time")
    return header, unit_title.replace(":", " "), head[len(titles) + bool(header) :]


def _may_be_packet(line: Line) -> bool:
    """A packet with a slip in it must be reported, and not passed over as a title."""
    text = without_comment(line.text)
    has_direction = not WAYS.keys().isdisjoint(re.split(GAP, text))
    has_bytes = re.search(r"\b(0x)?[0-9a-f]{2,}\b", text)
    return bool(TIME.match(text) or (has_direction and has_bytes) or _HEX.search(text))


def _unusual_header(titles: list[Line], rest: list[Line], named: bool) -> Line | None:
    """The last title, if it is made of words that are separated as the first packet's line is."""
    line = next((line for line in reversed(titles) if without_comment(line.text)), None)
    if line is None or not rest or len(line.text) >= _MOST_CHARACTERS:
        return None
    separator, headings = split_header(line.text)
    is_like_a_row = separator != " " and separator in rest[0].text and len(headings) >= 3
    return line if named or (is_like_a_row and not re.search(r"\b[0-9]", line.text)) else None


def _refuse_hex_dump(path: Path, lines: list[str]) -> None:
    """A hex dump with offsets is for Wireshark's text2pcap to convert."""
    marked = [line[mark.end() :] for line in lines if (mark := _MARK.match(line))]
    if not marked or not any(map(_FIRST_BYTES.match, lines)):
        return
    form = next((form for pattern, form in _TIME_FORMS.items() if re.match(pattern, marked[0])), None)
    options = ["-D", *(("-t", form) if form else ()), "-l", str(LINK_TYPE)]
    command = shlex.join(["text2pcap", *options, str(path), f"{path}.pcapng"])
    caveat = "" if form else ". It has no times, so text2pcap invents some, and no deadline means anything"
    raise InputError(f"a hex dump with direction marks; convert it with `{command}`{caveat}", path)
