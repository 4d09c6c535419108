"""A text log of time, direction and hex, as analysers, spreadsheets and people write it."""

import re
from decimal import Decimal
from io import StringIO
from pathlib import Path

from stptester.text import NANOSECONDS_IN, SECOND, parse_hex, read_text
from stptester.trace.captures.capture import MAX_CAPTURE_BYTES, MAX_CAPTURED_PACKET_BYTES, Capture, Frame, Way

#: Room for the largest packet, spelt "0x00, 0x00".
MAX_LOG_LINE_CHARACTERS = 8 * MAX_CAPTURED_PACKET_BYTES

_WAYS: dict[str, Way] = {
    **dict.fromkeys(("out", "tx", "->", ">"), "out"),
    **dict.fromkeys(("in", "rx", "<-", "<"), "in"),
}
_UNITS: dict[str, int | Decimal] = {
    **NANOSECONDS_IN,
    "ps": Decimal("0.001"),
    **{
        prefix + word: NANOSECONDS_IN[unit]
        for prefixes, unit in (
            (("",), "s"),
            (("m", "milli"), "ms"),
            (("u", "micro"), "us"),
            (("n", "nano"), "ns"),
        )
        for prefix in prefixes
        for word in ("sec", "secs", "second", "seconds")
    },
}
#: A header with one of these words describes a log that would be misread.
_OTHER_TIMES = {"tick", "ticks", "cycle", "cycles", "clocks", "delta", "fs"}
_OTHER_COLUMNS = {"len", "length", "size", "count", "port", "channel", "status"}

_FORM = "write a time, a direction and hex: 0.0125 out 40fc20"
_GAP = r"[\s,;|]"
#: A spreadsheet's #VALUE!, #N/A or ###### in place of a time must not hide the packet.
_COMMENT = re.compile(r"(?<!#)(?!#[#A-Z/0]+[!?]?[,;\t])#|//")
_EMPTY = re.compile(f"{_GAP}*")
_NUMBER = re.compile(
    r"[+-]?(?:[0-9]{1,24}(?:\.[0-9]{0,24}|,[0-9]{1,24}(?![0-9,]))?|\.[0-9]{1,24})(?:e[+-]?[0-9]{1,2})?"
)
_UNIT = re.compile(rf"\s*({'|'.join(_UNITS)})\b")
_WAY = re.compile(rf"{_GAP}*((?:out|tx|in|rx)\b|->|<-|>|<):?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def read_text_log(path: Path) -> Capture:
    capture = Capture(path, numbered_by="line", clock="the times in a text log")
    reader = _Reader(capture.frames)
    for number, line in enumerate(StringIO(read_text(path, MAX_CAPTURE_BYTES), newline=None), 1):
        try:
            reader.take(number, line)
        except ValueError as error:
            raise capture.error(str(error), number) from error
    return capture


class _Reader:
    def __init__(self, frames: list[Frame]) -> None:
        self._frames = frames
        self._plain_unit: int | Decimal = SECOND
        self._has_decimal_commas = False

    def take(self, number: int, line: str) -> None:
        if len(line) > MAX_LOG_LINE_CHARACTERS:
            raise ValueError(f"a line is past the limit of {MAX_LOG_LINE_CHARACTERS:,} characters")
        text = _COMMENT.split(line, maxsplit=1)[0].replace('"', " ").strip().lower()
        if not self._frames and _is_heading(text):
            self._take_heading(line)
        elif not _EMPTY.fullmatch(text):
            self._take_packet(number, text)

    def _take_heading(self, line: str) -> None:
        """A title is passed over. Column names, in a comment or not, can give plain times their unit."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", line).lower()
        first_column = re.split(r"[,;|\t]|\bdir", spaced.strip(), maxsplit=1)[0]
        words = _words(first_column)
        if not any(word == "t" or word.startswith("time") for word in words) or re.search(
            r"\d", first_column
        ):
            return
        if other := _OTHER_TIMES.intersection(words):
            raise ValueError(
                f"times are given as '{min(other)}'; convert them to seconds from any fixed moment"
            )
        if other := _OTHER_COLUMNS.intersection(_words(spaced)):
            raise ValueError(
                f"remove the column '{min(other)}'; a log has time, direction, hex, and EOP or EEP"
            )
        units = [_UNITS[word] for word in words if word in _UNITS]
        self._plain_unit = units[-1] if units else self._plain_unit

    def _take_packet(self, number: int, text: str) -> None:
        time_ns, rest = self._time_in(text)
        way = _WAY.match(rest)
        if way is None:
            raise ValueError(f"no direction (out or in, tx or rx, > or <) at '{rest.strip()[:20]}'; {_FORM}")
        if self._frames and time_ns < self._frames[-1].time_ns:
            raise ValueError(
                f"the time is before that of line {self._frames[-1].number}; sort the log by time"
            )
        self._frames.append(Frame(number, time_ns, _WAYS[way[1]], *_packet_in(rest[way.end() :])))

    def _time_in(self, text: str) -> tuple[int, str]:
        """The time that the line begins with, and the rest of the line."""
        number = _NUMBER.match(text)
        if number is None or text.startswith((":", "/", ".", *"0123456789"), number.end()) or _is_date(text):
            raise ValueError(f"'{text[:20]}...' does not begin with seconds or a time with a unit; {_FORM}")
        if "," in number[0]:
            if not self._has_decimal_commas and _MAYBE_THOUSANDS.fullmatch(number[0]):
                raise ValueError(f"the comma in '{number[0]}' could mark decimals or thousands; use a point")
            self._has_decimal_commas = True
        unit = _UNIT.match(text, number.end())
        scale = _UNITS[unit[1]] if unit else self._plain_unit
        return round(Decimal(number[0].replace(",", ".")) * scale), text[(unit or number).end() :]


def _is_date(text: str) -> bool:
    return bool(re.match(r"[0-9]{4}-[0-9]", text))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


def _is_heading(text: str) -> bool:
    """Anything that may be a packet with a slip in it is none, so that it is reported and not dropped."""
    has_direction = not _WAYS.keys().isdisjoint(re.split(_GAP, text))
    return not _NUMBER.match(text) and not (has_direction and re.search(r"\b(0x)?[0-9a-f]{2,}\b", text))


def _packet_in(text: str) -> tuple[bytes, bool]:
    """The bytes, and whether EEP ended them."""
    text = text.strip(" \t,;|")
    ending = text[-3:] if text.endswith(("eop", "eep")) else ""
    text = text.removesuffix(ending)
    if re.search(r"\be[eo]p\b", text):
        raise ValueError("something follows EOP or EEP; a comment begins with #")
    columns = [parse_hex(column) for column in re.split(r"[,;|\t]", text)]
    sizes = {len(column) for column in columns} - {0}
    if len(sizes) > 1:
        raise ValueError("more than one column follows the direction; keep only the packet's hex")
    if not sizes and ending != "eep":
        raise ValueError(f"no bytes follow the direction; {_FORM}")
    return b"".join(columns), ending == "eep"
