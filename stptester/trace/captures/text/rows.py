"""One line of a log, or one row of a table, as the texts of a packet."""

import re
from typing import NamedTuple

from stptester.text import parse_hex
from stptester.trace.captures.capture import Way
from stptester.trace.captures.text.columns import Columns
from stptester.trace.captures.text.times import TIME

WAYS: dict[str, Way] = {
    **dict.fromkeys(("out", "tx", "->", ">"), "out"),
    **dict.fromkeys(("in", "rx", "<-", "<"), "in"),
}
GAP = r"[\s,;|]"
FORM = "write a time, a direction and hex: 0.0125 out 40fc20"

#: A spreadsheet's #VALUE!, #N/A or ###### in place of a time must not hide the packet.
COMMENT = re.compile(r"(?<!#)(?!#[#A-Z/0]+[!?]?[,;\t])#|//")
_WAY = re.compile(rf"{GAP}*((?:out|tx|in|rx)\b|->|<-|>|<):?")


class Row(NamedTuple):
    time: str
    direction: str
    port: str
    #: The hex, and then perhaps EOP or EEP.
    packet: str


def without_comment(line: str) -> str:
    if "#" in line or "//" in line:
        line = COMMENT.split(line, maxsplit=1)[0]
    return line.replace('"', " ").strip().lower()


def row_of_line(text: str) -> Row:
    """A line with no header to go by. Raises ValueError, as all here do."""
    time = TIME.match(text)
    if time is None:
        raise ValueError(f"'{text[:20]}...' does not begin with seconds or another time; {FORM}")
    way = _WAY.match(text, time.end())
    if way is None:
        rest = text[time.end() :].strip()[:20]
        raise ValueError(
            f"no direction (out or in, tx or rx, > or <) at '{rest}'; {FORM}, or add a header row"
        )
    return Row(time[0], way[1], "", text[way.end() :])


def row_of_cells(cells: list[str], columns: Columns) -> Row:
    cells = _aligned(cells, columns)

    def cell(place: int | None) -> str:
        return "" if place is None else cells[place].strip().lower()

    end = cell(columns.end)
    if columns.end is None and any(cell(place) == "eep" for place in columns.ignored()):
        end = "eep"
    if end not in ("", "eop", "eep"):
        raise ValueError(f"the end marker '{end[:20]}' is neither EOP nor EEP")
    packet = ",".join([*map(cell, columns.data), end])
    time = f"{cell(columns.date)} {cell(columns.time)}" if ":" in cell(columns.time) else cell(columns.time)
    return Row(time, cell(columns.direction).removesuffix(":"), cell(columns.port), packet)


def _aligned(cells: list[str], columns: Columns) -> list[str]:
    """One cell for each heading. Those beyond that number belong to the data, which had separators in it."""
    count, last = len(columns.headings), columns.data[-1]
    for place, text in enumerate(cells):
        if (place >= count or place in (last, columns.end)) and (comment := COMMENT.search(text)):
            cells = [*cells[:place], text[: comment.start()]]
            break
    if len(cells) <= columns.data[0]:
        raise ValueError(f"the header has {count} columns, and this row only {len(cells)}")
    if columns.end == count - 1 == last + 1:
        # The marker follows the data, wherever that ends, and may be missing.
        return [*cells[:last], *[""] * (last - len(cells)), ",".join(cells[last:]), ""]
    while len(cells) > count and not cells[-1].strip() and last == count - 1:
        cells = cells[:-1]
    after = last + 1 + max(0, len(cells) - count)
    if (
        any(len(text.strip().removeprefix("0x")) != 2 for text in cells[last + 1 : after])
        and last < count - 1
    ):
        if any(map(str.strip, cells[count:])):
            raise ValueError(f"the header has {count} columns, and this row {len(cells)}")
        return cells[:count]
    cells = cells + [""] * (count - len(cells))
    return [*cells[:last], ",".join(cells[last:after]), *cells[after:]]


def packet_in(text: str) -> tuple[list[bytes], bool]:
    """The bytes of each column, and whether EEP ended them."""
    text = text.strip(" \t,;|")
    ending = text[-3:] if text.endswith(("eop", "eep")) else ""
    text = text.removesuffix(ending)
    if "p" in text and re.search(r"\be[eo]p\b", text):
        raise ValueError("something follows EOP or EEP; a comment begins with #")
    columns = [data for column in re.split(r"[,;|\t]", text) if (data := _hex(column))]
    if len({len(column) for column in columns}) > 1:
        raise ValueError("more than one column could be the packet's hex; name them all in a header row")
    return columns, ending == "eep"


def _hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text)  # Far faster, and enough for most logs.
    except ValueError:
        return parse_hex(text)
