"""The times in a log: numbers with or without a unit, clock times and dates."""

import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache

from stptester.text import NANOSECONDS_IN, SECOND

#: Nanoseconds in a unit.
Unit = int | Decimal

UNITS: dict[str, Unit] = {
    **NANOSECONDS_IN,
    "ps": Decimal("0.001"),
    **{
        prefix + word: NANOSECONDS_IN[unit]
        for prefixes, unit in (
            (("",), "s"),
            (("m", "milli"), "ms"),
            (("u", "µ", "micro"), "us"),
            (("n", "nano"), "ns"),
        )
        for prefix in prefixes
        for word in ("sec", "secs", "second", "seconds")
    },
}
_NUMBER = r"[+-]?(?:[0-9]{1,24}(?:\.[0-9]{0,24}|,[0-9]{1,24}(?![0-9,]))?|\.[0-9]{1,24})(?:e[+-]?[0-9]{1,2})?"
_AMOUNT = rf"(?P<number>{_NUMBER})(?![0-9.:/]|-[0-9])(?:\s*(?P<unit>{'|'.join(UNITS)})\b)?"
_DATE = (
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}"
    r"|[a-z]{3} +[0-9]{1,2},? [0-9]{4}|[0-9]{1,2}[- ][a-z]{3}[- ][0-9]{4}"
)
_CLOCK = (
    rf"(?:(?P<date>{_DATE})[t ]+)?(?P<hour>[0-9]{{1,2}}):(?P<minute>[0-5][0-9]):(?P<second>[0-5][0-9])"
    r"(?:[.,](?P<fraction>[0-9]{1,12}))?(?: ?(?P<half>[ap]m))?"
    r"(?: ?(?P<zone>z|utc|gmt|[+-][0-9]{2}:?[0-9]{2}))?"
)
#: In lower case.
TIME = re.compile(f"{_CLOCK}|{_AMOUNT}")

_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_DATE_FORMS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%b %d, %Y", "%b %d %Y", "%d %b %Y", "%d-%b-%Y"),
)
_DAY_NS = NANOSECONDS_IN["d"]


def parse_unit(text: str) -> Unit | None:
    """A unit such as `ms` or `[us]`, or the length of a tick, such as `10 ns`."""
    text = text.strip(" ()[]").lower()
    if (found := re.fullmatch(_AMOUNT, text)) and found["unit"]:
        tick = Decimal(found["number"].replace(",", ".")) * UNITS[found["unit"]]
        return tick if tick > 0 else None
    return UNITS.get(text)


class Clock:
    """Reads a log's times in order. Its methods raise ValueError."""

    def __init__(self, unit: Unit | None = SECOND, why_no_unit: str = "") -> None:
        #: That of plain numbers.
        self.unit = unit
        self._why_no_unit = why_no_unit
        #: What the finest last digit stands for: programs drop trailing zeros, so a coarser one says nothing.
        self.resolution_ns: Unit = _DAY_NS
        #: Whether the times have a date and a zone.
        self.dated = False
        self.guessed_a_date = False
        self._has_decimal_commas = False
        self._first_readings: dict[str, int] = {}
        self._days = self._last_of_day_ns = 0

    def read(self, text: str) -> int:
        found = TIME.fullmatch(text.strip().lower())
        if found is None:
            raise ValueError(f"'{text[:40]}' is not a time, such as 0.0125, 12.5 ms or 10:15:00.0125")
        return self._amount(found) if found["number"] else self._clock_time(found)

    def _amount(self, found: re.Match[str]) -> int:
        if "," in found["number"]:
            if not self._has_decimal_commas and _MAYBE_THOUSANDS.fullmatch(found["number"]):
                cause = f"the comma in '{found['number']}' could mark decimals or thousands"
                raise ValueError(f"{cause}; use a point")
            self._has_decimal_commas = True
        unit = UNITS[found["unit"]] if found["unit"] else self.unit
        if unit is None:
            raise ValueError(f"{self._why_no_unit}; give --time-unit, such as s, ms or 10ns")
        return self._nanoseconds(found["number"].replace(",", "."), unit)

    def _nanoseconds(self, digits: str, unit: Unit) -> int:
        number = Decimal(digits)
        self.resolution_ns = min(self.resolution_ns, Decimal(unit).scaleb(int(number.as_tuple().exponent)))
        return round(number * unit)

    def _clock_time(self, found: re.Match[str]) -> int:
        hour = int(found["hour"])
        if found["half"]:
            hour = hour % 12 + 12 * (found["half"] == "pm")
        of_day_ns = (hour * 60 + int(found["minute"])) * 60 * SECOND
        of_day_ns += self._nanoseconds(f"{found['second']}.{found['fraction'] or ''}", SECOND)
        if found["date"]:
            self._days = self._day_of(found["date"])
        elif of_day_ns < self._last_of_day_ns - _DAY_NS // 2:
            self._days += 1
        self._last_of_day_ns = of_day_ns
        self.dated = bool(found["date"] and found["zone"]) and len(self._first_readings) == 1
        return self._days * _DAY_NS + of_day_ns - _zone_ns(found["zone"] or "")

    def _day_of(self, text: str) -> int:
        """05/01/2026 has two readings. Only the days since the first line matter, and the fewest count."""
        readings = _readings_of(text)
        first = self._first_readings = self._first_readings or readings
        passed = [readings[form] - first[form] for form in readings.keys() & first.keys()]
        if not passed:
            raise ValueError(f"'{text}' is not a date, or not in the form of the first; write 2026-01-05")
        self.guessed_a_date |= len(set(passed)) > 1
        return min(first.values()) + min(passed, key=abs)


@lru_cache(maxsize=16)
def _readings_of(text: str) -> dict[str, int]:
    """Days since 1970, by each form that fits."""
    readings = {}
    for form in _DATE_FORMS:
        with suppress(ValueError):
            readings[form] = (datetime.strptime(text, form).date() - date(1970, 1, 1)).days
    return readings


def _zone_ns(zone: str) -> int:
    if not zone.startswith(("+", "-")):
        return 0
    return int(f"{zone[0]}1") * (int(zone[1:3]) * 60 + int(zone[-2:])) * 60 * SECOND
