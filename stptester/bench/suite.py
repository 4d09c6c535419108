"""Finds the shipped scenarios, and those that selectors name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from stptester.bench.scenario import Scenario, load_scenarios
from stptester.errors import InputError, suggest
from stptester.stpiss.rules import RULES
from stptester.stpiss.tester.steps import Console, Queue, Set


def shipped_folder() -> Path:
    """Inside the package in a wheel; beside it in a clone."""
    package = Path(__file__).resolve().parent.parent
    return package / "scenarios" if (package / "scenarios").is_dir() else package.parent / "scenarios"


@cache
def shipped() -> tuple[Scenario, ...]:
    return tuple(sorted(_in_folder(shipped_folder()), key=_turn_of))


def select(selectors: Sequence[str]) -> list[Scenario]:
    """Each selector is an id, an id prefix, a glob, a rule, a file or a folder, and must match something."""
    if not selectors:
        return list(shipped())
    chosen = {(each.id, each.header.sha256): each for selector in selectors for each in _select_one(selector)}
    return list(chosen.values())


def load_file(path: Path, folder: Path | None = None) -> list[Scenario]:
    """Ids are paths below `folder`; a shipped file keeps its usual id however it is reached."""
    path_in_full = path.resolve()
    if path_in_full.is_relative_to(shipped_folder()):
        name = path_in_full.relative_to(shipped_folder())
    else:
        name = path.relative_to(folder or path.parent)
    return load_scenarios(path, name.with_suffix("").as_posix())


def _select_one(selector: str) -> list[Scenario]:
    path = Path(selector)
    if path.is_file():
        return load_file(path)
    found = _in_folder(path) if path.is_dir() and selector else []
    found = sorted(found, key=_turn_of) or _shipped_matching(selector.lower().replace("\\", "/"))
    if found:
        return found
    if path.suffix.lower() == ".toml":
        raise InputError("no such file", path)
    names = {*RULES, *(each.id for each in shipped()), *(each.id.rpartition("/")[0] for each in shipped())}
    raise InputError(f"no scenario matches '{selector}'{suggest(selector, names)}")


def _shipped_matching(selector: str) -> list[Scenario]:
    def matches(scenario: Scenario) -> bool:
        if selector in RULES:
            return any(check.rule == selector for check in scenario.header.checks)
        return fnmatchcase(scenario.id, selector) or (scenario.id + "/").startswith(
            selector.rstrip("/") + "/"
        )

    whole_words = [each for each in shipped() if matches(each)]
    return whole_words or [each for each in shipped() if selector and each.id.startswith(selector)]


def _in_folder(folder: Path) -> list[Scenario]:
    tomls = [path for path in folder.rglob("*") if path.suffix.lower() == ".toml"]
    paths = sorted(tomls, key=lambda path: path.with_suffix(""))
    return [each for path in paths if not path.name.startswith(".") for each in load_file(path, folder)]


def disturbs_settings(scenario: Scenario) -> tuple[bool, bool]:
    """A sort key. Undoing `set` writes the bench's values, which hide wrong defaults until a reset."""
    return Console("reset") in scenario.steps, any(isinstance(step, Set | Queue) for step in scenario.steps)


def _turn_of(scenario: Scenario) -> tuple[bool, bool, int]:
    return *disturbs_settings(scenario), list(RULES).index(scenario.header.rule)
