"""What `stptester model` says about an exploration."""

import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from stptester.stpiss.model.bounds import Bounds
from stptester.stpiss.model.node_states import in_order
from stptester.stpiss.model.search import Exploration, state_name
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.text import command_line, printable

_HEADING_WIDTH = 13
_LINE_WIDTH = 100


def row(heading: str, text: str) -> str:
    first, other = heading.ljust(_HEADING_WIDTH), " " * _HEADING_WIDTH
    return textwrap.fill(
        text,
        _LINE_WIDTH,
        initial_indent=first,
        subsequent_indent=other,
        break_on_hyphens=False,
        break_long_words=False,
    )


def summary(exploration: Exploration, bounds: Bounds, defect: str | None, seconds: float) -> Iterator[str]:
    yield row("device", f"{defect}. {DEFECTS[defect].description}" if defect else "the reference node")
    yield row("bounds", bounds.describe())
    yield row("left out", "; ".join(bounds.left_out()))
    yield row("states", f"{len(exploration.labels):,}")
    yield row("transitions", f"{exploration.transitions:,}")
    yield row("depth", f"{exploration.depth:,}")
    yield row("time", f"{seconds:.2f} s")
    if sys.platform != "win32":
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        yield row("memory", f"{peak / 1e6:.0f} MB, the peak of the whole process")
    yield row("deadlocks", f"{len(exploration.deadlocks):,}")


def claims_row(count: int, file: Path | None) -> str:
    if file is None:
        return row("claims", f"{count}, not checked; --out FILE.json writes them for `stptester verify`")
    return row("claims", f"{count}, to be checked with:") + printable(
        " " + command_line("stptester", "verify", file)
    )


def deadlock_lines(exploration: Exploration) -> Iterator[str]:
    yield row(
        "DEADLOCK",
        "A packet is still in a buffer, and nothing can happen any more. A Kripke structure needs a successor"
        " for every state, so no model is written. The shortest way there:",
    )
    for state in exploration.path_to(exploration.deadlocks[0]):
        yield row(f"  {state_name(state)}", " ".join(in_order(exploration.labels[state])))


def defect_finding(defect: str, broken: list[str]) -> str:
    if broken:
        return row("breaks", ", ".join(broken))
    return row(
        "INCONCLUSIVE",
        f"Every claim holds, but that does not show that '{defect}' is harmless: it may lie outside the"
        " bounds, or no claim may cover it. Widen the bounds, or test it on the link"
        f" sim://?defect={defect}",
    )
