"""Reads what one run of `pan` printed. Its exit code is 0 whatever it found."""

import re
from dataclasses import dataclass

from stptester.spin.results import Statistics

DEPTH_REACHED = "depth limit reached"

_ERROR = re.compile(r"^pan:\d+: (.*) \(at depth -?\d+\)$", re.MULTILINE)
_NUMBER = r"([\d.e+]+)"
_FIGURES = re.compile(
    rf"^State-vector \d+ byte, depth reached (\d+), errors: \d+\n *{_NUMBER} states, stored"
    rf".*?^ *{_NUMBER} transitions \(.*?^ *{_NUMBER}\s+(?:total actual )?memory usage",
    re.MULTILINE | re.DOTALL,
)
_UNREACHED_BLOCK = re.compile(r"^unreached in (?:proctype )?(\w+)\n((?:\t.*\n)*)", re.MULTILINE)
_UNREACHED_LINE = re.compile(r'^\t\S+:(\d+), state \d+, "(.*)"$', re.MULTILINE)
# pan reports running into its own limits as errors of the model.
_OWN_LIMITS = (DEPTH_REACHED, "aborting", "VECTORSZ", "too many processes", "too many queues")


@dataclass(frozen=True)
class Search:
    error: str | None
    """The error that pan found in the model, as pan words it."""
    cut_short: str | None
    """Why the search neither found an error nor covered every state."""
    statistics: Statistics | None = None
    output: str = ""
    trail: str = ""

    @property
    def complete(self) -> bool:
        return self.error is None and self.cut_short is None


def reported_error(output: str) -> str | None:
    match = _ERROR.search(output)
    return " ".join(match[1].split()) if match else None


def model_error(output: str) -> str | None:
    error = reported_error(output)
    return None if error is None or error.startswith(_OWN_LIMITS) else error


def refusal(output: str) -> tuple[str, int | None] | None:
    """Why pan rejects the model before searching, and the line if it names one."""
    match = re.search(r"^error: (proctype '.*?')(?: line (\d+),)? state \d+[,:] (.*)", output, re.MULTILINE)
    return None if match is None else (f"{match[1]} {match[3]}", int(match[2]) if match[2] else None)


def too_shallow(output: str) -> bool:
    return _says(output, "error: max search depth too small")


def vector_too_small(output: str) -> bool:
    return _says(output, r"pan:.*VECTORSZ (is )?too small")


def out_of_memory(output: str) -> bool:
    return _says(output, "pan: (out of memory|reached -DMEMLIM bound)")


def covered_every_state(output: str) -> bool:
    stopped = too_shallow(output) or out_of_memory(output) or _says(output, "Warning: Search not completed")
    return (
        not stopped and _says(output, r"State-vector .*, errors: 0$") and _says(output, "pan: elapsed time")
    )


def _says(output: str, line_start: str) -> bool:
    return re.search(f"^{line_start}", output, re.MULTILINE) is not None


def statistics(output: str, cpu_seconds: float) -> Statistics | None:
    match = _FIGURES.search(output)
    if match is None:
        return None
    depth, states, transitions, memory = map(float, match.groups())
    return Statistics(int(states), int(transitions), int(depth), memory, round(cpu_seconds, 2))


def unreached_statements(output: str) -> list[tuple[str, int, str]]:
    """Process, line and text of each. pan also lists the end of an endless process, which is no statement."""
    found = [
        (process, int(line), text)
        for process, block in _UNREACHED_BLOCK.findall(output)
        for line, text in _UNREACHED_LINE.findall(block)
        if text != "-end-"
    ]
    return list(dict.fromkeys(found))
