"""Reads a scenario file, and expands its matrix."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from hashlib import sha256
from itertools import product
from math import prod
from operator import or_
from pathlib import Path
from typing import Any

from msgspec import Struct

from stptester.bench.checks import parse_check, with_invariants
from stptester.bench.steps import read_step
from stptester.bench.toml_file import TomlFile
from stptester.errors import suggest
from stptester.protocol import Step, suite_named
from stptester.records import Check, ScenarioHeader
from stptester.settings import DEFAULT_PROTOCOL, Place

MAX_EXPANSION = 1000
MAX_STEPS = 1000

_PLACEHOLDER = re.compile(r"\{([\w.]+)\}")


@dataclass(frozen=True)
class Scenario:
    header: ScenarioHeader
    steps: tuple[Step, ...]
    protocol: str
    path: Path | None = None

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def turn(self) -> int:
        """Scenarios run in the order of this number, which is 0 if they leave the device as it was."""
        return reduce(or_, (step.lasting_effects for step in self.steps), 0)

    @property
    def own_checks(self) -> list[Check]:
        return [check for check in self.header.checks if not check.invariant]


class _ScenarioTable(Struct, forbid_unknown_fields=True):
    steps: list[dict[str, Any]]
    check: list[dict[str, Any]]
    title: str = ""
    tester_does: str = ""
    device_shall: str = ""
    for_each: dict[str, list[Any]] = {}
    protocol: str = ""


def load_scenarios(file: TomlFile, name: str) -> list[Scenario]:
    """One scenario for each combination in `for_each`, whose values follow `name` in its id."""
    matrix = file.convert(file.table, _ScenarioTable).for_each
    if not 0 < prod(map(len, matrix.values())) <= MAX_EXPANSION:
        raise file.error(
            f"the lists in for_each must give between 1 and {MAX_EXPANSION} scenarios", ("for_each",)
        )
    digest = sha256(file.path.read_bytes()).hexdigest()
    return [
        _expand(file, dict(zip(map(str.lower, matrix), values, strict=True)), name, digest)
        for values in product(*matrix.values())
    ]


def _expand(file: TomlFile, choice: dict[str, Any], name: str, digest: str) -> Scenario:
    protocol = suite_named(file.protocol() or DEFAULT_PROTOCOL)
    atom_of_word = {atom.word: name for name, atom in protocol.vocabulary.atoms.items() if atom.word}
    variables = dict(_variables(choice, atom_of_word))
    filled = {
        key: _fill(value, variables, file, (key,))
        for key, value in file.table.items()
        if key.lower() != "for_each"
    }
    table = file.convert(filled, _ScenarioTable)
    if not 0 < len(table.steps) <= MAX_STEPS:
        raise file.error(f"a scenario has at least 1 and at most {MAX_STEPS} steps", ("steps",))
    if not table.check:
        raise file.error("a scenario needs at least one [[check]]", ("check",))
    steps = tuple(read_step(file, step, ("steps", at), protocol) for at, step in enumerate(table.steps))
    checks = tuple(parse_check(file, check, ("check", at), protocol) for at, check in enumerate(table.check))
    suffix = "-".join(_word(key, value) for key, value in choice.items())
    texts = table.title or name, table.tester_does, table.device_shall
    scenario_id = f"{name}/{suffix}" if suffix else name
    return Scenario(
        ScenarioHeader(
            scenario_id, checks[0].rule, *texts, with_invariants(checks, protocol), digest, probed=True
        ),
        steps,
        protocol.name,
        file.path,
    )


def _variables(choice: Mapping[str, Any], atoms: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    for key, value in choice.items():
        yield key, value
        if isinstance(value, str) and value.lower() in atoms:
            yield f"{key}.atom", atoms[value.lower()]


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
