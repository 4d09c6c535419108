"""A small explored structure as a Graphviz drawing."""

from stptester.errors import InputError
from stptester.stpiss.explore.search import Exploration, state_name
from stptester.stpiss.explore.world.labels import Label, in_order

MAX_DRAWN_STATES = 500

_ATOMS_IN_LINE = 4
_FILLS = {"tester": "lightblue", "iut": "lightyellow"}


def draw(exploration: Exploration) -> str:
    """Names and atoms are the explorer's own, so none needs escaping."""
    count = len(exploration.labels)
    if count > MAX_DRAWN_STATES:
        raise InputError(
            f"{count:,} states are past the limit of {MAX_DRAWN_STATES} that --dot draws;"
            " narrow the bounds, as with --kind general --sender tester"
        )
    lines = ['node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=10]']
    for state, (label, successors) in enumerate(zip(exploration.labels, exploration.successors, strict=True)):
        fill = next((_FILLS[side] for side in _FILLS if side in label), "white") if successors else "tomato"
        lines.append(f'{state_name(state)} [label="{_caption(state, label)}", fillcolor={fill}]')
        lines += (f"{state_name(state)} -> {state_name(successor)}" for successor in successors)
    return "digraph model {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _caption(state: int, label: Label) -> str:
    atoms = in_order(label)
    rows = (" ".join(atoms[at : at + _ATOMS_IN_LINE]) for at in range(0, len(atoms), _ATOMS_IN_LINE))
    return r"\n".join((state_name(state), *rows))
