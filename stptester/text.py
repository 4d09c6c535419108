"""Values as people type them, and as they are shown: durations, hex, and untrusted text."""

import errno
import io
import os
import re
import shlex
import sys
from decimal import Decimal
from pathlib import Path

from stptester.errors import InputError

MILLISECOND = 1_000_000
SECOND = 1000 * MILLISECOND
NANOSECONDS_IN = {
    "ns": 1,
    "us": 1000,
    "µs": 1000,
    "μs": 1000,
    "ms": MILLISECOND,
    "s": SECOND,
    "m": 60 * SECOND,
    "min": 60 * SECOND,
    "h": 3600 * SECOND,
    "d": 86400 * SECOND,
}
LONGEST_DURATION_NS = 3650 * NANOSECONDS_IN["d"]

_DURATION = re.compile(r"\s*([0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})\s*([a-zµμ]+)\s*")


def parse_duration(text: str) -> int:
    """Nanoseconds in a duration such as `20ms` or `1.5 s`. Raises ValueError."""
    match = _DURATION.fullmatch(text.lower())
    if match is None or match[2] not in NANOSECONDS_IN:
        raise ValueError(
            f"'{text}' is not a duration; write a number and a unit (ns, us, ms, s, min, h): 20ms"
        )
    nanoseconds = int(Decimal(match[1]) * NANOSECONDS_IN[match[2]])
    if nanoseconds > LONGEST_DURATION_NS:
        raise ValueError(f"'{text}' is past the limit of 3650 days")
    return nanoseconds


class Microseconds(int):
    """Nanoseconds that are shown in microseconds, even by `format_ms`."""


def format_us(nanoseconds: int) -> str:
    return f"{nanoseconds / 1000:.3f} us"


def format_ms(nanoseconds: int) -> str:
    """To the microsecond, or three digits if that is finer, with no zeros past the second decimal."""
    if isinstance(nanoseconds, Microseconds):
        return format_us(nanoseconds)
    decimals = min(max(9 - len(str(abs(nanoseconds))), 3), 6)
    whole, fraction = f"{nanoseconds / MILLISECOND:.{decimals}f}".split(".")
    return f"{whole}.{fraction.rstrip('0'):0<2} ms"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Such as "1 check" or "1,200 checks"."""
    return f"{count:,} {plural(noun, count)}"


def count_bytes(count: int) -> str:
    return "1 byte" if count == 1 else f"{count} bytes"


def capitalised(text: str) -> str:
    """To start a sentence. A key such as `max_read` keeps its spelling."""
    return text if "_" in text.partition(" ")[0] else text[:1].upper() + text[1:]


def first_bytes(data: bytes, most: int) -> str:
    return f"{data[:most].hex(' ')} ..." if len(data) > most else data.hex(" ")


def parse_hex(text: str) -> bytes:
    """Hex as it is pasted: spaces, commas, colons, dashes, `0x`, either case. Raises ValueError."""
    data = bytearray()
    for group in re.split(r"[\s,:\-]+|(?=0x)", text.lower()):
        digits = group.removeprefix("0x")
        if group.startswith("0x") and len(digits) == 1:
            digits = "0" + digits
        if not re.fullmatch(r"[0-9a-f]*", digits) or group == "0x":
            raise ValueError(f"'{group[:40]}' is not hex")
        if len(digits) % 2:
            raise ValueError(f"'{group[:40]}' has an odd number of hex digits")
        data += bytes.fromhex(digits)
    return bytes(data)


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or break XML."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def escape_unencodable_output() -> None:
    """Standard output then spells out what its encoding lacks, and does not raise."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


class _Nowhere(io.StringIO):
    """Not the null device, which Windows takes for a terminal."""

    def write(self, text: str) -> int:
        return len(text)


def write_output(text: str, flush: bool = True) -> bool:
    """False if the reader has just left, as `head` does, or the terminal has closed. Later output is lost."""
    try:
        print(text, end="", flush=flush)
    except OSError as error:
        # A closed terminal gives EIO, and a closed pipe on Windows EINVAL.
        if error.errno not in (errno.EPIPE, errno.EIO, errno.EINVAL):
            raise
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.stdout = _Nowhere()
        return False
    return True


def command_line(*words: object) -> str:
    """A command to paste into this system's shell."""
    if sys.platform == "win32":
        # Not list2cmdline, which leaves the shell's own characters bare: R&D would be two commands.
        return " ".join(w if re.fullmatch(r"[\w./\\:-]+", w) else f'"{w}"' for w in map(str, words))
    return shlex.join(map(str, words))


def read_text(path: Path, limit_bytes: int) -> str:
    """A UTF-8 file, with or without a BOM, with its line ends as LF."""
    try:
        with path.open("rb") as file:
            data = file.read(limit_bytes + 1)
        if len(data) > limit_bytes:
            raise InputError(f"larger than the limit of {limit_bytes:,} bytes", path)
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("not UTF-8 text; save the file as UTF-8", path, line) from error
