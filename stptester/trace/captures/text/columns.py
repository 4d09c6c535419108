"""Which column of a table holds what, by its header row."""

import csv
import re
from dataclasses import dataclass
from typing import NamedTuple

from stptester.text import SECOND
from stptester.trace.captures.text.times import UNITS, Clock, Unit


class ColumnOptions(NamedTuple):
    """What the user says of a table. A column is named by its heading, or by its number from 1."""

    time: str | None = None
    direction: str | None = None
    data: str | None = None
    time_unit: Unit | None = None
    #: The value in the direction or port column that marks packets towards the device.
    to_device: str | None = None


#: The likelier name first: beside `Data`, a column `Bytes` is a count.
_NAMES = {
    "data": (
        *("data", "hex", "hex data", "data hex", "packet data", "raw data", "data bytes", "packet bytes"),
        *("hex bytes", "packet hex", "raw", "payload", "cargo", "contents", "content", "bytes", "packet"),
    ),
    "direction": ("direction", "dir", "tx rx", "rx tx", "in out", "out in", "way"),
    "port": ("port", "channel", "link", "interface", "side", "ch", "source", "src", "from"),
    "end": (
        *("end marker", "eop eep", "eop", "eep", "end of packet", "terminator", "termination"),
        *("eop type", "end type", "marker", "ending", "end"),
    ),
    "date": ("date",),
}
_TIME_WORDS = {"t", "time", "times", "timestamp", "datetime", "ts", "utc"}
#: These leave a time what it is: seconds from a fixed moment.
_NEUTRAL_WORDS = {"stamp", "date", "abs", "absolute", "rel", "relative", "start", "epoch", "local", "in"}
_STEP_WORDS = {"delta", "dt", "diff", "duration", "gap", "interval", "previous"}
_BYTE_HEADING = re.compile(r"(?:data|byte|b|d)[ _\[]?[0-9]+\]?", re.IGNORECASE)


def words_of(heading: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def split_header(line: str) -> tuple[str, list[str]]:
    """The separator that gives the most headings, or else a space, and the headings."""
    splits = [(mark, next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])) for mark in "\t;,|"]
    separator, headings = max(splits, key=lambda split: len(split[1]))
    if len(headings) < 2:
        separator, headings = " ", re.findall(r"[^\s(\[]+(?:\s*[(\[][^()\[\]]*[)\]])?", line.lstrip("#/ "))
    while headings and not headings[-1].strip():
        headings.pop()
    return separator, [heading.strip() for heading in headings]


def names_a_time(heading: str) -> bool:
    words = words_of(heading)
    return not _TIME_WORDS.isdisjoint(words) or "elapsed" in words


def clock_for(heading: str, stated: Unit | None) -> Clock:
    """Raises ValueError if the column holds the steps between times."""
    words = set(words_of(heading))
    if steps := words & _STEP_WORDS:
        raise ValueError(f"times are given as '{min(steps)}'; convert them to times from any fixed moment")
    tick = re.search(rf"([0-9]+(?:\.[0-9]+)?) ?({'|'.join(UNITS)})\b", heading.lower())
    units = [UNITS[word] for word in words_of(heading) if word in UNITS]
    known = words & _TIME_WORDS and words <= _TIME_WORDS | _NEUTRAL_WORDS
    # "hh:mm:ss.ms" and "10 ns ticks" name a unit that is not the numbers' own.
    unit = None if tick or ":" in heading else units[-1] if units else SECOND if known else None
    return Clock(stated or unit, f"the heading '{heading[:40]}' does not tell the unit of the times")


@dataclass
class Columns:
    """Places count from 0."""

    separator: str
    headings: list[str]
    time: int
    #: More than one if each byte has a heading.
    data: range
    direction: int | None
    port: int | None
    end: int | None
    date: int | None

    def ignored(self) -> list[int]:
        used = {self.time, *self.data, self.direction, self.port, self.end, self.date}
        return [place for place in range(len(self.headings)) if place not in used]


def is_header(line: str, options: ColumnOptions) -> bool:
    """Whether it has usual or given names for the data and for a time or a direction, or for those two."""
    separator, headings = split_header(line)
    found = _usual_places(headings)
    for role, name in _given(options).items():
        if (place := _place_of(name, headings)) is not None:
            found[role] = place
    roles = {"direction" if role == "port" else role for role in found} & {"time", "direction", "data"}
    # Prose has some of these words too.
    may_be_prose = separator == " " or line.lstrip().startswith(("# ", "//"))
    if may_be_prose:
        return len(roles) == 3 and found["data"] >= len(headings) - 2
    return len(roles) >= 2


def columns_of(line: str, options: ColumnOptions) -> Columns:
    """Raises ValueError, naming the option that would help."""
    separator, headings = split_header(line)
    found, listed = _usual_places(headings), ", ".join(heading[:40] for heading in headings[:30])
    for role, name in _given(options).items():
        place = _place_of(name, headings)
        if place is None and name.isdecimal() and 1 <= int(name) <= len(headings):
            place = int(name) - 1
        if place is None:
            raise ValueError(f"--{role}: there is no column '{name}' among {listed}")
        found = {other: at for other, at in found.items() if at != place} | {role: place}
    _fill_by_position(found, len(headings))
    for role in ("time", "data"):
        if role not in found:
            raise ValueError(f"no heading is a usual one for the {role}; name it with --{role}: {listed}")
    last = found["data"]
    while last + 1 < len(headings) and _BYTE_HEADING.fullmatch(headings[last + 1]):
        last += 1
    others = (found.get(role) for role in ("direction", "port", "end", "date"))
    return Columns(separator, headings, found["time"], range(found["data"], last + 1), *others)


def _given(options: ColumnOptions) -> dict[str, str]:
    named = {"time": options.time, "direction": options.direction, "data": options.data}
    return {role: name.strip() for role, name in named.items() if name is not None}


def _place_of(name: str, headings: list[str]) -> int | None:
    """`Stamp` also names `Stamp (ms)`."""
    whole = [heading.lower() for heading in headings]
    for spellings in (whole, [re.split(r"\s*[(\[]", heading)[0] for heading in whole]):
        if name.lower() in spellings:
            return spellings.index(name.lower())
    return None


def _usual_places(headings: list[str]) -> dict[str, int]:
    names = [" ".join(words_of(re.split(r"[(\[]", heading)[0])) for heading in headings]
    found = {}
    for role, usual in _NAMES.items():
        if name := next((name for name in usual if name in names), None):
            found[role] = names.index(name)
    if numbered := [place for place, heading in enumerate(headings) if _BYTE_HEADING.fullmatch(heading)]:
        found["data"] = min(numbered[0], found.get("data", 0) if "data" in names else numbered[0])
    times = [place for place, heading in enumerate(headings) if names_a_time(heading)]
    times += [place for place, heading in enumerate(headings) if _has_unit(heading)]
    if times:
        found["time"] = min(times, key=lambda place: not _STEP_WORDS.isdisjoint(words_of(headings[place])))
    elif "date" in found:
        found["time"] = found.pop("date")
    return found


def _has_unit(heading: str) -> bool:
    return any(word in UNITS and word not in ("d", "m", "h") for word in words_of(heading))


def _fill_by_position(found: dict[str, int], count: int) -> None:
    """Three columns, whatever they are called, are those of a log with no header."""
    if count - ("end" in found) == 3:
        for place, role in enumerate(("time", "direction", "data")):
            if role not in found and place not in found.values():
                found[role] = place
