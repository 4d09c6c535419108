"""CTL labelling on traces and graphs, beside Storm and pyModelChecking.

Every side starts from its own structure in memory. Our times include laying out the trace's tree and
reversing the graph. The sides must agree on the verdict.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.row import Row, medians, timed
from stptester.logic.graphs.check import check_graph
from stptester.logic.graphs.kripke import Kripke
from stptester.logic.parser import parse
from stptester.logic.traces.check import check_trace
from stptester.logic.traces.table import StateTable

FORMULA = "EF p & AG(p -> AF q)"
STATES = 10**6
STATES_PER_PACKET = 4
PACKETS_IN_FLIGHT = 5
MOST_MEGABYTES = 500
GRAPH_TARGETS = {"random": 2, "chain": 2, "shuffled chain": 1}

Check = Callable[[], bool]


def _trace(size: int) -> StateTable:
    rows = np.arange(size)
    packets = rows // (STATES_PER_PACKET * PACKETS_IN_FLIGHT) * PACKETS_IN_FLIGHT + rows % PACKETS_IN_FLIGHT
    steps = (rows // PACKETS_IN_FLIGHT % STATES_PER_PACKET).astype(np.int32)
    label_sets = [frozenset(atoms) for atoms in ("p", "", "", "q")]
    return StateTable(rows * 1000, packets, steps, label_sets, size * 1000, cut=False)


def _tree(table: StateTable) -> Kripke:
    """The trace's rows, then `start`, then `end`."""
    rows, steps = np.arange(len(table.times)), table.label_ids
    start, end, firsts = len(rows), len(rows) + 1, rows[steps == 0]
    following = np.where(steps == STATES_PER_PACKET - 1, end, rows + PACKETS_IN_FLIGHT)
    sources = np.concatenate((rows, np.full(len(firsts), start), [end]))
    targets = np.concatenate((following, firsts, [end]))
    labels = {"p": np.append(steps == 0, [False] * 2), "q": np.append(steps == 3, [False] * 2)}
    return Kripke.from_arrays([f"s{n}" for n in range(end + 1)], labels, sources, targets, [start])


def _graph(shape: str) -> Kripke:
    rng = np.random.default_rng(1)
    if shape == "random":
        sources, targets = np.arange(STATES).repeat(3), rng.integers(STATES, size=3 * STATES)
        goal = rng.random(STATES) < 0.3
    else:
        sources = rng.permutation(STATES) if shape == "shuffled chain" else np.arange(STATES)
        targets = np.append(sources[1:], sources[-1])
        goal = np.arange(STATES) == sources[-1]
    labels = {"p": rng.random(STATES) < 0.1, "q": goal}
    return Kripke.from_arrays([f"s{n}" for n in range(STATES)], labels, sources, targets, [int(sources[0])])


def _storm(kripke: Kripke) -> Check:
    """An MDP with one action for each transition, so that a scheduler is a path."""
    import stormpy
    from stormpy.datastructures import BitVector, SparseMatrixBuilder
    from stormpy.models import SparseMdp, SparseModelComponents, StateLabeling

    size, edges = len(kripke.names), len(kripke.targets)
    builder = SparseMatrixBuilder(edges, size, edges, True, True, size)
    builder.add_next_values(
        range(edges), kripke.targets.tolist(), [1.0] * edges, kripke.offsets[:-1].tolist()
    )
    labelling = StateLabeling(size)
    members = {atom: np.flatnonzero(flags).tolist() for atom, flags in kripke.labels.items()}
    for atom, states in (members | {"init": list(kripke.initial)}).items():
        labelling.add_label(atom)
        labelling.set_states(atom, BitVector(size, states))
    model = SparseMdp(SparseModelComponents(builder.build(), labelling))
    never, violated = (
        stormpy.parse_properties(text)[0] for text in ('P<=0 [F "p"]', 'P<=0 [F ("p" & !(P>=1 [F "q"]))]')
    )

    def check() -> bool:
        no_p, no_violation = (stormpy.model_checking(model, f)[kripke.initial[0]] for f in (never, violated))
        return bool(no_violation and not no_p)

    return check


def _pymodelchecking(kripke: Kripke) -> Check:
    import pyModelChecking
    from pyModelChecking import CTL

    states = range(len(kripke.names))
    edges = [(state, target) for state in states for target in kripke.successors(state).tolist()]
    model = pyModelChecking.Kripke(R=edges, L={state: set(kripke.atoms_at(state)) for state in states})
    formula = CTL.Parser()("(E F p) and (A G (p --> A F q))")
    return lambda: kripke.initial[0] in CTL.modelcheck(model, formula)


def _row(work: str, ours: Check, peer_name: str, peer: Check, target: int) -> Row:
    if ours() != peer():
        raise AssertionError(f"{peer_name} disagrees on {work}")
    our_seconds, peer_seconds = medians(timed(ours), timed(peer))
    ratio = peer_seconds / our_seconds
    return Row(
        work=f"{FORMULA}, {work}",
        ours=f"{our_seconds * 1000:.1f} ms",
        peer=f"{peer_name}: {peer_seconds * 1000:.0f} ms",
        result=f"{ratio:.1f} times as fast",
        target=f"{target} times as fast" if target > 1 else "no slower",
        met=ratio >= target,
    )


def _trace_row(size: int, peer_name: str, peer: Callable[[Kripke], Check], target: int) -> Row:
    table = _trace(size)

    def ours() -> bool:
        return bool(check_trace(parse(FORMULA), replace(table)).holds)  # a copy has no tree yet

    return _row(f"trace of {size:,} states", ours, peer_name, peer(_tree(table)), target)


def _graph_row(shape: str, target: int) -> Row:
    kripke = _graph(shape)
    work = f"{shape} graph of {STATES:,} states"
    row = _row(work, lambda: check_graph(parse(FORMULA), kripke).holds, "Storm", _storm(kripke), target)
    command = [sys.executable, "-m", "benchmarks.labelling", shape]
    megabytes = float(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
    return replace(
        row,
        ours=f"{row.ours}, {megabytes:.0f} MB",
        target=f"{row.target}, under {MOST_MEGABYTES} MB",
        met=row.met and megabytes < MOST_MEGABYTES,
    )


def _peak_megabytes(shape: str) -> float:
    """Peak memory of building and checking the graph. `ru_maxrss` would count the parent's memory too."""
    check_graph(parse(FORMULA), _graph(shape))
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def rows() -> Iterator[Row]:
    yield _trace_row(STATES, "Storm", _storm, 10)
    yield _trace_row(STATES // 10, "pyModelChecking", _pymodelchecking, 500)
    for shape, target in GRAPH_TARGETS.items():
        yield _graph_row(shape, target)


if __name__ == "__main__":
    print(_peak_megabytes(sys.argv[1]))
