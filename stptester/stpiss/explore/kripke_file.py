"""An exploration as a Kripke structure, and the files that it goes into."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from stptester.errors import InputError
from stptester.logic.graphs.kripke import Kripke
from stptester.stpiss.explore.bounds import Bounds
from stptester.stpiss.explore.claims import claims_for
from stptester.stpiss.explore.search import Exploration, state_name
from stptester.stpiss.explore.world.labels import OWN_ATOMS, PAPER_ATOMS, Label


def as_kripke(exploration: Exploration, bounds: Bounds) -> Kripke:
    """With the claims as its formulas. Raises InputError if there is a deadlock."""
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
    """Asked before a long search. The suffix keeps a slip from replacing another kind of file."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the name must end in {' or '.join(suffixes)}", path)
    if not path.parent.is_dir():
        raise InputError("its folder does not exist", path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft's path to write to. An earlier file stays as it is until the new one is whole."""
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".stptester-") as folder:
            yield Path(folder, path.name)
            Path(folder, path.name).replace(path)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path) from error
