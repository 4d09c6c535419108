"""A protocol's clauses.toml: a row for each requirement of its standard."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from stptester.bench.checks import common_checks
from stptester.bench.toml_file import TomlFile
from stptester.errors import InputError, suggest
from stptester.logic.parser import parse, require_known
from stptester.protocol import suite_named
from stptester.standard import Clause, ClauseCheck, Standard


class _Row(Struct, forbid_unknown_fields=True):
    """`Clause` and `ClauseCheck` explain the keys that they share with it."""

    title: str
    binds: str
    #: Common checks or rules, each as "NAME", or as "NAME if CONDITION" to replace the row's `when`.
    checks: tuple[str, ...] = ()
    #: The same, for those that can fail the requirement, but are not needed to pass it.
    also: tuple[str, ...] = ()
    when: str = ""
    broken_if: str = ""
    general: bool = False
    #: In place of checks: a key of the table `untested`, which says why there are none.
    untested: str = ""


class _File(Struct, forbid_unknown_fields=True):
    standard: str
    clauses: dict[str, _Row]
    untested: dict[str, str] = {}
    #: Each subset's clauses, by how their ids begin.
    subsets: dict[str, tuple[str, ...]] = {}


@cache
def read_standard(protocol: str, file_name: str = "clauses.toml") -> Standard:
    file = TomlFile.read(suite_named(protocol).folder / file_name)
    content = file.convert(file.table, _File, ())
    clauses = []
    for name, row in content.clauses.items():
        try:
            if bool(row.checks) == (row.untested in content.untested):
                raise InputError(
                    "each row needs either `checks` or a key of the table `untested`, but not both"
                )
            checks = tuple(_checks(row, protocol))
        except InputError as error:
            raise file.error(error.cause, ("clauses", name)) from error
        subsets = tuple(subset for subset, starts in content.subsets.items() if name.startswith(starts))
        untested = content.untested.get(row.untested, "")
        clauses.append(
            Clause(name, row.title, row.binds, checks, untested, subsets, row.broken_if, row.general)
        )
    return Standard(content.standard, tuple(clauses))


def _checks(row: _Row, protocol: str) -> Iterator[ClauseCheck]:
    """A name that is both a common check's and a rule's means the check."""
    suite, common = suite_named(protocol), common_checks(protocol)
    for entry in (*row.checks, *row.also):
        name, _, own_condition = entry.partition(" if ")
        if name not in common and name not in suite.rules:
            raise InputError(f"unknown check or rule '{name}'{suggest(name, [*common, *suite.rules])}")
        when = own_condition or row.when
        for condition in filter(None, (when, row.broken_if)):
            require_known(parse(condition), suite.vocabulary.atoms, ())
        yield ClauseCheck(name, common[name].formula if name in common else "", when, entry in row.checks)
