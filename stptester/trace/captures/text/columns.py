"""Which column of a table holds what, by its header row."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from stptester.trace.captures.text.times import UNITS, Clock, Unit


class ColumnOptions(NamedTuple):
    """What the user says of a table. A column is named by its heading, or by its number from 1."""

    time: str | None = None
    direction: str | None = None
    data: str | None = None
    time_unit: Unit | None = None
    #: The value in the direction or port column that marks packets towards the device.
    to_device: str | None = None


_DATA = "(?:packet |raw |hex )?(?:data|hex|bytes)(?: hex| bytes)?|raw|payload|cargo|contents?|packet"
_STEP = re.compile(r"\b(delta|dt|diff|duration|gap|interval|previous)\b")
_TIME = "t|times?|timestamp|datetime|ts|utc"
#: These leave a time what it is: seconds from a fixed moment.
_NEUTRAL = "stamp|date|abs|absolute|rel|relative|start|epoch|unix|local|in"
#: The likelier pattern first: beside `Data`, a column `Bytes` is a count.
_HEADINGS = {
    "data": ("data", "hex", "(hex|packet|raw) (data|hex)|data hex|hex bytes|raw|payload|cargo|contents?"),
    "direction": ("direction|dir|tx rx|rx tx|in out|out in|way",),
    "port": ("port", "channel", "link", "interface|side|ch", "source|src|from"),
    "end": (
        "end marker|eop eep|eop",
        "eep|end of packet|terminat(or|ion)|(eop|end) type",
        "marker|ending|end",
    ),
    "date": ("date|doy|day of year",),
}
_LENGTH = "(packet |frame |total )?(length|len|size)( bytes)?|(num |data )?bytes|byte count|dlc"
_BYTE_HEADING = re.compile(r"(?:data|byte|b|d)[ _\[]?[0-9]+\]?", re.IGNORECASE)


class Columns(NamedTuple):
    separator: str
    headings: list[str]
    #: By role, counted from 0.
    places: dict[str, int]
    #: More than one if each byte has a heading.
    data: range
    ignored: list[int]
    #: Whether they are just those of a log with no header, in their order.
    plain: bool


def words_of(heading: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def split_header(line: str) -> tuple[str, list[str]]:
    """The separator that gives the most headings, or else a space, and the headings."""
    line = line.rstrip(" \t\n;,|")
    splits = [(mark, next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])) for mark in "\t;,|"]
    separator, headings = max(splits, key=lambda split: len(split[1]))
    if len(headings) < 2:
        return " ", re.findall(r"[^\s(\[]+(?:\s*[(\[][^()\[\]]*[)\]])?", line.lstrip("#/ "))
    return separator, [heading.strip() for heading in headings]


def take_unit(clock: Clock, heading: str) -> None:
    """Raises ValueError if the column holds the steps between times."""
    words = words_of(heading)
    if step := _STEP.search(words):
        raise ValueError(f"times are given as '{step[0]}'; convert them to times from any fixed moment")
    units = [UNITS[word] for word in words.split() if word in UNITS]
    # "hh:mm:ss.ms" and "10 ns ticks" name a unit that is not the numbers' own.
    if units and not re.search(rf":|[0-9] ?({'|'.join(UNITS)})\b", heading.lower()):
        clock.unit = clock.unit or units[-1]
    elif not re.fullmatch(rf"((?:{_NEUTRAL}) )*(?:{_TIME})( (?:{_TIME}|{_NEUTRAL}))*", words):
        clock.why_no_unit = f"the heading '{heading[:40]}' does not tell the unit of the times"


def is_header(line: str, options: ColumnOptions) -> bool:
    """Whether it has usual or given names for two of the time, the direction and the data."""
    separator, headings = split_header(line)
    found = _places(headings, options)
    count = ("time" in found) + ("direction" in found or "port" in found) + ("data" in found)
    if separator == " " or line.lstrip().startswith(("# ", "//")):
        # Prose has some of these words too.
        return count == 3 and sum(not _BYTE_HEADING.fullmatch(each) for each in headings[found["data"] :]) < 3
    return count >= 2


def columns_of(line: str, options: ColumnOptions) -> Columns:
    """Raises ValueError, naming the option that would help."""
    separator, headings = split_header(line)
    found = _places(headings, options, [str(number + 1) for number in range(len(headings))])
    listed, has_three = ", ".join(each[:40] for each in headings[:30]), len(headings) - ("end" in found) == 3
    for place, role in enumerate(("time", "direction", "data")):
        if role not in found and options[place]:
            raise ValueError(f"--{role}: there is no column '{options[place]}' among {listed}")
        if role not in found and has_three and place not in found.values():
            # Three columns, whatever they are called, are those of a log with no header.
            found[role] = place
        if role not in found and role != "direction":
            raise ValueError(
                f"no column heading was recognised as the {role}; name the column with --{role}: {listed}"
            )
    stop = found["data"] + 1
    while stop < len(headings) and _BYTE_HEADING.fullmatch(headings[stop]):
        stop += 1
    data = range(found["data"], stop)
    ignored = [place for place in range(len(headings)) if place not in data and place not in found.values()]
    plain = has_three and (found["time"], found.get("direction"), found["data"]) == (0, 1, 2)
    return Columns(separator, headings, found, data, ignored, plain)


def _places(headings: list[str], options: ColumnOptions, numbers: Sequence[str] = ()) -> dict[str, int]:
    # `Stamp` also names `Stamp (ms)`.
    whole, short = headings, [re.split(r"[(\[]", heading)[0].rstrip() for heading in headings]
    given = {role: name for role in ("time", "direction", "data") if (name := getattr(options, role))}
    found: dict[str, int] = {}

    def take(role: str, pattern: str, names: Sequence[str]) -> None:
        for place, name in enumerate(names):
            if role not in found and place not in found.values() and re.fullmatch(pattern, name, re.I):
                found[role] = place

    def usual(role: str, *patterns: str, among: list[str]) -> None:
        for pattern in patterns if role not in given else ():
            take(role, pattern, among)

    for role, name in given.items():
        for spellings in (whole, short, numbers):
            take(role, re.escape(name.strip()), spellings)
    words, names = list(map(words_of, whole)), list(map(words_of, short))
    units = "|".join(unit for unit in UNITS if unit not in ("d", "m", "h"))
    times = (rf".*\b(?:{_TIME}|elapsed)\b.*", rf".*\b(?:{units})\b.*")
    usual("time", *(f"(?!.*{_STEP.pattern}){each}" for each in times), *times, "date", among=words)
    usual("data", r"data|(data|byte|b|d)[ _\[]?0?[01]\]?", among=whole)
    for role, patterns in _HEADINGS.items():
        usual(role, *patterns, among=names)
    if "data" not in found and not options.data:
        for way, words_for_it in (("out", "tx|out|sent"), ("in", "rx|in|received")):
            usual(way, f"({words_for_it})( ({_DATA}))?|({_DATA}) ({words_for_it})", among=names)
        if each_way := [found[way] for way in ("out", "in") if way in found]:
            found["data"] = max(each_way)
    usual("data", "(data |packet )?bytes", _DATA, among=names)
    usual("length", _LENGTH, among=names)
    return found
