"""An exploration as a Kripke structure or a Graphviz drawing, and the files that they go into."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from stptester.errors import InputError
from stptester.files import replacing
from stptester.logic.graphs.kripke import Kripke
from stptester.stpiss.model.bounds import Bounds
from stptester.stpiss.model.claims import claims_for
from stptester.stpiss.model.node_states import OWN_ATOMS, PAPER_ATOMS, Label, in_order
from stptester.stpiss.model.search import Exploration, state_name

MAX_DRAWN_STATES = 500

_ATOMS_IN_LINE = 4
_FILLS = {"tester": "lightblue", "iut": "lightyellow"}


def as_kripke(exploration: Exploration, bounds: Bounds) -> Kripke:
    """The structure carries the claims as its formulas. Raises InputError if there is a deadlock."""
    distinct: dict[Label, int] = {}
    label_numbers = np.array([distinct.setdefault(label, len(distinct)) for label in exploration.labels])
    columns = {
        atom: np.array([atom in label for label in distinct])[label_numbers]
        for atom in (*PAPER_ATOMS, *OWN_ATOMS, *bounds.packet_atoms)
    }
    states, successors = range(len(label_numbers)), exploration.successors
    return Kripke.from_arrays(
        names=list(map(state_name, states)),
        labels=columns,
        sources=np.repeat(states, list(map(len, successors))),
        targets=[target for targets in successors for target in targets],
        initial=[0],
        formulas=[claim.formula for claim in claims_for(bounds)],
    )


def require_destination(path: Path, suffixes: Sequence[str]) -> None:
    """Refuses a bad path before the long search. The suffix keeps a typo from overwriting another file."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the name must end in {' or '.join(suffixes)}", path)
    if not path.parent.is_dir():
        raise InputError("its folder does not exist", path)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """As `replacing`, but a failure to write is an InputError, since the user chose the path."""
    try:
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path) from error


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
