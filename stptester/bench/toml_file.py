"""TOML into typed records, with errors that name the file, the line and the nearest known word."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from stptester.errors import InputError, suggest
from stptester.protocol import protocol_name
from stptester.settings import Place, decode_custom
from stptester.text import read_text

MAX_TOML_BYTES = 1 << 20

Record = TypeVar("Record")

_type_info: Callable[[type], inspect.Type] = cache(inspect.type_info)


@cache
def _keys_of(table: type) -> dict[str, inspect.Type]:
    return {field.encode_name: field.type for field in cast(inspect.StructType, _type_info(table)).fields}


@dataclass(frozen=True)
class TomlFile:
    path: Path
    text: str
    table: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "TomlFile":
        text = read_text(path, MAX_TOML_BYTES)
        try:
            return cls(path, text, tomllib.loads(text))
        except ValueError as error:
            line = re.search(r"at line (\d+)", str(error))
            number = int(line[1]) if line else len(text.splitlines())
            raise InputError(f"not valid TOML: {error}", path, number) from error
        except RecursionError as error:
            raise InputError("not valid TOML: nested too deeply", path) from error

    def protocol(self) -> str | None:
        """The one that the file names."""
        for key, value in self.table.items():
            if key.lower() == "protocol":
                try:
                    return protocol_name(str(value))
                except InputError as error:
                    raise self.error(error.cause, (key,)) from None
        return None

    def convert(self, value: Any, wanted: type[Record], place: Place = ()) -> Record:
        """The value, which stands at `place` in the file, as the wanted type."""
        try:
            tidy = self._tidy(value, _type_info(wanted), place)
            return msgspec.convert(tidy, wanted, dec_hook=decode_custom)
        except msgspec.ValidationError as error:
            cause, _, path = str(error).partition(" - at `$")
            inner = tuple(key or int(index) for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", path))
            # A record's own check names the offending key first.
            raise self.error(cause.replace("`", "'"), place + inner, near=cause.split(" ")[0]) from error

    def error(self, cause: str, place: Place, near: str = "") -> InputError:
        name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)
        line = self._line_of((*place, *re.findall(r"\w+", near)))
        return InputError(f"{name.lstrip('.')}: {cause}" if name else cause, self.path, line)

    def _tidy(self, value: Any, wanted: inspect.Type, place: Place) -> Any:
        """Folds the letter case of keys and fixed words, refuses unknown ones, and takes `x` for `[x]`."""
        match wanted, value:
            case inspect.StructType(), dict():
                return self._tidy_table(value, _keys_of(wanted.cls), place)
            case inspect.DictType(), dict():
                return {key: self._tidy(it, wanted.value_type, (*place, key)) for key, it in value.items()}
            case inspect.VarTupleType() | inspect.ListType(), list():
                return [self._tidy(item, wanted.item_type, (*place, at)) for at, item in enumerate(value)]
            case inspect.VarTupleType(), str() | int():
                return [self._tidy(value, wanted.item_type, place)]
            case inspect.UnionType(), _:
                for member in wanted.types:
                    value = self._tidy(value, member, place)
            case inspect.LiteralType(), str():
                value = value.strip().lower()
                if value not in wanted.values:
                    raise self.error(
                        f"unknown value '{value}'{suggest(value, map(str, wanted.values))}", place
                    )
        return value

    def _tidy_table(self, table: dict[str, Any], known: dict[str, inspect.Type], place: Place) -> Any:
        tidy = {}
        for written, value in table.items():
            key = written.lower()
            if key not in known:
                raise self.error(f"unknown key '{written}'{suggest(key, known)}", place, near=written)
            if key in tidy:
                raise self.error(f"the key '{key}' is given twice, in different letter case", place, near=key)
            tidy[key] = self._tidy(value, known[key], (*place, key))
        return tidy

    def _line_of(self, place: Place) -> int:
        """The line of the innermost part of the place that can be found: tomllib keeps no positions."""
        text = re.sub(r"(?m)^[ \t]*#.*$", "", self.text)
        at, key = 0, ""
        for part in place:
            if isinstance(part, str):
                key = re.escape(part)
                found = re.compile(rf"(?i)(?<![\w-]){key}\"?[ \t]*[=.\]]").search(text, at)
                at = found.start() if found else at
            else:
                headers = list(re.finditer(rf"(?i)\[\[\s*{key}\s*\]\]", text))
                items = headers or list(re.compile(r"[\[,]\s*(\{)").finditer(text, at))
                if part < len(items) and (headers or key == "steps"):
                    at = items[part].end() - 1
        return text.count("\n", 0, at) + 1
