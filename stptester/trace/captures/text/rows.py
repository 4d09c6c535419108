"""One line of a log, or one row of a table, as a packet or a link error. All here raises ValueError."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from stptester.text import parse_hex
from stptester.trace.captures.capture import Way
from stptester.trace.captures.text.columns import Columns, words_of
from stptester.trace.captures.text.times import TIME

WAYS: dict[str, Way] = {
    **dict.fromkeys(("out", "tx", "->", ">"), "out"),
    **dict.fromkeys(("in", "rx", "<-", "<"), "in"),
}
GAP = r"[\s,;|]"
FORM = "write a time, a direction and hex: 0.0125 out 40fc20"

#: A spreadsheet's #VALUE!, #N/A or ###### in place of a time must not hide the packet.
COMMENT = re.compile(r"(?<!#)(?!#[#A-Z/0]+[!?]?[,;\t])#|//")
_WAY = re.compile(rf":?{GAP}*\[?((?:out|tx|in|rx)\b|->|<-|>|<)\]?:?")
_ENDING = re.compile(r"[\[(<]?(eop|eep|none|\.\.\.|…)[\])>]?$")
_LINK_ERROR = re.compile(
    r"disconnect|parity|truncated|overrun|(esc|escape|credit)[ _]?err|link[ _]?(err|down|reset|lost|fail)"
    r"|\berr(or)?[ _]?(disc|par|esc|cred|reset)|^p?err(or)?$"
)
_DENIAL = re.compile(r"\b(no|not) \w+|\b\w+( err(or)?s?)?( ?[=:] ?| )(0|false|no|none|ok|good)\b")
_ONLY_HEX = re.compile(r"[0-9a-f][0-9a-f ]*")
_LENGTH = re.compile(r"[0-9]{1,9}\b")
_SET, _UNSET = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n")


class Row(NamedTuple):
    time: str
    direction: str = ""
    port: str = ""
    #: The bytes of each column.
    data: tuple[bytes, ...] = ()
    #: "eop", "eep", another word for a packet that has no end, or nothing.
    ending: str = ""
    error: str = ""
    #: What a length column says.
    length: int = 0


def without_comment(line: str) -> str:
    return COMMENT.split(line, maxsplit=1)[0].replace('"', " ").strip().lower()


def row_of_line(text: str) -> Row:
    """A line with no header to go by."""
    time = TIME.match(text)
    if time is None:
        raise ValueError(f"'{text[:20]}...' does not begin with seconds or another time; {FORM}")
    if way := _WAY.match(text, time.end()):
        return Row(time[0], way[1], "", *packet_in(text[way.end() :]))
    rest = text[time.end() :].strip()
    with suppress(ValueError):
        row = Row(time[0], "", "", *packet_in(rest))
        # A whole number before hex may be a hex dump's offset.
        if row.error or (row.data and not time[0].isdecimal()):
            return row
    raise ValueError(f"no direction (out or in, tx or rx, > or <) at '{rest[:20]}'; {FORM}, or add a header")


def rows_of_cells(cells: list[str], columns: Columns) -> list[Row]:
    """Two rows, if there is a data column for each direction and both are filled."""
    cells = [cell.strip().lower() for cell in _aligned(cells, columns)]
    cell = {role: cells[place] for role, place in columns.places.items()}
    time = f"{cell['date']} {cell['time']}" if "date" in cell and ":" in cell["time"] else cell["time"]
    # A flag that is set says what its heading says.
    notes = [words_of(columns.headings[at]) if cells[at] in _SET else cells[at] for at in columns.ignored]
    end, direction = cell.get("end", ""), cell.get("direction", "").strip(":[]")
    if end in _SET + _UNSET and (name := words_of(columns.headings[columns.places["end"]])) in ("eop", "eep"):
        end = name if end in _SET else "none" if name == "eop" else ""
    error = next(filter(None, (_link_error(text[:200]) for text in (end, direction, *notes))), "")
    if end and not error and not _ENDING.match(end):
        raise ValueError(f"the end marker '{end[:20]}' is neither EOP nor EEP")
    end = "eep" if "eep" in notes else end
    length = int(found[0]) if (found := _LENGTH.match(cell.get("length", ""))) else 0
    packets = [(way, cell[way]) for way in ("out", "in") if cell.get(way)]
    rows = []
    for way, text in packets or [(direction, ",".join(cells[columns.data.start : columns.data.stop]))]:
        data, ending, cause = ((), "", error) if error else packet_in(_with_zeros(text))
        rows.append(Row(time, way, cell.get("port", ""), data, ending or end.strip("[]()<>"), cause, length))
    return rows


def _with_zeros(text: str) -> str:
    """Spreadsheets drop the leading zero of a byte that has a cell of its own."""
    if ",," in text and re.search(r"\b\w\w?,,+\w\w?\b", text):
        raise ValueError("a cell between the packet's bytes is empty")
    has_lone_digit = 1 in map(len, text.replace(",", " ").split(" "))
    if not has_lone_digit or re.search(r"[0-9a-fx]{3}", text) or len(text) < 2:
        return text
    return re.sub(r"(?<![^, ])(?=[0-9a-f](?![^, ]))", "0", text)


@lru_cache(maxsize=256)
def _link_error(text: str) -> str:
    """Only what the link did: a wrong CRC is the sender's fault, and is judged from the bytes."""
    found = _LINK_ERROR.search(text) and _LINK_ERROR.search(text := _DENIAL.sub("", text))
    return f"the recording reports '{text[found.start() :][:60].strip(' ,;|*)]')}'" if found else ""


def _aligned(cells: list[str], columns: Columns) -> list[str]:
    """One cell for each heading. Those beyond that number belong to the data, which had separators in it."""
    count, last, end = len(columns.headings), columns.data[-1], columns.places.get("end")
    for place, text in enumerate(cells):
        if (place >= count or place in (last, end)) and (comment := COMMENT.search(text)):
            cells = [*cells[:place], text[: comment.start()]]
            break
    first = min(columns.places.get(role, count) for role in ("data", "out", "in"))
    if len(cells) <= first and not any(_link_error(cell[:200].lower()) for cell in cells):
        raise ValueError(f"the header has {count} columns, and this row only {len(cells)}")
    cells = cells + [""] * (count - len(cells))
    after = last + 1 + len(cells) - count
    if (
        end == count - 1 == last + 1
        and "in" not in columns.places
        and cells[-1].strip().lower() not in _SET + _UNSET
    ):
        # The marker follows the data, wherever that ends, and may be missing.
        cells, after = [*cells, ""], after + 1
    elif last < count - 1 and any(
        len(text.strip().removeprefix("0x")) != 2 for text in cells[last + 1 : after]
    ):
        if any(map(str.strip, cells[count:])):
            raise ValueError(f"the header has {count} columns, and this row {len(cells)}")
        return cells
    return [*cells[:last], ",".join(cells[last:after]).rstrip(", "), *cells[after:]]


def packet_in(text: str) -> tuple[tuple[bytes, ...], str, str]:
    """Each column's bytes and what ended them, or the link error that stands in their place."""
    text = text.strip(" \t,;|")
    if _ONLY_HEX.fullmatch(text):  # Most rows, and far faster than the search for words.
        return (_hex(text),), "", ""
    if error := _link_error(text[-60:]):
        return (), "", error
    ending = _ENDING.search(text, max(0, len(text) - 6))
    text = text[: ending.start()] if ending else text
    if "p" in text and re.search(r"\be[eo]p\b", text):
        raise ValueError("something follows EOP or EEP; a comment begins with #")
    columns = [data for column in re.split(r"[,;|\t]", text) if (data := _hex(column))]
    if len({len(column) for column in columns}) > 1:
        raise ValueError("more than one column could be the packet's hex; name them all in a header row")
    return tuple(columns), ending[1] if ending else "", ""


def _hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text)  # Far faster, and enough for most logs.
    except ValueError:
        return parse_hex(text)
