"""The scenario file that repeats a failure."""

from collections.abc import Sequence
from textwrap import wrap

import tomlkit
from msgspec import to_builtins
from msgspec.structs import replace

from stptester.bench.checks import common_checks
from stptester.explorer.shrinker import Candidate
from stptester.records import Check
from stptester.text import printable

_COMMENT_WIDTH = 108


def scenario_text(protocol: str, candidate: Candidate, check: Check, comments: Sequence[str]) -> str:
    document = tomlkit.document()
    for line in (line for comment in comments for line in wrap(printable(comment), _COMMENT_WIDTH)):
        document.add(tomlkit.comment(line))
    document["protocol"] = protocol
    document["title"] = f"A short way to break the rule {check.rule}"
    if candidate.rounds > 1:
        document.add(
            tomlkit.comment("The steps are played once for each of these rounds. The last one fails.")
        )
        document["for_each"] = _inline({"round": list(range(1, candidate.rounds + 1))})
    steps = tomlkit.array()
    steps.extend(map(_inline, candidate.steps))
    document["steps"] = steps.multiline(True)
    document["check"] = [_table_of(check, protocol)]
    return tomlkit.dumps(document)


def _inline(table: dict[str, object]) -> object:
    inline = tomlkit.inline_table()
    inline.update(table)
    return inline


def _table_of(check: Check, protocol: str) -> dict[str, object]:
    for name, common in common_checks(protocol).items():
        if replace(common, optional=check.optional) == check:
            return {"like": name, "optional": check.optional}
    table: dict[str, object] = to_builtins(check)
    return table
