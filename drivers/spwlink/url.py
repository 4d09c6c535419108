"""Link URLs: `scheme://target?name=value&name=value`."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Self, TypeVar
from urllib.parse import unquote

from spwlink.link import UrlError

MAX_URL_CHARACTERS = 2000

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^?]*)\??(.*)")
_DURATION = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,12})?) *(\w+)")
_UNIT_NS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9}
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)

Value = TypeVar("Value")
Default = TypeVar("Default")


@dataclass
class LinkUrl:
    """A parsed URL. Each getter gives its default if the option is absent, and UrlError if it is wrong."""

    scheme: str
    target: str
    _options: dict[str, str]
    _asked: set[str] = field(default_factory=set, compare=False, repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > MAX_URL_CHARACTERS:
            raise UrlError(f"the link URL is longer than the limit of {MAX_URL_CHARACTERS} characters")
        match = _URL.fullmatch(text.strip())
        if match is None or not unquote(match[0]).isprintable():
            raise UrlError(f"{text!r} is not a link URL; write SCHEME://TARGET, as in ssdtp://192.168.1.100")
        return cls(match[1].lower(), unquote(match[2]).strip(), _parse_options(match[3]))

    def text(self, name: str, default: Default) -> str | Default:
        return self._read(name, default, lambda value: value or None, "a value")

    def choice(self, name: str, choices: Iterable[str], default: Default) -> str | Default:
        """One of the choices, in their own spelling, whatever its case in the URL."""
        known = {choice.lower(): choice for choice in choices}
        value = self.text(name, None)
        if value is None:
            return default
        if value.lower() not in known:
            raise self.error(f"unknown {name} {value!r}; {hint(value.lower(), known)}")
        return known[value.lower()]

    def integer(self, name: str, default: Default, low: int, high: int) -> int | Default:
        def convert(value: str) -> int | None:
            number = int(value, 16 if value.lower().startswith("0x") else 10)
            return number if low <= number <= high else None

        return self._read(name, default, convert, f"a whole number from {low} to {high}")

    def number(self, name: str, default: Default, low: float, high: float) -> float | Default:
        def convert(value: str) -> float | None:
            return float(value) if low <= float(value) <= high else None

        return self._read(name, default, convert, f"a number from {low:g} to {high:g}")

    def flag(self, name: str, default: bool) -> bool:
        return self._read(name, default, lambda value: _FLAGS.get(value.lower()), "true or false")

    def duration_ns(self, name: str, default: Default) -> int | Default:
        return self._read(name, default, _nanoseconds, "a number and a unit (ns, us, ms, s), such as 10us")

    def refuse_unknown(self) -> None:
        """Refuse any option that no getter has asked for."""
        for name in self._options:
            if name not in self._asked:
                raise self.error(f"unknown option {name!r}; {hint(name, self._asked)}")

    def error(self, problem: str) -> UrlError:
        return UrlError(f"{self.scheme}:// URL: {problem}")

    def _read(
        self, name: str, default: Default, convert: Callable[[str], Value | None], expected: str
    ) -> Value | Default:
        self._asked.add(name)
        if name not in self._options:
            return default
        try:
            value = convert(self._options[name])
        except ValueError:
            value = None
        if value is None:
            raise self.error(f"option '{name}' needs {expected}, not {self._options[name]!r}")
        return value


def hint(word: str, known: Collection[str]) -> str:
    """The nearest known word, or else all of them."""
    if nearest := get_close_matches(word, known, n=1):
        return f"did you mean '{nearest[0]}'?"
    return f"known are {', '.join(sorted(known))}" if known else "there are none"


def _parse_options(query: str) -> dict[str, str]:
    # Not parse_qsl, which would turn the + in a folder's name or in 1e+3 into a space.
    options: dict[str, str] = {}
    for pair in filter(str.strip, query.split("&")):
        name, _, value = (unquote(part).strip() for part in pair.partition("="))
        if name.lower() in options:
            raise UrlError(f"the link URL gives the option {name!r} twice")
        options[name.lower()] = value
    return options


def _nanoseconds(value: str) -> int | None:
    if value == "0":
        return 0
    match = _DURATION.fullmatch(value.lower())
    return round(float(match[1]) * _UNIT_NS[match[2]]) if match and match[2] in _UNIT_NS else None
