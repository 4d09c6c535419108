"""Any text is a formula or a FormulaError. A formula reads back from its own text, and can be checked.

Cutting the trace never turns its value into the opposite.
"""

from stptester.logic.graphs.check import check_graph, require_checkable
from stptester.logic.graphs.kripke import Kripke
from stptester.logic.parser import FormulaError, parse, require_known
from stptester.logic.traces.check import check_trace
from stptester.logic.traces.table import StateTable
from stptester.text import MILLISECOND

SEEDS: list[bytes] = [
    b"EF p & AG(p -> AF q)",
    b"AG(p && !q -> AF[<=20ms] (q || end)) <-> not EX start",
    b"A[p U E(q R true)] or E[p W AX false]",
    b"EG[2*t - tolerance(t), t + 1.5 s] p and AG[0, 3ms] EF[1ms, 2ms] q",
    "¬p ∧ q ∨ p ⇒ AF[≤5µs] q".encode(),
]

_ATOMS = ("p", "q", "start", "end")
_DURATIONS = {"t": 2 * MILLISECOND, "tolerance(t)": MILLISECOND}
_LIVES = [(1, "p"), (2, "p"), (None, ""), (1, "q"), (2, ""), (3, "pq")]
_STATES = [(row * MILLISECOND, packet, atoms) for row, (packet, atoms) in enumerate(_LIVES)]
_WHOLE = StateTable.from_states(_STATES, 30 * MILLISECOND, cut=False)
_CUT = StateTable.from_states(_STATES[:4], 3 * MILLISECOND, cut=True)
_EDGES = ["ab", "ba", "bc", "cc", "ad", "db"]
_GRAPH = Kripke.build({"a": "p", "b": "", "c": "q", "d": "pq"}, _EDGES, "a", _ATOMS)


def run_one(data: bytes) -> None:
    try:
        # As a command line's argument arrives.
        formula = parse(data.decode("utf-8", "surrogateescape"))
    except FormulaError as error:
        assert all(line.isprintable() for line in str(error).split("\n"))
        return
    assert parse(formula.text) == formula
    _check_on_traces(formula)
    _check_on_graph(formula)


def _check_on_traces(formula) -> None:
    try:
        require_known(formula, _ATOMS, _DURATIONS)
    except FormulaError:
        return
    for over in ("packets", "timeline"):
        whole, cut = (
            check_trace(formula, table, over=over, durations=_DURATIONS) for table in (_WHOLE, _CUT)
        )
        assert cut.holds in (None, whole.holds)
        assert (whole.evidence is None) == (whole.holds is True)


def _check_on_graph(formula) -> None:
    try:
        require_checkable(formula, _GRAPH)
    except FormulaError:
        return
    for fairness in ([], [parse("p")]):
        check_graph(formula, _GRAPH, fairness)
