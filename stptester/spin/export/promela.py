"""A Kripke structure as a Promela model, with the formulas that mean the same in LTL as its claims."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stptester.logic.formula import Formula, Op
from stptester.logic.graphs.kripke import Kripke
from stptester.logic.parser import require_known
from stptester.spin.export import ltl
from stptester.spin.export.tables import escaped, name_table, number_table

# SPIN's translator would take a longer condition apart, in exponential time, so a variable holds it.
LONGEST_INLINE_CONDITION = 80

_LONGEST_COMMENT = 1000
_ATOMS_IN_WORD = 30
_PLAIN_NAME = re.compile(r"\w{1,40}", re.ASCII)

_PROCESS = """\
/* Until the first step, `state` is one past the last, with an edge to each initial state. It is not a
   state of the structure, so every claim begins where `started` becomes true. */
int state = {count};
int edge, last_edge;
bool started;

active proctype Structure() {{
  do
  :: atomic {{
       c_code {{ now.edge = kripke_first_edge(now.state); }};
       c_code {{ now.last_edge = kripke_first_edge(now.state + 1) - 1; }};
       do
       :: break
       :: edge < last_edge -> edge++
       od;
       d_step {{
         c_code {{ now.state = kripke_target(now.edge); Printf("%s\\n", kripke_name(now.state)); }};
{updates}
         edge = 0;
         last_edge = 0;
         started = true
       }}
     }}
  od
}}
"""


@dataclass(frozen=True)
class PromelaExport:
    text: str
    left_out: list[Formula]
    """Formulas, or conjuncts of them, that have no claim."""
    claims: dict[str, Formula]
    """By the claim's name: `f2` is the second formula, and `f2_1` its first conjunct."""


def export_promela(kripke: Kripke, formulas: Sequence[Formula]) -> PromelaExport:
    for formula in formulas:
        require_known(formula, kripke.labels, ())
    parts = dict(_named_parts(formulas))
    claims = {name: part for name, part in parts.items() if ltl.is_exportable(part)}
    left_out = [part for name, part in parts.items() if name not in claims]
    variables = _Variables(list(kripke.labels), list(claims.values()))
    lines = [
        "/* A Kripke structure, exported by stptester. */",
        *_tables(kripke),
        *variables.declarations(),
        "",
        _PROCESS.format(count=len(kripke.names), updates="\n".join(variables.updates())),
        *(_claim(name, formula, variables) for name, formula in claims.items()),
        *(f"/* left out: {escaped(formula.text, _LONGEST_COMMENT)} */" for formula in left_out),
    ]
    return PromelaExport("\n".join(lines) + "\n", left_out, claims)


def _named_parts(formulas: Sequence[Formula]) -> Iterator[tuple[str, Formula]]:
    for number, formula in enumerate(formulas, 1):
        if ltl.is_exportable(formula) or not any(map(ltl.is_exportable, formula.conjuncts)):
            yield f"f{number}", formula
        else:
            yield from ((f"f{number}_{index}", part) for index, part in enumerate(formula.conjuncts, 1))


def _claim(name: str, formula: Formula, variables: "_Variables") -> str:
    """`!started U (started && f)` would mean the same, but can take SPIN minutes to translate."""
    return (
        f"/* {escaped(formula.text, _LONGEST_COMMENT)} */\n"
        f"ltl {name} {{ started V ((!started) || {ltl.spell(formula, variables.in_claim)}) }}"
    )


def _tables(kripke: Kripke) -> Iterator[str]:
    first_edge, targets, initial = kripke.offsets.tolist(), kripke.targets.tolist(), list(kripke.initial)
    yield from name_table("kripke_name", kripke.names)
    yield from number_table("kripke_first_edge", [*first_edge, len(targets) + len(initial)])
    yield from number_table("kripke_target", targets + initial)
    columns = list(kripke.labels.values())
    for word, start in enumerate(range(0, len(columns), _ATOMS_IN_WORD)):
        bits = np.array(columns[start : start + _ATOMS_IN_WORD], dtype=np.int64)
        yield from number_table(f"kripke_atoms{word}", ((1 << np.arange(len(bits))) @ bits).tolist())


class _Variables:
    """A `bool` for each atom, and for each long condition of a claim."""

    def __init__(self, atoms: list[str], claims: list[Formula]) -> None:
        self._atoms = {atom: _identifier(atom, index) for index, atom in enumerate(atoms)}
        conditions = dict.fromkeys(condition for claim in claims for condition in _conditions(claim))
        long = (each for each in conditions if each.operands and len(each.text) > LONGEST_INLINE_CONDITION)
        self._conditions = {condition: f"condition{index}" for index, condition in enumerate(long, 1)}

    def in_claim(self, formula: Formula) -> str | None:
        return self._conditions.get(formula) or self._of_atom(formula)

    def declarations(self) -> Iterator[str]:
        for atom, variable in self._atoms.items():
            yield f"bool {variable};" + ("" if _PLAIN_NAME.fullmatch(atom) else f" /* {escaped(atom)} */")
        yield from (f"bool {variable};" for variable in self._conditions.values())

    def updates(self) -> Iterator[str]:
        variables = list(self._atoms.values())
        for word, start in enumerate(range(0, len(variables), _ATOMS_IN_WORD)):
            yield f"         c_code {{ int atoms = kripke_atoms{word}(now.state);"
            for bit, variable in enumerate(variables[start : start + _ATOMS_IN_WORD]):
                yield f"           now.{variable} = atoms >> {bit} & 1;"
            yield "         };"
        for condition, variable in self._conditions.items():
            yield f"         {variable} = {ltl.spell(condition, self._of_atom)};"

    def _of_atom(self, formula: Formula) -> str | None:
        return self._atoms[formula.name] if formula.op is Op.ATOM else None


def _identifier(atom: str, index: int) -> str:
    """The prefix keeps it clear of Promela's and C's own words."""
    return f"atom_{atom}" if _PLAIN_NAME.fullmatch(atom) else f"atom{index}"


def _conditions(formula: Formula) -> list[Formula]:
    """The largest subformulas that are not temporal."""
    operands = (operand for part in formula.subformulas if part.temporal for operand in part.operands)
    return [each for each in (formula, *operands) if not each.temporal]
