"""The standard's requirements for one target: those about an option that it lacks do not apply."""

from dataclasses import replace
from functools import cache

from stptester.bench.checks import common_checks
from stptester.bench.clauses import read_standard
from stptester.logic.parser import parse
from stptester.rmap.settings import Feature
from stptester.standard import Clause, ClauseCheck, Standard

#: Each option, with the rules and the atom that are about it alone.
_OPTIONS: dict[Feature, tuple[set[str], str]] = {
    "write": ({"write"}, "write"),
    "verified-write": ({"write-verified", "verify-buffer"}, "verified_write"),
    "single-address": ({"single-address"}, "single_address"),
}


@cache
def standard_for(commands: tuple[Feature, ...]) -> Standard:
    """A target with no write at all keeps the requirements on writes, since it cannot claim that subset."""
    standard, lacking = read_standard("rmap"), _OPTIONS.keys() - commands
    if lacking >= {"write", "verified-write"}:
        lacking -= {"write", "verified-write"}
    clauses = standard.clauses
    for option in sorted(lacking):
        clauses = tuple(_without(option, clause) for clause in clauses)
    return Standard(standard.name, clauses)


def _without(option: Feature, clause: Clause) -> Clause:
    kept = tuple(check for check in clause.checks if not _is_about(option, check))
    if not clause.checks or any(check.needed for check in kept):
        return replace(clause, checks=kept)
    return replace(
        clause,
        checks=(),
        untested=(f'This requirement does not apply: `commands` under [rmap] does not list "{option}".'),
    )


def _is_about(option: Feature, check: ClauseCheck) -> bool:
    rules, atom = _OPTIONS[option]
    in_condition = bool(check.when) and parse(atom) in parse(check.when).conjuncts
    return in_condition or common_checks("rmap")[check.name].rule in rules
