"""The reference tables of docs/, as the code has them. `python -m tests.reference_tables` prints them."""

from stptester.bench.checks import common_checks
from stptester.stpiss.node.lifecycle import TRANSITIONS
from stptester.stpiss.observer.atoms import ATOMS
from stptester.stpiss.rules import RULES
from stptester.stpiss.simulator.oddities import ODDITIES


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def atoms_of(view):
    return table(
        ["atom", "holds when"],
        [[f"`{name}`", atom.meaning] for name, atom in ATOMS.items() if atom.view == view],
    )


def words(member):
    return member.name.lower().replace("_", " ")


TABLES = {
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
    "atoms.md": [atoms_of(view) for view in ("link", "console", "inside")],
    "scenarios.md": [
        table(
            ["`like`", "rule", "says"],
            [[f"`{name}`", f"`{c.rule}`", c.says] for name, c in common_checks("stp-iss").items()],
        )
    ],
    "simulator.md": [
        table(["device", "habit"], [[f"`{name}`", each.__doc__] for name, each in ODDITIES.items()])
    ],
}

if __name__ == "__main__":
    for page, tables in TABLES.items():
        print(f"docs/{page}\n", *tables, sep="\n")
