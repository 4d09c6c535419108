"""What `verify` prints about a Kripke structure, as text or as JSON."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stptester.logic.formula import Formula, Op
from stptester.logic.graphs.check import GraphOutcome
from stptester.logic.graphs.kripke import Kripke, Mask
from stptester.logic.graphs.paths import Lasso
from stptester.text import printable

MOST_STEPS_SHOWN = 200
MOST_RANGES_SHOWN = 100

_INDENT = " " * 7


def print_results(
    kripke: Kripke, results: Sequence[tuple[str, GraphOutcome]], explain: bool, as_json: bool
) -> None:
    """Each result comes with its formula as it was typed. Warnings go to standard error."""
    if as_json:
        print(json.dumps({"results": [_record(kripke, text, outcome, explain) for text, outcome in results]}))
    else:
        for text, outcome in results:
            print(*map(printable, _lines(kripke, text, outcome, explain)), sep="\n", end="\n\n")
        held = (
            f"{sum(outcome.holds for _, outcome in results)} of {len(results)} formulas hold; "
            if results
            else ""
        )
        print(f"{held}{len(kripke.names):,} states, {len(kripke.targets):,} transitions")
    for warning in dict.fromkeys(each for _, outcome in results for each in _warnings(kripke, outcome)):
        warn(warning)


def warn(text: str) -> None:
    sys.stdout.flush()
    print(printable(f"warning: {text}"), file=sys.stderr)


def _warnings(kripke: Kripke, outcome: GraphOutcome) -> Iterator[str]:
    if outcome.unfair_initial.any():
        states = _set_text(kripke, outcome.unfair_initial)
        yield f"no fair path starts in {states}: every A formula is true there, and every E formula false"
    for trigger in outcome.unreachable_triggers:
        yield f"nothing was checked (vacuous): no path reaches the condition {trigger}"


def _record(kripke: Kripke, text: str, outcome: GraphOutcome, explain: bool) -> dict[str, object]:
    record = {
        "formula": text,
        "holds": outcome.holds,
        "states": kripke.names_of(outcome.states),
        "vacuous": outcome.vacuous,
        "warnings": list(_warnings(kripke, outcome)),
        "counterexample": _lasso_record(kripke, outcome.counterexample),
        "witness": _lasso_record(kripke, outcome.witness),
    }
    if explain:
        record["subformulas"] = [
            {"formula": str(part), "states": kripke.names_of(outcome.satisfying(part))}
            for part in outcome.formula.subformulas
        ]
    return record


def _lasso_record(kripke: Kripke, lasso: Lasso | None) -> dict[str, list[str]] | None:
    if lasso is None:
        return None
    return {"prefix": [kripke.names[s] for s in lasso.prefix], "loop": [kripke.names[s] for s in lasso.loop]}


def _lines(kripke: Kripke, text: str, outcome: GraphOutcome, explain: bool) -> Iterator[str]:
    yield f"{'HOLDS' if outcome.holds else 'FAILS'}  {' '.join(text.split())}"
    yield f"{_INDENT}true in {np.count_nonzero(outcome.states):,} of {len(kripke.names):,} states"
    if lasso := outcome.counterexample or outcome.witness:
        yield _INDENT + _heading(outcome, lasso)
        yield from (f"{_INDENT}  {line}".rstrip() for line in _lasso_lines(kripke, lasso))
    if explain:
        yield f"{_INDENT}subformulas, and the states that satisfy them:"
        yield from (f"{_INDENT}  {line}" for line in _table_lines(kripke, outcome))


def _heading(outcome: GraphOutcome, lasso: Lasso) -> str:
    if outcome.holds:
        return "witness:"
    return "counterexample:" if lasso.loop or len(lasso.prefix) > 1 else "false in the initial state:"


def _lasso_lines(kripke: Kripke, lasso: Lasso) -> Iterator[str]:
    yield from _step_lines(kripke, lasso.prefix, "")
    if lasso.loop:
        yield "for ever:"
        yield from _step_lines(kripke, lasso.loop, "  ")


def _step_lines(kripke: Kripke, states: Sequence[int], indent: str) -> list[str]:
    left_out, half = len(states) - MOST_STEPS_SHOWN, MOST_STEPS_SHOWN // 2
    shown = [*states[:half], *states[-half:]] if left_out > 0 else states
    width = max((len(kripke.names[state]) for state in shown), default=0)
    lines = [f"{indent}{kripke.names[state]:{width}}  {' '.join(kripke.atoms_at(state))}" for state in shown]
    if left_out > 0:
        lines.insert(half, f"{indent}... {left_out:,} more states; --json has them all")
    return lines


def _table_lines(kripke: Kripke, outcome: GraphOutcome) -> Iterator[str]:
    """One line for each subformula, which names its operands by their earlier lines: `f2 = f0 & f1`."""
    parts = outcome.formula.subformulas
    short = {part: Formula(Op.ATOM, name=f"f{number}") for number, part in enumerate(parts)}
    heads = [
        f"{short[part]} = {replace(part, operands=tuple(short[f] for f in part.operands))}" for part in parts
    ]
    width = min(max(map(len, heads)), 40)
    for head, part in zip(heads, parts, strict=True):
        yield f"{head:{width}}  {_set_text(kripke, outcome.satisfying(part))}"


def _set_text(kripke: Kripke, states: Mask) -> str:
    """`{s0..s3, s6}`: a range stands for states that are consecutive in the file."""
    ranges = np.flatnonzero(np.diff(states, prepend=False, append=False)).reshape(-1, 2)
    names = kripke.names
    items = [
        f"{names[first]}..{names[past - 1]}" if past - first > 2 else ", ".join(names[first:past])
        for first, past in ranges[:MOST_RANGES_SHOWN].tolist()
    ]
    if len(ranges) > MOST_RANGES_SHOWN:
        items.append(f"... {np.count_nonzero(states):,} in all")
    return "{" + ", ".join(items) + "}"
