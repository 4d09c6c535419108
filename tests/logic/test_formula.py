from stptester.logic.formula import conjunctions
from stptester.logic.parser import parse


def test_conjunctions_and_windows():
    formula = parse("AG(a & (b & !c) -> !d | AF[<=1s] (e & AX f))")
    assert conjunctions(formula) == [({"a", "b"}, {"c"}), (set(), {"d"}), ({"e"}, set()), ({"f"}, set())]
