"""A check as a scenario file or a Python test states it."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from stptester.bench.toml_file import TomlFile
from stptester.errors import InputError, suggest
from stptester.logic.parser import parse, require_known
from stptester.protocol import SuiteType, suite_named
from stptester.records import Check, Over, Start
from stptester.settings import Place

#: For a check that names no rule. The judge keeps probes out of a check only if it has some rule.
OWN_RULE = "custom"


class _CheckTable(Struct, forbid_unknown_fields=True):
    like: str | None = None
    rule: str | None = None
    says: str | None = None
    formula: str | None = None
    over: Over | None = None
    doubt: str | None = None
    optional: bool | None = None
    rests_on: tuple[str, ...] | None = None


@cache
def common_checks(protocol: str) -> dict[str, Check]:
    """The checks that a scenario can name with `like`."""
    file = TomlFile.read(suite_named(protocol).folder / "common_checks.toml")
    return {name: _on_one_line(file.convert(table, Check, (name,))) for name, table in file.table.items()}


def parse_check(
    file: TomlFile,
    table: Mapping[str, Any],
    place: Place,
    protocol: SuiteType,
) -> Check:
    """`table` stands at `place` in the file."""
    stated = asdict(file.convert(table, _CheckTable, place))
    given = {key: value for key, value in stated.items() if value is not None}
    like, common = given.pop("like", "").lower(), common_checks(protocol.name)
    if like and like not in common:
        raise file.error(f"unknown check '{like}'{suggest(like, common)}", (*place, "like"))
    defaults = asdict(common[like]) if like else {"rule": OWN_RULE}
    check = file.convert({"says": "", **defaults, **given}, Check, place)
    rule = check.rule.strip().lower()
    rests_on = [each.strip().lower() for each in check.rests_on]
    for key, named in [("rule", rule), *(("rests_on", each) for each in rests_on)]:
        if named not in protocol.rules and named != OWN_RULE:
            raise file.error(f"unknown rule '{named}'{suggest(named, protocol.rules)}", (*place, key))
    if like and common[like].rule != rule and "rests_on" not in given:
        rests_on.append(common[like].rule)
    try:
        require_known(parse(check.formula), protocol.vocabulary.atoms, _timings(protocol.name))
    except InputError as error:
        raise file.error(error.cause, (*place, "formula")) from error
    return _on_one_line(replace(check, rule=rule, rests_on=tuple(rests_on)))


@cache
def _timings(protocol: str) -> list[str]:
    return list(suite_named(protocol).settings().timings().by_name)


def _on_one_line(check: Check) -> Check:
    return replace(check, formula=" ".join(check.formula.split()))


def may_have_own_windows(start: Start) -> bool:
    """Whether a check may speak of a span of time that the protocol's observer does not know of."""
    stated = {check.formula for check in start.scenario.checks} if start.scenario else set()
    own = stated - {check.formula for check in common_checks(start.protocol).values()}
    # Python code makes its checks later, and has `false` in their place until then.
    return "false" in own or any(part.window for formula in own for part in parse(formula).subformulas)


def with_invariants(checks: Sequence[Check], protocol: SuiteType) -> tuple[Check, ...]:
    """A scenario's own checks, then each of the protocol's invariants that is not among them."""
    own = {check.formula for check in checks}
    return (*checks, *(each for each in invariants(protocol.name) if each.formula not in own))


@cache
def invariants(protocol: str) -> tuple[Check, ...]:
    common = common_checks(protocol)
    return tuple(
        replace(common[name], optional=True, invariant=True) for name in suite_named(protocol).invariants
    )
