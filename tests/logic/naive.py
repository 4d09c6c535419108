"""The semantics of traces written out path by path, with 0, 0.5 and 1 for Kleene's values."""

from functools import cache

from stptester.logic.formula import Op
from stptester.logic.parser import window_ns

UNKNOWN = 0.5


def paths_of(states, cut, over):
    """Every path from "start" to "sink", through row numbers."""
    branches = {}
    for row, (_, packet, _) in enumerate(states):
        branches.setdefault(packet if over == "packets" else None, []).append(row)
    paths = [["start", *rows, "sink"] for rows in branches.values()]
    return [*paths, ["start", "sink"]] if not paths or (cut and over == "packets") else paths


def evaluate(formula, states, end_ns, cut, over):
    paths = paths_of(states, cut, over)
    times = {"start": 0, "sink": end_ns} | {row: state[0] for row, state in enumerate(states)}
    atoms = {"start": {"start"}, "sink": {"end"}} | {row: state[2] for row, state in enumerate(states)}

    @cache
    def value(f, node):
        if f.quantifier:
            futures = [path[path.index(node) :] for path in paths if node in path]
            return (min if f.quantifier == "A" else max)(along(f, future) for future in futures)
        if f.op is Op.ATOM:
            return UNKNOWN if cut and node == "sink" else int(f.name in atoms[node])
        values = [value(operand, node) for operand in f.operands]
        if f.op in (Op.AND, Op.TRUE):
            return min(values, default=1)
        if f.op in (Op.OR, Op.FALSE):
            return max(values, default=0)
        if f.op is Op.NOT:
            return 1 - values[0]
        p, q = values
        return max(1 - p, q) if f.op is Op.IMPLIES else min(max(1 - p, q), max(p, 1 - q))

    def along(f, path):
        p, q = ([value(operand, node) for node in path] for operand in (f.operands[0], f.operands[-1]))
        if f.op is Op.NEXT:
            return q[min(1, len(path) - 1)]
        if f.op in (Op.FINALLY, Op.GLOBALLY):
            return (max if f.op is Op.FINALLY else min)(in_window(f, path, q), default=f.op is Op.GLOBALLY)
        if f.op is Op.RELEASE:
            return min(max([q[i], *p[:i]]) for i in range(len(path)))
        until = max(min([q[i], *p[:i]]) for i in range(len(path)))
        return until if f.op is Op.UNTIL else max(until, min(p))

    def in_window(f, path, values):
        if not f.window:
            return values
        low, high = (times[path[0]] + end for end in window_ns(f.window, {}, f))
        recorded = zip(path[:-1] if cut else path, values, strict=False)
        beyond = high >= end_ns if cut else high > end_ns
        return [v for node, v in recorded if low <= times[node] <= high] + [UNKNOWN] * beyond

    return {0: False, UNKNOWN: None, 1: True}[value(formula, "start")]
