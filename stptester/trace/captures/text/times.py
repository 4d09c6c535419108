"""The times in a log: numbers with or without a unit, clock times and dates."""

import re
from datetime import datetime
from decimal import Decimal
from functools import lru_cache

from dateutil.parser import parse as parse_date

from stptester.text import NANOSECONDS_IN, SECOND

#: Nanoseconds in a unit.
Unit = int | Decimal

_PREFIXES = {"": "s", "m": "ms", "milli": "ms", "u": "us", "µ": "us", "micro": "us", "n": "ns", "nano": "ns"}
UNITS: dict[str, Unit] = {**NANOSECONDS_IN, "ps": Decimal("0.001")}
UNITS |= {
    prefix + word: NANOSECONDS_IN[unit]
    for prefix, unit in _PREFIXES.items()
    for word in ("sec", "secs", "second", "seconds")
}
_NUMBER = r"[+-]?(?:[0-9]{1,24}(?:\.[0-9]{0,24}|,[0-9]{1,24}(?![0-9,]))?|\.[0-9]{1,24})(?:e[+-]?[0-9]{1,2})?"
_AMOUNT = rf"(?P<number>{_NUMBER})(?![0-9./]|[-:][0-9])(?:\s*(?P<unit>{'|'.join(UNITS)})\b)?"
_FIELD = r"(?:[0-9]{1,4}|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
_DAY_OF_YEAR = r"(?:([0-9]{4})[-/:. ])?([0-9]{3})"
_DATE = rf"{_FIELD}(?:(?:[-/.]|,? +){_FIELD}){{2}}|{_DAY_OF_YEAR}"
_CLOCK = (
    rf"(?:(?P<date>{_DATE})[-t:/._ ]+)?"
    r"(?P<hour>[0-9]{1,2})(?P<mark>(?(date)[:.]|:))(?P<minute>[0-5][0-9])(?P=mark)(?P<second>[0-5][0-9])"
    r"(?:(?:[.,]|:(?=[0-9]{3}))(?P<fraction>[0-9]{1,12}))?(?![0-9]|[.:][0-9])(?: ?(?P<half>[ap]m))?"
    r"(?: ?(?P<zone>z|utc|gmt|(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})))?"
)
#: In lower case.
TIME = re.compile(rf"[\[(]? *(?:{_CLOCK}|{_AMOUNT})(?: *[\])])?")

_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_DAY_NS = NANOSECONDS_IN["d"]
#: The years 2010 to 2040, counted from 1970.
_RECENT_NS = range(40 * 365 * _DAY_NS, 70 * 365 * _DAY_NS)


def parse_unit(text: str) -> Unit | None:
    """A unit such as `ms` or `[us]`, or the length of a tick, such as `10 ns`."""
    text = text.strip(" ()[]").lower()
    if (found := re.fullmatch(_AMOUNT, text)) and found["unit"]:
        tick = Decimal(found["number"].replace(",", ".")) * UNITS[found["unit"]]
        return tick if tick > 0 else None
    return UNITS.get(text)


class Clock:
    """Reads a log's times in order, and raises ValueError. The files of one capture share `first_date`."""

    def __init__(self, first_date: list[int], unit: Unit | None) -> None:
        self._first_date = first_date
        #: That of plain numbers. If there is none, they are refused with `why_no_unit`, or else are seconds.
        self.unit, self.why_no_unit = unit, ""
        #: What the finest last digit stands for: programs drop trailing zeros, so a coarser one says nothing.
        self.resolution_ns: Unit = _DAY_NS
        #: Whether the times have a date and a zone.
        self.dated = False
        self.guesses: set[str] = set()
        self._has_decimal_commas = False
        self._days = self._last_of_day_ns = 0

    def read(self, text: str) -> int:
        found = TIME.fullmatch(text)
        if found is None:
            raise ValueError(f"'{text[:40]}' is not a time, such as 0.0125, 12.5 ms or 10:15:00.0125")
        if not (digits := found["number"]):
            return self._clock_time(found)
        if not self._has_decimal_commas and _MAYBE_THOUSANDS.fullmatch(digits):
            raise ValueError(f"the comma in '{digits}' could mark decimals or thousands; use a point")
        self._has_decimal_commas |= "," in digits
        number = Decimal(digits.replace(",", "."))
        return self._nanoseconds(number, UNITS.get(found["unit"]) or self.unit or self._settle_unit(number))

    def _settle_unit(self, first: Decimal) -> Unit:
        """A number that is too large for seconds has the unit that makes it a recent date."""
        fitting = [name for name in ("ms", "us", "ns") if int(first * UNITS[name]) in _RECENT_NS]
        if self.why_no_unit or (first * SECOND > 2 * _RECENT_NS.stop and not fitting):
            cause = self.why_no_unit or f"{first} is too large for seconds"
            raise ValueError(f"{cause}; give --time-unit, such as s, ms or 10ns")
        self.guesses.update(f"times are read as {name} since 1970; or give --time-unit" for name in fitting)
        self.unit = UNITS[fitting[0]] if fitting else SECOND
        return self.unit

    def _nanoseconds(self, number: Decimal, unit: Unit) -> int:
        self.resolution_ns = min(self.resolution_ns, Decimal(unit).scaleb(int(number.as_tuple().exponent)))
        return round(number * unit)

    def _clock_time(self, found: re.Match[str]) -> int:
        hour = int(found["hour"]) % 12 + 12 * (found["half"] == "pm") if found["half"] else int(found["hour"])
        minutes = hour * 60 + int(found["minute"])
        if sign := found["sign"]:
            minutes -= int(sign + found["zone_hour"]) * 60 + int(sign + found["zone_minute"])
        seconds = Decimal(f"{found['second']}.{found['fraction'] or ''}")
        of_day_ns = minutes * 60 * SECOND + self._nanoseconds(seconds, SECOND)
        if found["date"]:
            self._days = self._day_of(_readings_of(found["date"]))
        elif of_day_ns < self._last_of_day_ns - _DAY_NS // 2:
            self._days += 1
        self._last_of_day_ns = of_day_ns
        self.dated = bool(found["date"] and found["zone"]) and len(set(self._first_date)) == 1
        return self._days * _DAY_NS + of_day_ns

    def _day_of(self, readings: list[int]) -> int:
        """05/01/26 has several readings. Only the days since the first line matter, and the fewest count."""
        self._first_date[:] = self._first_date or readings
        passed = {day - first for day, first in zip(readings, self._first_date, strict=True)}
        if len(passed) > 1:
            self.guesses.add(
                "the dates could be day-month or month-day; the order that gives the shorter capture is used"
            )
        return self._first_date[0] + min(passed, key=abs)


@lru_cache(maxsize=16)
def _readings_of(text: str) -> list[int]:
    """Days since 1970, if the day, the month or the year comes first."""
    try:
        if found := re.fullmatch(_DAY_OF_YEAR, text):
            dates = [datetime.strptime(f"{found[1] or 1972} {found[2]}", "%Y %j")] * 3
        else:
            by_day = parse_date(text, dayfirst=not text[:4].isdecimal())
            dates = [by_day, parse_date(text), parse_date(text, yearfirst=True)]
    except (ValueError, OverflowError) as error:
        raise ValueError(f"'{text}' is not a date; write 2026-01-05") from error
    return [(date.replace(tzinfo=None) - datetime(1970, 1, 1)).days for date in dates]
