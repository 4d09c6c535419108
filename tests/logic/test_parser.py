from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stptester.logic.formula import Op, conjunctions
from stptester.logic.parser import FormulaError, parse, require_known
from tests.logic.random_cases import formula_text


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("AF(!a & b & c)", "AF((!a) & b & c)"),
        ("a | b & c <-> d -> e -> f", "((a | (b & c)) <-> d) -> (e -> f)"),
        ("AG a -> AX b & c", "(AG a) -> ((AX b) & c)"),
        ("¬a ∧ b ∨ c ⇒ d ↔ e", "!a & b | c -> d <-> e"),
        ("not a AND b or c && d || TRUE", "!a & b | c & d | true"),
        ("a => b ⟹ c → d", "a -> b -> c -> d"),
        ("A(a U b) & E (a W b)", "A[a U b] & E[a W b]"),
        ("AF[<= 1.5 s]\r\n a", "AF[<=1500ms] a"),
    ],
)
def test_spellings(text, same):
    assert parse(text) == parse(same)


@pytest.mark.parametrize("name", ["AFault", "EXit", "Until", "nothing", "order", "android", "truest", "A"])
def test_atoms_that_begin_like_operators(name):
    assert parse(name).op is Op.ATOM
    assert parse(f"A[{name} U {name} & {name}]").atoms == {name}


def test_text_parses_back_to_the_same_tree():
    def shape(formula):
        return formula.op, formula.name, formula.quantifier, formula.window, [*map(shape, formula.operands)]

    rng = Random(1)
    texts = [formula_text(rng, 4, windows=True) for _ in range(200)]
    for text in [*texts, "EG[-a + 3*tolerance(b), 2 * 1us - a] p"]:
        assert shape(parse(str(parse(text)))) == shape(parse(text))


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("", 1, "ends too soon"),
        ("AG(p", 5, "expected ')'"),
        ("p $ q", 3, "unexpected '$'"),
        ("A[p q]", 5, "U, R or W"),
        ("AF[<=20] p", 6, "not a duration"),
        ("AF[5ms, 1ms] p", 3, "above its upper end"),
        ("AF[<=999999*1d] p", 3, "3650 days"),
        ("AX[<=1ms] p", 3, "unexpected '['"),
    ],
)
def test_errors_point_at_the_column(text, column, words):
    with pytest.raises(FormulaError) as error:
        parse(text)
    cause, _, caret = str(error.value).split("\n")
    assert cause.startswith(f"column {column}:") and words in cause
    assert caret == " " * (column + 1) + "^"


@given(st.lists(st.sampled_from([*"()[]!&,*-.AU \0é1", "AF", "<=", "ms", "fal\u017fe", "p"])).map("".join))
def test_any_text_parses_or_is_refused(text):
    try:
        formula = parse(text)
    except FormulaError as error:
        assert "column" in str(error)
    else:
        assert parse(str(formula)) == formula


@pytest.mark.parametrize("text", ["!" * 1001 + "p", "(" * 1001 + "p" + ")" * 1001, "p & " * 20_000 + "p"])
def test_limits(text):
    with pytest.raises(FormulaError, match="limit of"):
        parse(text)


@pytest.mark.parametrize("text", ["AX(" * 1000 + "p" + ")" * 1000, "p -> " * 1000 + "p"], ids=["AX", "->"])
def test_the_deepest_formula_prints_and_hashes(text):
    formula = parse(text)
    assert {formula} == {parse(str(formula))}
    assert str(formula) in repr(formula)
    assert conjunctions(formula)[0] == ({"p"}, set())


def test_unknown_names():
    with pytest.raises(FormulaError, match="unknown atom 'akc'; did you mean 'ack'"):
        require_known(parse("AG !akc"), {"ack"}, ())
    with pytest.raises(FormulaError, match="unknown timing 'resent'; did you mean 'resend'"):
        require_known(parse("AF[<=resent] ack"), {"ack"}, {"resend"})


def test_a_control_character_in_a_duration_is_spelt_out():
    with pytest.raises(FormulaError, match=r"'2\\x0ct' is not a duration"):
        parse("AF[<=2\ft] p")
