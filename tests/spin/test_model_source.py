"""Files and parameters as users give them."""

import tempfile

import pytest

from stptester.errors import InputError
from tests.spin.checking import check, check_file, verdicts

pytestmark = pytest.mark.needs("spin", "gcc")

SIZED = "#ifndef SIZE\n#define SIZE 1\n#endif\nactive proctype P() { assert(SIZE == 1) }\n"


def test_odd_names_and_values_stay_text_and_nothing_is_left_behind(tmp_path, monkeypatch):
    scratch, folder = tmp_path / "scratch", tmp_path / 'my "models" $(touch made) é'
    scratch.mkdir()
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    included = folder / "part one.h"
    included.write_text("\n\ninline fail() { printf(NOTE); assert(false) }\n")
    model = folder / "-a `touch made`;%s.pml"
    model.write_bytes(b'\xef\xbb\xbf#include "part one.h"\r\n\r\nactive proctype P() {\r\n fail() }\r\n')
    before = set(tmp_path.rglob("*"))
    printing, failing = check_file(model, ['NOTE="$(touch made); x"'])["assertions"].counterexample.steps
    assert printing.printed == "$(touch made); x"
    assert str(failing.statement.place) == f"{included}:3"
    assert set(tmp_path.rglob("*")) == before


def test_a_parameter_reaches_the_model(tmp_path):
    assert verdicts(check(tmp_path, SIZED, ["SIZE = 2"]))["assertions"] == "fail"


@pytest.mark.parametrize(
    ("defines", "message"),
    [
        (["size=2"], "does not use -D size; did you mean 'SIZE'"),
        (["BUFFERS=2"], "does not use -D BUFFERS; known: SIZE"),
        (["SIZE=1", "SIZE=2"], "twice"),
        (["2=SIZE"], "NAME=VALUE"),
        (["SIZE=1\n#error"], "one line"),
        (["SIZE=" + "1" * 1000], "limit of 1000"),
    ],
)
def test_a_bad_parameter_is_refused(tmp_path, defines, message):
    with pytest.raises(InputError, match=message):
        check(tmp_path, SIZED, defines)


def test_a_parameter_that_the_model_would_override_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"model\.pml:2: .*#ifndef N"):
        check(tmp_path, "\n#define N 1\nactive [N] proctype P() { skip }", ["N=3"])


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("/* a\n comment */\n\nactive proctype P() {\n  do :: skip\n}", 6, "syntax error"),
        ("active proctype P() {\n\n  y = 1 }", 3, "undeclared variable: y"),
        ("bit x; active proctype P() { x = 1 }\n\nltl p { [] typo }", 3, "undeclared variable: typo"),
        ("bit x; active proctype P() { x = 1 }\n\nltl p { X x }", 3, "no next-state operator"),
        ("bit x; active proctype P() { x = 1 }\nltl p { (<> x) == x }", 2, "misreads"),
        ('\n#include "missing.h"', 2, "missing.h: No such file"),
        ("\n#error too many", 2, "too many"),
        ("active proctype P() {\n\n do :: skip od }", 3, "unconditional self-loop"),
        ("bit x; proctype P() { x = 1 }", 1, "no runable process"),
        ("active proctype P() { c_code { nonsense; } }", None, "does not compile"),
        ("/* nothing */", None, "empty"),
    ],
)
def test_a_bad_model_is_refused_at_its_line(tmp_path, text, line, message):
    with pytest.raises(InputError, match=message) as refusal:
        check(tmp_path, text)
    assert (str(refusal.value.file), refusal.value.line) == (str(tmp_path / "model.pml"), line)
