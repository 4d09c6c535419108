"""The reference tables of docs/, as the code has them. `python -m tests.reference_tables` prints them."""

from stptester.bench.checks import common_checks
from stptester.logic.parser import parse
from stptester.rmap import rules as rmap_rules
from stptester.rmap.observer.atoms import GROUPS
from stptester.rmap.simulator import oddities as rmap_oddities
from stptester.rmap.wire.faults import EXCESSES, FAULTS
from stptester.spacewire import rules as link_rules
from stptester.stpiss.node.lifecycle import TRANSITIONS
from stptester.stpiss.observer.atoms import ATOMS, VERDICTS
from stptester.stpiss.rules import RULES
from stptester.stpiss.simulator.oddities import ODDITIES


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def atoms_of(view):
    return table(
        ["atom", "holds when"],
        [
            [f"`{name}`" + " †" * (name in VERDICTS), atom.meaning]
            for name, atom in ATOMS.items()
            if atom.view == view
        ],
    )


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


def named(heads, meanings):
    return table(heads, [[f"`{name}`", meaning] for name, meaning in meanings.items()])


def checks_of(rule):
    return ", ".join(f"`{name}`" for name, check in common_checks("rmap").items() if check.rule == rule)


TABLES = {
    "spacewire.md": [
        table(
            ["rule", "the design shall", "Rev.1"],
            [[f"`{r.name}`", r.shall, r.clause or "our own"] for r in link_rules.RULES.values()],
        )
    ],
    "rmap-rules.md": [
        table(
            ["rule", "the target shall", "clause", "basis", "common checks"],
            [
                [
                    f"`{r.name}`",
                    r.shall,
                    r.clause,
                    "; ".join(filter(None, [r.basis, r.caveat])),
                    checks_of(r.name),
                ]
                for r in rmap_rules.RULES.values()
            ],
        ),
        named(["device", "habit"], {name: each.__doc__ for name, each in rmap_oddities.ODDITIES.items()}),
        named(["fault", "the command has"], FAULTS | EXCESSES),
        *(
            named(["atom", "holds when"], {name: atom.meaning for name, atom in group.items()})
            for group in GROUPS.values()
        ),
    ],
    "rules.md": [
        table(
            ["rule", "the device shall", "basis"],
            [[f"`{r.name}`", r.shall, "; ".join(filter(None, [r.basis, r.caveat]))] for r in RULES.values()],
        ),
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
    "atoms.md": [deciders(), *(atoms_of(view) for view in ("link", "console", "inside"))],
    "scenarios.md": [
        table(
            ["`like`", "rule", "says"],
            [[f"`{name}`", f"`{c.rule}`", c.says] for name, c in checks_of_runs().items()],
        )
    ],
    "simulator.md": [
        table(["device", "habit"], [[f"`{name}`", each.__doc__] for name, each in ODDITIES.items()])
    ],
}

if __name__ == "__main__":
    for page, tables in TABLES.items():
        print(f"docs/{page}\n", *tables, sep="\n")
