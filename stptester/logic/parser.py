"""Formulas from text, and the checks of their names and windows."""

import re
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import cast

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from stptester.errors import InputError, suggest
from stptester.logic.formula import Formula, Op, Term, Window
from stptester.text import LONGEST_DURATION_NS, format_ms, parse_duration, printable

MAX_FORMULA_CHARACTERS = 50_000
MAX_FORMULA_DEPTH = 1000
_SHOWN_EACH_SIDE = 70

_GRAMMAR = r"""
?formula: iff | iff _IMPLIES formula -> implies
?iff: disjunction | iff _IFF disjunction -> equivalence
?disjunction: conjunction (_OR conjunction)*
?conjunction: unary (_AND unary)*
?unary: NAME -> atom
    | CONSTANT -> constant
    | "(" formula ")"
    | _NOT unary -> negated
    | NEXT unary -> next
    | TIMED [window] unary -> timed
    | QUANTIFIER "[" formula BINARY formula "]" -> binary
    | QUANTIFIER "(" formula BINARY formula ")" -> binary
window: "[" _AT_MOST bound "]" | "[" bound "," bound "]"
bound: first_term later_term*
first_term: [SIGN] [FACTOR "*"] duration -> term
later_term: SIGN [FACTOR "*"] duration -> term
duration: DURATION -> literal | NAME -> timing | NAME "(" NAME ")" -> timing

_IMPLIES: /->|=>|⇒|⟹|→/
_IFF: /<->|<=>|↔|⇔/
_OR.2: /\|\|?|∨|or\b/i
_AND.2: /&&?|∧|and\b/i
_NOT.2: /!|¬|not\b/i
_AT_MOST: /<=|≤/
CONSTANT.2: /(true|false)\b/i
NEXT.2: /[AE]X\b/
TIMED.2: /[AE][FG]\b/
QUANTIFIER.2: /[AE](?=\s*[\[(])/
BINARY: /[URW]\b/
SIGN: /[+-]/
FACTOR.2: /[0-9]{1,9}(?=\s*\*)/
DURATION: /[0-9.]+(\s*[^\W\d]+)?/
NAME: /[^\W\d]\w*/
%ignore /\s+/
"""

# What a syntax error says was expected. The first terminal that the parser would have accepted is used.
_EXPECTED = {
    "TIMED": "an atom, '!', '(' or a temporal operator such as AG",
    "_AT_MOST": "a window such as [<=20ms] or [30ms, 50ms]",
    "DURATION": "a duration such as 20ms, or the name of a timing",
    "BINARY": "U, R or W",
    "COMMA": "',' and the window's upper end",
    "RSQB": "']'",
    "RPAR": "')'",
    "_AND": "an operator such as '&', '|' or '->'",
    "NAME": "a name",
}


class FormulaError(InputError):
    """A formula that cannot be checked. The message shows it, with a caret at the place."""


def error_at(cause: str, text: str, offset: int) -> FormulaError:
    line = re.sub(r"\s", " ", text)
    before, after = line[:offset], line[offset:]
    if len(before) > _SHOWN_EACH_SIDE:
        before = "..." + before[-_SHOWN_EACH_SIDE:]
    if len(after) > _SHOWN_EACH_SIDE:
        after = after[:_SHOWN_EACH_SIDE] + "..."
    caret = " " * len(printable(before)) + "^"
    return FormulaError(f"column {offset + 1}: {printable(cause)}\n  {printable(before + after)}\n  {caret}")


class _Refused(Exception):
    """Raised while the tree is built, with a cause and an offset; `parse` adds the text."""


def _within_depth(formula: Formula) -> Formula:
    if formula.depth > MAX_FORMULA_DEPTH:
        raise _Refused(f"operators are nested past the limit of {MAX_FORMULA_DEPTH:,}", 0)
    return formula


def _chain(op: Op, members: tuple[Formula, ...]) -> Formula:
    flat = (part for member in members for part in (member.operands if member.op is op else (member,)))
    return _within_depth(Formula(op, tuple(flat)))


@v_args(inline=True)
class _Builder(Transformer[Token, Formula]):
    """Called by the LALR parser at each reduction, so no parse tree is ever walked."""

    def atom(self, name: Token) -> Formula:
        return Formula(Op.ATOM, name=str(name))

    def constant(self, word: Token) -> Formula:
        return Formula(Op(word.casefold()))

    def negated(self, operand: Formula) -> Formula:
        return _within_depth(Formula(Op.NOT, (operand,)))

    def conjunction(self, *members: Formula) -> Formula:
        return _chain(Op.AND, members)

    def disjunction(self, *members: Formula) -> Formula:
        return _chain(Op.OR, members)

    def equivalence(self, left: Formula, right: Formula) -> Formula:
        return _within_depth(Formula(Op.IFF, (left, right)))

    def implies(self, left: Formula, right: Formula) -> Formula:
        return _within_depth(Formula(Op.IMPLIES, (left, right)))

    def next(self, operator: Token, operand: Formula) -> Formula:
        return self.timed(operator, None, operand)

    def timed(self, operator: Token, window: Window | None, operand: Formula) -> Formula:
        return _within_depth(Formula(Op(operator[1]), (operand,), quantifier=operator[0], window=window))

    def binary(self, quantifier: Token, left: Formula, operator: Token, right: Formula) -> Formula:
        return _within_depth(Formula(Op(str(operator)), (left, right), quantifier=str(quantifier)))

    def window(self, *ends: tuple[Term, ...]) -> Window:
        return Window(ends[0] if len(ends) == 2 else (), ends[-1])

    def bound(self, *terms: Term) -> tuple[Term, ...]:
        return terms

    def term(self, sign: Token | None, factor: Token | None, duration: int | str) -> Term:
        return Term(int(f"{sign or ''}{factor or 1}"), duration)

    def literal(self, duration: Token) -> int:
        try:
            return 0 if duration == "0" else parse_duration(duration)
        except ValueError as error:
            raise _Refused(str(error), duration.start_pos) from error

    def timing(self, name: Token, argument: Token | None = None) -> str:
        return f"{name}({argument})" if argument else str(name)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="formula", parser="lalr", transformer=_Builder())


@lru_cache(maxsize=2048)
def parse(text: str) -> Formula:
    _require_within_limits(text)
    try:
        formula = cast(Formula, _parser().parse(text))
    except UnexpectedInput as error:
        raise _syntax_error(error, text) from None
    except _Refused as refused:
        raise error_at(refused.args[0], text, refused.args[1]) from None
    for part in formula.subformulas:
        if part.window and not part.window.names:
            window_ns(part.window, {}, formula)
    return formula


def _require_within_limits(text: str) -> None:
    if len(text) > MAX_FORMULA_CHARACTERS:
        raise FormulaError(f"the formula is longer than the limit of {MAX_FORMULA_CHARACTERS:,} characters")
    depth = 0
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if depth > MAX_FORMULA_DEPTH:
            cause = f"brackets are nested past the limit of {MAX_FORMULA_DEPTH:,}"
            raise error_at(cause, text, bracket.start())


def _syntax_error(error: UnexpectedInput, text: str) -> FormulaError:
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    offset = len(text.rstrip()) if ended else error.pos_in_stream or 0
    found = re.match(r"\w{1,40}|.", text[offset:])
    cause = f"unexpected '{found[0]}'" if found and not ended else "the formula ends too soon"
    accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
    expected = next((words for terminal, words in _EXPECTED.items() if terminal in accepted), None)
    return error_at(f"{cause}; expected {expected}" if expected else cause, text, offset)


def require_known(formula: Formula, atoms: Collection[str], durations: Collection[str]) -> None:
    """Refuses an unknown atom or timing and, if `durations` is a mapping, a window with reversed ends."""
    for part in formula.subformulas:
        if part.name and part.name not in atoms:
            raise _unknown("atom", part.name, atoms, formula)
        if part.window:
            _require_timings(part.window, durations, formula)
            if isinstance(durations, Mapping):
                window_ns(part.window, durations, formula)


def _require_timings(window: Window, durations: Collection[str], formula: Formula) -> None:
    for name in window.names:
        if name not in durations:
            raise _unknown("timing", name, durations, formula)


def _unknown(kind: str, name: str, known: Collection[str], formula: Formula) -> FormulaError:
    place = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", formula.text)
    cause = f"unknown {kind} '{name}'{suggest(name, known)}"
    return error_at(cause, formula.text, place.start() if place else 0)


def window_ns(window: Window, durations: Mapping[str, int], formula: Formula) -> tuple[int, int]:
    """Both ends of a window in nanoseconds. `formula` is what an error shows."""
    _require_timings(window, durations, formula)
    low, high = _sum_ns(window.low, durations), _sum_ns(window.high, durations)
    if low > high:
        cause = f"the window's lower end, {format_ms(low)}, is above its upper end, {format_ms(high)}"
    elif high > LONGEST_DURATION_NS:
        cause = "the window is past the limit of 3650 days"
    else:
        return low, high
    raise error_at(cause, formula.text, formula.text.find(str(window)))


def _sum_ns(terms: tuple[Term, ...], durations: Mapping[str, int]) -> int:
    total = 0
    for term in terms:
        total += term.factor * (durations[term.duration] if isinstance(term.duration, str) else term.duration)
    return max(total, 0)
