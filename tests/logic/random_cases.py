"""Small random formulas, traces and structures over the atoms p and q."""

from stptester.logic.graphs.kripke import Kripke
from stptester.logic.parser import parse


def formula_text(rng, depth, windows=False, atoms=("p", "q", "p", "q", "true", "false")):
    def operand():
        return f"({formula_text(rng, depth - 1, windows, atoms)})"

    if depth == 0 or rng.random() < 0.1:
        return rng.choice(atoms)
    op, quantifier = rng.choice(["!", "&", "|", "->", "<->", *"XFFGGURW"]), rng.choice("AE")
    if op == "!":
        return f"!{operand()}"
    if op in "URW":
        return f"{quantifier}[{operand()} {op} {operand()}]"
    if op not in "XFG":
        return f"{operand()} {op} {operand()}"
    window = ""
    if windows and op != "X" and rng.random() < 0.6:
        low = rng.choice([0, 0, 1, 2, 4])
        window = f"[{low}ns, {low + rng.randrange(6)}ns]"
    return f"{quantifier}{op}{window} {operand()}"


def trace_formula(rng, windows):
    text = formula_text(rng, 3, windows, ("p", "q") * 4 + ("start", "end", "true"))
    return parse(rng.choice(["{}", "AG(p -> {})", "EF(q & {})"]).format(f"({text})"))


def labels(rng):
    return {atom for atom in "pq" if rng.random() < 0.5}


def trace(rng):
    """The states, and the time of the end."""
    states, now = [], 0
    for _ in range(rng.randrange(12)):
        now += rng.randrange(3)
        states.append((now, rng.choice([None, 7, 2, 2**40]), labels(rng)))
    return states, now + rng.choice([0, 1, 3, 20])


def structure(rng):
    names = [f"s{number}" for number in range(rng.randint(1, 7))]
    transitions = [(name, rng.choice(names)) for name in names for _ in range(rng.randint(1, 3))]
    initial = rng.sample(names, min(len(names), rng.randint(1, 2)))
    return Kripke.build({name: labels(rng) for name in names}, transitions, initial, atoms="pq")
