import re
from itertools import pairwise
from random import Random

import pytest

from stptester.logic.graphs.check import check_graph
from stptester.logic.graphs.kripke import Kripke
from stptester.logic.parser import parse
from stptester.logic.traces.check import check_trace
from stptester.logic.traces.table import StateTable
from tests.logic import naive, random_cases

pytestmark = pytest.mark.parametrize("over", ["packets", "timeline"])


def cases(count, windows):
    rng = Random(13)
    for _ in range(count):
        yield rng, random_cases.trace_formula(rng, windows), *random_cases.trace(rng)


@pytest.mark.parametrize("cut", [False, True])
def test_equals_the_naive_evaluator(over, cut):
    for _, formula, states, end_ns in cases(1200, windows=True):
        outcome = check_trace(formula, StateTable.from_states(states, end_ns, cut), over=over)
        assert outcome.holds is naive.evaluate(formula, states, end_ns, cut, over), (formula, states, end_ns)


def test_equals_graph_labelling_on_the_same_tree(over):
    for _, formula, states, end_ns in cases(300, windows=False):
        labels = {"start": ["start"], "sink": ["end"]} | {str(row): s[2] for row, s in enumerate(states)}
        edges = [edge for path in naive.paths_of(states, False, over) for edge in pairwise(map(str, path))]
        tree = Kripke.build(labels, [*edges, ("sink", "sink")], ["start"], atoms="pq")
        outcome = check_trace(formula, StateTable.from_states(states, end_ns, False), over=over)
        assert outcome.holds is check_graph(formula, tree).holds, (formula, states)


def test_what_a_cut_trace_settles_stays_so(over):
    for _, formula, states, end_ns in cases(400, windows=True):
        whole = check_trace(formula, StateTable.from_states(states, end_ns, False), over=over).holds
        for kept in range(len(states) + 1):
            table = StateTable.from_states(states[:kept], states[kept - 1][0] if kept else 0, True)
            assert check_trace(formula, table, over=over).holds in (None, whole), (formula, states, kept)


def test_what_holds_with_slack_holds_for_any_windows_within_it(over):
    for rng, formula, states, end_ns in cases(600, windows=True):

        def shifted(match, rng=rng):
            low, high = int(match[1]), int(match[2]) + rng.randint(-1, 1)
            low += rng.randint(-1, 1) if low else 0
            return f"[{low}ns, {high}ns]" if low <= high else match[0]

        moved = parse(re.sub(r"\[(\d+)n?s, (\d+)n?s\]", shifted, formula.text))
        table = StateTable.from_states(states, end_ns, False)
        with_slack = check_trace(formula, table, over=over, slack_ns=1).holds
        assert with_slack in (None, check_trace(moved, table, over=over).holds), (formula, moved, states)


def test_every_failure_has_evidence_on_one_branch(over):
    for rng, formula, states, end_ns in cases(2500, windows=True):
        cut = rng.random() < 0.3
        table = StateTable.from_states(states, end_ns, cut)
        outcome = check_trace(formula, table, over=over, slack_ns=rng.choice([0, 0, 1, 9]))
        evidence, case = outcome.evidence, (formula, states, end_ns, cut)
        assert (evidence is None) == (outcome.holds is True)
        if evidence:
            rows = list(evidence.states)
            assert any(path[1 : len(rows) + 1] == rows for path in naive.paths_of(states, cut, over)), case
            assert evidence.trigger in (None, *rows), case
            assert evidence.culprit in (None, *rows[-1:]), case
            assert evidence.culprit is None or evidence.missing is None, case
            assert evidence.culprit is not None or evidence.missing or outcome.holds is None, case
