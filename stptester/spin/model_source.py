"""A user's Promela file as one preprocessed text.

SPIN would hand the file's name and the -D values to a shell, and paste the name into C. So the
preprocessor is run here instead, and SPIN sees only its output, under a fixed name.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stptester.errors import InputError, suggest
from stptester.spin.results import Place
from stptester.spin.tools import run_build_step
from stptester.text import read_text

LARGEST_MODEL_BYTES = 64 * 1024 * 1024
LONGEST_DEFINE = 1000

_MAIN_FILE = "<stdin>"
_DEFINE = re.compile(r"\s*([A-Za-z_]\w*)\s*(?:=(.*))?", re.ASCII)
_LINE_MARKER = re.compile(r'# (\d+) "(.*)"[ \d]*')
_MACRO_USE = re.compile(r"^#(?:define|undef) (\w+)", re.MULTILINE)
_ERROR = re.compile(r"^(.+?):(?:(\d+):)?(?:\d+:)? (?:fatal )?error: (.*)", re.MULTILINE)
_REDEFINED = re.compile(r"""^(.+?):(\d+):(?:\d+:)? warning: ["'](\w+)["'] redefined""", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    lines: list[str]
    places: list[Place]
    """Where each line came from."""

    def place(self, line: int) -> Place:
        return self.places[self._index(line)]

    def text(self, line: int) -> str:
        return self.lines[self._index(line)].strip()

    def error(self, cause: str, line: int | None = None) -> InputError:
        if line is None:
            return InputError(cause, self.path)
        place = self.place(line)
        return InputError(cause, place.file, place.line)

    def _index(self, line: int) -> int:
        return min(max(line, 1), len(self.lines)) - 1


def preprocess(path: Path, defines: Sequence[str]) -> Source:
    values = _parse_defines(defines)
    options = [f"-D{name}={value}" for name, value in values.items()]
    text = read_text(path, LARGEST_MODEL_BYTES)
    # -dU lists the macros that the model really uses.
    done = run_build_step(["gcc", "-std=gnu99", "-E", "-dU", "-x", "c", *options, "-"], path.parent, text)
    if done.returncode:
        raise _preprocessor_error(done.stderr, path)
    _refuse_overridden(values, done.stderr, path)
    _refuse_unused(values, done.stdout, path)
    return _flatten(done.stdout, path)


def _parse_defines(defines: Sequence[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for define in defines:
        if len(define) > LONGEST_DEFINE:
            raise InputError(f"-D {define[:20]}... is past the limit of {LONGEST_DEFINE} characters")
        match = _DEFINE.fullmatch(define)
        if match is None or not define.isprintable():
            raise InputError(f"-D '{define}': write NAME or NAME=VALUE on one line, such as -D SENDERS=2")
        value = "1" if match[2] is None else match[2].strip()
        if values.setdefault(match[1], value) != value:
            raise InputError(f"-D {match[1]} is given twice, with different values")
    return values


def _file_name(reported: str, path: Path) -> str:
    return str(path if reported == _MAIN_FILE else path.parent / reported)


def _preprocessor_error(messages: str, path: Path) -> InputError:
    match = _ERROR.search(messages)
    if match is None or match[2] is None:
        return InputError(messages.strip(), path)
    return InputError(match[3], _file_name(match[1], path), int(match[2]))


def _refuse_overridden(values: dict[str, str], messages: str, path: Path) -> None:
    for file, line, name in _REDEFINED.findall(messages):
        if name in values:
            cause = f"this #define would override -D {name}; put it between #ifndef {name} and #endif"
            raise InputError(cause, _file_name(file, path), int(line))


def _refuse_unused(values: dict[str, str], output: str, path: Path) -> None:
    """With a misspelt parameter the model would pass at its default size, not at the size asked for."""
    used = set(_MACRO_USE.findall(output))
    for name in values:
        if name not in used:
            raise InputError(f"the model does not use -D {name}{_nearest(name, used)}", path)


def _nearest(name: str, used: set[str]) -> str:
    macros = {macro.lower(): macro for macro in used if not macro.startswith("_")}
    return re.sub(r"\w+(?='|,|$)", lambda word: macros[word[0]], suggest(name, macros))


def _flatten(output: str, path: Path) -> Source:
    lines, places = [], []
    file, number = str(path), 1
    for line in output.split("\n"):
        if marker := _LINE_MARKER.fullmatch(line):
            file, number = _file_name(re.sub(r"\\(.)", r"\1", marker[2]), path), int(marker[1])
            continue
        if line.strip() and not _MACRO_USE.match(line):
            lines.append(line)
            places.append(Place(file, number))
        number += 1
    if not lines:
        raise InputError("the model is empty", path)
    return Source(path, lines, places)
