"""Finds the shipped scenarios, and those that selectors name."""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from stptester.bench.checks import OWN_RULE
from stptester.bench.scenario import Scenario, load_scenarios
from stptester.bench.toml_file import TomlFile
from stptester.errors import InputError, suggest
from stptester.judge.requirements import names_scenario
from stptester.protocol import suite_named
from stptester.settings import DEFAULT_PROTOCOL

#: A bench file, or another program's settings, has none of these.
_TELLING_KEYS = {"steps", "check", "for_each", "tester_does", "device_shall"}


@cache
def shipped_folder() -> Path:
    """Inside the package in a wheel; beside it in a clone."""
    package = Path(__file__).resolve().parent.parent
    return package / "scenarios" if (package / "scenarios").is_dir() else package.parent / "scenarios"


@cache
def shipped(protocol: str = DEFAULT_PROTOCOL) -> tuple[Scenario, ...]:
    return tuple(_in_folder(shipped_folder(), protocol))


def select(selectors: Sequence[str], protocol: str = DEFAULT_PROTOCOL) -> list[Scenario]:
    """Each selector is an id, an id prefix, a glob, a rule, a file or a folder, and must match something."""
    if not selectors:
        return list(shipped(protocol))
    found = (each for selector in selectors for each in _select_one(selector, protocol))
    return list({(each.id, each.header.sha256): each for each in found}.values())


def select_again(ids: Collection[str], selectors: Sequence[str], protocol: str) -> list[Scenario]:
    """Those of an earlier run's scenarios that the selectors name. With no selector, all must be found."""
    found = [each for each in select(selectors, protocol) if each.id in ids]
    known = {each.id for each in found}
    if not selectors and (lost := [each for each in ids if each not in known]):
        raise InputError(f"--failed: '{lost[0]}' is not a shipped scenario; name its file or folder too")
    if not found:
        raise InputError("--failed: the selectors name none of the scenarios that did not pass")
    return found


def load_file(path: Path, folder: Path | None = None, protocol: str = DEFAULT_PROTOCOL) -> list[Scenario]:
    """Ids are paths below `folder`; a shipped file keeps its usual id however it is reached.

    A file of another protocol is passed over in a folder, and refused by itself.
    """
    file = TomlFile.read(path)
    if (its_own := file.protocol() or DEFAULT_PROTOCOL) != protocol:
        if folder is not None:
            return []
        cause = f"a scenario for {its_own}, but the bench is for {protocol}"
        raise InputError(
            f"{cause}; set `protocol` in the scenario file, or choose the bench's protocol with --protocol",
            path,
        )
    path_in_full = path.resolve()
    if path_in_full.is_relative_to(shipped_folder()):
        name = path_in_full.relative_to(shipped_folder())
    else:
        name = path.relative_to(folder or path.parent)
    return load_scenarios(file, name.with_suffix("").as_posix())


def may_be_scenario(path: Path) -> bool:
    """A file that cannot be read may be one, and passing it over would hide that it never ran."""
    if path.name.startswith("."):
        return False
    try:
        return not _TELLING_KEYS.isdisjoint(map(str.lower, TomlFile.read(path).table))
    except InputError:
        return True


def _select_one(selector: str, protocol: str) -> list[Scenario]:
    path = Path(selector)
    if path.is_file():
        return load_file(path, None, protocol)
    found = _in_folder(path, protocol) if path.is_dir() and selector else []
    if found := found or _shipped_matching(selector.lower().replace("\\", "/"), protocol):
        return found
    if path.suffix.lower() == ".toml":
        raise InputError("no such file", path)
    ids = [each.id for each in shipped(protocol)]
    names = {*suite_named(protocol).rules, *ids, *(each.rpartition("/")[0] for each in ids)}
    raise InputError(f"no scenario matches '{selector}'{suggest(selector, names)}")


def _shipped_matching(selector: str, protocol: str) -> list[Scenario]:
    def matches(scenario: Scenario) -> bool:
        if selector in suite_named(protocol).rules:
            return any(check.rule == selector for check in scenario.own_checks)
        return names_scenario(selector, scenario.id)

    whole_words = [each for each in shipped(protocol) if matches(each)]
    return whole_words or [each for each in shipped(protocol) if selector and each.id.startswith(selector)]


def _in_folder(folder: Path, protocol: str) -> list[Scenario]:
    tomls = [path for path in folder.rglob("*") if path.suffix.lower() == ".toml" and may_be_scenario(path)]
    paths = sorted(tomls, key=lambda path: path.with_suffix(""))
    rules = [*suite_named(protocol).rules, OWN_RULE]
    found = [each for path in paths for each in load_file(path, folder, protocol)]
    return sorted(found, key=lambda scenario: (scenario.turn, rules.index(scenario.header.rule)))
