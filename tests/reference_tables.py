"""The reference tables of docs/, as the code has them. `python -m tests.reference_tables` prints them."""

import textwrap

from stptester.bench.checks import common_checks
from stptester.logic.parser import parse
from stptester.rmap import rules as rmap_rules
from stptester.spacewire import rules as link_rules
from stptester.stpiss.node.lifecycle import TRANSITIONS
from stptester.stpiss.observer.atoms import ATOMS, VERDICTS
from stptester.stpiss.rules import RULES


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def decided_by(check):
    verdicts = parse(check.formula).atoms & VERDICTS
    # `ack | bad_ack` only says that some ack came.
    if "(ack | bad_ack)" in check.formula and "!bad_ack" not in check.formula:
        verdicts -= {"bad_ack"}
    return (
        "CTL"
        if not verdicts
        else "both"
        if "AF" in check.formula or "-> marked" in check.formula
        else "the observer"
    )


def checks_of_runs():
    return {
        name: check for name, check in common_checks("stp-iss").items() if not name.startswith("capture-")
    }


def deciders():
    checks = checks_of_runs()
    return table(
        ["decided by", "common checks"],
        [
            [who, ", ".join(f"`{name}`" for name, check in checks.items() if decided_by(check) == who)]
            for who in ("CTL", "both", "the observer")
        ],
    )


def words(member):
    return member.name.lower().replace("_", " ")


def basis(rule):
    return "; ".join(filter(None, [rule.basis, rule.caveat]))


def clause(rule):
    return "; ".join(filter(None, [rule.clause or rule.basis, rule.caveat]))


TABLES = {
    "protocols/spacewire.md": [
        table(
            ["rule", "the design shall", "Rev.1"],
            [[f"`{r.name}`", r.shall, r.clause or "our own"] for r in link_rules.RULES.values()],
        )
    ],
    "protocols/rmap.md": [
        table(
            ["rule", "the target shall", "clause"],
            [[f"`{r.name}`", r.shall, clause(r)] for r in rmap_rules.RULES.values()],
        )
    ],
    "protocols/stp-iss.md": [
        table(
            ["rule", "the device shall", "basis"],
            [[f"`{r.name}`", r.shall, basis(r)] for r in RULES.values()],
        )
    ],
    "internals/proofs.md": [
        table(
            ["state", "input", "guard", "action", "next state"],
            [
                [
                    words(t.state),
                    words(t.input),
                    t.guard.__name__.strip("_"),
                    words(t.action),
                    words(t.target),
                ]
                for t in TRANSITIONS
            ],
        ),
    ],
    "reference/formulas.md": [
        textwrap.fill(", ".join(f"`{a}`" for a in ATOMS if a in VERDICTS), 120) + ".\n",
        deciders(),
    ],
}

if __name__ == "__main__":
    for page, tables in TABLES.items():
        print(f"docs/{page}\n", *tables, sep="\n")
