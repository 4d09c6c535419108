"""Replays a trail, which holds only numbers, into statements, values and the model's own output."""

import re
import subprocess
from pathlib import Path

from stptester.spin.model_source import Source
from stptester.spin.pan.source import MODEL
from stptester.spin.pan.verifier import TRAIL
from stptester.spin.results import Counterexample, Statement, Step
from stptester.spin.tools import run

LONGEST_REPLAY_STEPS = 10_000
LONGEST_REPLAY_S = 120

_PROCESS = r"(\d+):\s+proc +(\d+) \(:?(\w+):?(?::\d+)?\) +\S+:(\d+) "
_STEP = re.compile(rf" *{_PROCESS}\(state \d+\)\t\[((?s:.*?))\](?:\t<merge.*>)?\n")
_MESSAGE = re.compile(rf"{_PROCESS}(Sen[dt]|Recv) (.*?)\s*(?:->|<-) queue")
_POSITION = re.compile(rf"{_PROCESS}\(state +\d+\)( \(invalid end state\))?$", re.MULTILINE)
_VALUE = re.compile(r"^\t\t(\S+) = (.*)$", re.MULTILINE)
_SPINS_OWN_OUTPUT = re.compile(
    r"\t\t|ltl \w+: |[Ss]tarting (claim|\S+ with pid) |Never claim moves|using statement merging"
    r"|spin: |pan:|MSC: ~|\s*<<<<<|\s*\d+:\s+proc "
)


def replay_with_spin(trail: str, source: Source, folder: Path) -> Counterexample | None:
    skipped = _steps_to_skip(trail)
    command = ["spin", "-t", "-T", "-p", "-g", "-l", "-s", "-r", f"-j{skipped}", MODEL]
    return _replay(command, trail, trail, source, folder)


def replay_with_pan(
    trail: str, source: Source, folder: Path, program: str, with_claim: bool
) -> Counterexample | None:
    """Only pan can run embedded C. It shows no values, and cannot replay the non-progress claim's moves."""
    moves = re.sub(r"^\d+:0:\d+\n", "", trail, flags=re.MULTILINE) if with_claim else trail
    return _replay([program, "-w10", "-r"], trail, moves, source, folder, first_pid=int(with_claim))


def _steps_to_skip(trail: str) -> int:
    return max(trail.count("\n") - LONGEST_REPLAY_STEPS, 0)


def _replay(
    command: list[str], trail: str, moves: str, source: Source, folder: Path, first_pid: int = 0
) -> Counterexample | None:
    (folder / TRAIL).write_text(moves, encoding="ascii")
    try:
        output = run(command, folder, LONGEST_REPLAY_S).stdout
    except subprocess.TimeoutExpired:
        return None
    body, _, ending = output.partition("spin: trail ends after")
    skipped = _steps_to_skip(trail)
    loop = re.search(r"^-1:-1:-1\n(\d+):", trail, re.MULTILINE)
    return Counterexample(
        steps=[step for step in _steps(body, source, first_pid) if step.number >= skipped],
        loop_from=int(loop[1]) if loop else None,
        skipped=skipped,
        unfinished=_unfinished(ending, source, first_pid, marks_invalid=command[0] != "spin"),
    )


def _steps(body: str, source: Source, first_pid: int) -> list[Step]:
    """Before a step's line come its messages and its output; after it, the values that it wrote."""
    matches = list(_STEP.finditer(body))
    gaps = _STEP.split(body)[:: _STEP.groups + 1]
    values: dict[str, str] = {}
    steps = []
    for match, before, after in zip(matches, gaps, gaps[1:], strict=False):
        number, pid, name, line, text = match.groups()
        statement = Statement(
            f"{name}[{int(pid) - first_pid}]", source.place(int(line)), " ".join(text.split())
        )
        effects = _messages(before) + _changes(after, values)
        steps.append(Step(int(number), statement, effects, _printed(before)))
    return steps


def _messages(gap: str) -> list[str]:
    return [f"{'receives' if found[5] == 'Recv' else 'sends'} {found[6]}" for found in _MESSAGE.finditer(gap)]


def _changes(gap: str, values: dict[str, str]) -> list[str]:
    """SPIN lists a whole array when one element is written, so an element first seen as 0 is unchanged."""
    written = dict(_VALUE.findall(gap))
    changed = [name for name, value in written.items() if values.get(name, _unwritten(name)) != value]
    values.update(written)
    return [f"{name.rpartition(':')[2]} = {written[name]}" for name in changed]


def _unwritten(name: str) -> str | None:
    return "0" if "[" in name or "." in name else None


def _printed(gap: str) -> str:
    return " ".join(
        line.strip() for line in gap.split("\n") if line.strip() and not _SPINS_OWN_OUTPUT.match(line)
    )


def _unfinished(ending: str, source: Source, first_pid: int, marks_invalid: bool) -> list[Statement]:
    """pan marks the processes that are not at a valid end, SPIN those that are."""
    positions = sorted(
        (int(pid) - first_pid, name, int(line))
        for _, pid, name, line, invalid in _POSITION.findall(ending)
        if bool(invalid) == marks_invalid and int(pid) >= first_pid
    )
    return [
        Statement(f"{name}[{pid}]", source.place(line), source.text(line)) for pid, name, line in positions
    ]
