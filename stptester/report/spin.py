"""`stptester verify MODEL.pml`: SPIN's findings for the terminal, or as JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from stptester.spin.results import (
    VERDICTS,
    Counterexample,
    Place,
    Result,
    SearchVerdict,
    Statement,
    Statistics,
    Step,
    Unreached,
    worst_verdict,
)
from stptester.text import printable

# The limit applies separately to the steps before a counterexample's loop and to the loop itself.
MOST_STEPS_SHOWN = 30
MOST_UNREACHED_SHOWN = 20
LONGEST_TEXT_SHOWN = 120

_HOLDS: dict[SearchVerdict, bool | None] = {"pass": True, "inconclusive": None, "fail": False}


def print_result(result: Result) -> None:
    _print(_result_lines(result))


def print_summary(results: Sequence[Result], unreached: Unreached) -> None:
    _print([*_unreached_lines(unreached), "", _summary(results)])


def print_json(results: Sequence[Result], unreached: Unreached) -> None:
    record = {
        "verdict": worst_verdict(results),
        "results": [asdict(result) | {"holds": _HOLDS[result.verdict]} for result in results],
        "unreached": asdict(unreached)["statements"],
    }
    print(json.dumps(record))


def _print(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def _indented(lines: Iterable[str], width: int = 6) -> list[str]:
    return [" " * width + line for line in lines]


def _summary(results: Sequence[Result]) -> str:
    verdicts = [result.verdict for result in results]
    counts = ", ".join(f"{verdicts.count(each)} {each}" for each in VERDICTS if each in verdicts)
    return f"{worst_verdict(results).upper()}: {counts}"


def _result_lines(result: Result) -> list[str]:
    title = f"{result.kind} {result.name}" if result.kind in ("ltl", "never") else result.name
    return [f"{result.verdict.upper()}  {title}: {result.formula}", *_indented(_details(result))]


def _details(result: Result) -> Iterator[str]:
    if result.statistics:
        yield _statistics_line(result.statistics)
    if result.reason:
        yield result.reason[0].upper() + result.reason[1:] + (":" if result.counterexample else ".")
    if result.counterexample:
        yield from _indented(_counterexample_lines(result.counterexample), 2)
        if result.kind == "deadlock":
            yield "Left waiting:"
            yield from _indented(map(_statement_line, result.counterexample.unfinished), 2)


def _statistics_line(figures: Statistics) -> str:
    return (
        f"{figures.states:,} states, {figures.transitions:,} transitions, depth {figures.depth:,}, "
        f"{figures.memory_mb:,.1f} MB, {figures.cpu_seconds:.2f} s CPU"
    )


def _counterexample_lines(example: Counterexample) -> Iterator[str]:
    steps, start = example.steps, example.loop_from
    loops = start is not None and any(step.number >= start for step in steps)
    if example.skipped:
        yield f"... the steps before {example.skipped:,} are left out"
    elif not steps:
        yield "(in the initial state)"
    if len(steps) > MOST_STEPS_SHOWN and any(step.printed for step in steps):
        yield f"(of {len(steps):,} steps, those that print and the last; --json has all)"
        steps = [step for step in steps[:-1] if step.printed] + [steps[-1]]
    lines = _table(steps)
    stem_length = sum(start is None or step.number < start for step in steps)
    yield from _both_ends(lines[:stem_length])
    if loops:
        yield "-- from here on, repeated forever --"
        yield from _both_ends(lines[stem_length:])
    elif start is not None:
        yield "-- no process can move any more, so this state lasts forever --"


def _both_ends(lines: list[str]) -> list[str]:
    head, tail = MOST_STEPS_SHOWN // 3, MOST_STEPS_SHOWN * 2 // 3
    if len(lines) <= head + tail + 1:
        return lines
    return [*lines[:head], f"... {len(lines) - head - tail:,} more (--json has them)", *lines[-tail:]]


def _table(steps: Sequence[Step]) -> list[str]:
    rows = [(str(step.number), step.statement.process, _short(step.statement.place)) for step in steps]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        f"{number:>{widths[0]}}  {process:{widths[1]}}  {place:{widths[2]}}  {_action(step)}"
        for (number, process, place), step in zip(rows, steps, strict=True)
    ]


def _action(step: Step) -> str:
    if step.printed:
        return f'"{_clipped(step.printed)}"'
    text = step.statement.text
    effects = "; ".join(effect for effect in step.effects if effect != text)
    return _clipped(text) + (f"    => {_clipped(effects)}" if effects else "")


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT_SHOWN else text[: LONGEST_TEXT_SHOWN - 3] + "..."


def _short(place: Place) -> str:
    return f"{Path(place.file).name}:{place.line}"


def _statement_line(statement: Statement) -> str:
    return f"{statement.process}  {_short(statement.place)}  {_clipped(statement.text)}"


def _unreached_lines(unreached: Unreached) -> list[str]:
    statements = unreached.statements
    if statements is None:
        return ["NOTE  unreached code: unknown, since no search covered every state"]
    if not statements:
        return ["PASS  unreached code: none"]
    lines = [_statement_line(statement) for statement in statements[:MOST_UNREACHED_SHOWN]]
    if len(statements) > len(lines):
        lines.append(f"... {len(statements) - len(lines):,} more (--json has them)")
    return ["NOTE  unreached code: no run gets to these statements", *_indented(lines)]
