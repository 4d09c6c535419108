"""Reads a scenario file, and expands its matrix."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from stptester.bench.toml_file import Place, TomlFile
from stptester.errors import InputError, suggest
from stptester.logic.parser import parse, require_known
from stptester.records import Check, Over, ScenarioHeader
from stptester.stpiss.node.semantics import KIND_ATOM
from stptester.stpiss.observer.atoms import ATOMS
from stptester.stpiss.rules import RULES
from stptester.stpiss.tester.steps import STEPS, Step
from stptester.stpiss.timing import Timing

MAX_EXPANSION = 1000
MAX_STEPS = 1000

_PLACEHOLDER = re.compile(r"\{([\w.]+)\}")


@dataclass(frozen=True)
class Scenario:
    header: ScenarioHeader
    steps: tuple[Step, ...]

    @property
    def id(self) -> str:
        return self.header.id


class _CheckTable(Struct, forbid_unknown_fields=True):
    like: str | None = None
    rule: str | None = None
    says: str | None = None
    formula: str | None = None
    over: Over | None = None
    doubt: str | None = None
    optional: bool | None = None


class _ScenarioTable(Struct, forbid_unknown_fields=True):
    steps: list[dict[str, Any]]
    check: list[_CheckTable]
    title: str = ""
    tester_does: str = ""
    device_shall: str = ""
    for_each: dict[str, list[Any]] = {}


def load_scenarios(path: Path, name: str) -> list[Scenario]:
    """One scenario for each combination in `for_each`, whose values follow `name` in its id."""
    file = TomlFile.read(path)
    matrix = file.convert(file.table, _ScenarioTable).for_each
    if not 0 < prod(map(len, matrix.values())) <= MAX_EXPANSION:
        raise file.error(f"must expand to at least 1 and at most {MAX_EXPANSION} scenarios", ("for_each",))
    digest = sha256(path.read_bytes()).hexdigest()
    return [
        _expand(file, dict(zip(map(str.lower, matrix), values, strict=True)), name, digest)
        for values in product(*matrix.values())
    ]


@cache
def common_checks() -> dict[str, Check]:
    """The checks that a scenario can name with `like`."""
    file = TomlFile.read(Path(str(files("stptester.stpiss") / "common_checks.toml")))
    return {name: file.convert(table, Check, (name,)) for name, table in file.table.items()}


def _expand(file: TomlFile, choice: dict[str, Any], name: str, digest: str) -> Scenario:
    variables = dict(_variables(choice))
    filled = {
        key: _fill(value, variables, file, (key,))
        for key, value in file.table.items()
        if key.lower() != "for_each"
    }
    table = file.convert(filled, _ScenarioTable)
    if not 0 < len(table.steps) <= MAX_STEPS:
        raise file.error(f"a scenario has at least 1 and at most {MAX_STEPS} steps", ("steps",))
    if not table.check:
        raise file.error("a scenario needs a check", ("check",))
    steps = tuple(_step(file, step, ("steps", at)) for at, step in enumerate(table.steps))
    checks = tuple(_check(file, check, ("check", at)) for at, check in enumerate(table.check))
    suffix = "-".join(_word(key, value) for key, value in choice.items())
    texts = table.title or name, table.tester_does, table.device_shall
    scenario_id = f"{name}/{suffix}" if suffix else name
    return Scenario(ScenarioHeader(scenario_id, checks[0].rule, *texts, checks, digest, probed=True), steps)


def _variables(choice: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in choice.items():
        yield key, value
        if isinstance(value, str) and value.lower() in KIND_ATOM:
            yield f"{key}.atom", KIND_ATOM[value.lower()]  # type: ignore[index]


def _word(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return key if value else f"non-{key}"
    return "+".join(_word(key, each) for each in value) if isinstance(value, list) else str(value).lower()


def _fill(value: Any, variables: Mapping[str, Any], file: TomlFile, place: Place) -> Any:
    """A text that is one placeholder becomes its value, whatever the type."""

    def look_up(name: str) -> Any:
        if name.lower() not in variables:
            raise file.error(f"'{{{name}}}' is not in for_each{suggest(name, variables)}", place)
        return variables[name.lower()]

    match value:
        case dict():
            return {key: _fill(each, variables, file, (*place, key)) for key, each in value.items()}
        case list():
            return [_fill(each, variables, file, (*place, at)) for at, each in enumerate(value)]
        case str() if whole := _PLACEHOLDER.fullmatch(value):
            return look_up(whole[1])
        case str():
            return _PLACEHOLDER.sub(lambda found: _word(found[1], look_up(found[1])), value)
    return value


def _step(file: TomlFile, table: dict[str, Any], place: Place) -> Step:
    names = [key.lower() for key in table if key.lower() in STEPS]
    if not names:
        first = next(iter(table), "")
        raise file.error(f"unknown step '{first}'{suggest(first, STEPS)}", place)
    return file.convert(table, STEPS[names[0]], place)


def _check(file: TomlFile, table: _CheckTable, place: Place) -> Check:
    given = {key: value for key, value in asdict(table).items() if value is not None}
    like = given.pop("like", "").lower()
    if like and like not in common_checks():
        raise file.error(f"unknown check '{like}'{suggest(like, common_checks())}", (*place, "like"))
    check = file.convert(
        {"says": "", **(asdict(common_checks()[like]) if like else {}), **given}, Check, place
    )
    rule = check.rule.strip().lower()
    if rule not in RULES:
        raise file.error(f"unknown rule '{rule}'{suggest(rule, RULES)}", (*place, "rule"))
    try:
        require_known(parse(check.formula), ATOMS, list(Timing().by_name()))
    except InputError as error:
        raise file.error(error.cause, (*place, "formula")) from error
    return Check(**{**asdict(check), "rule": rule, "formula": " ".join(check.formula.split())})
