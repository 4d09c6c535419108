"""Lines as the simulators print them."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spwlink import LinkUrl
from spwlink.hdl.messages import LONGEST_MESSAGE, MOST_OF_EACH, Messages
from spwlink.hdl.settings import Commands


def read(*lines):
    messages = Messages()
    for line in lines:
        messages.read(line.encode() if isinstance(line, str) else line)
    return messages.all()


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("a.vhd:3:93:@0ms:(assertion error): e", [True]),
        ("a.vhd:3:118:@10ns:(report error): e2", [True]),
        ("unfinishedERROR: a.sv:2: ", [True]),
        ("[1] %Error: a.sv:2: Assertion failed in tb: 'assert' failed.", [True]),
        ("%Warning: nope.hex:0: $readmem file not found", [True]),
        ("a.vhd:3:27:@0ms:(report warning): w", [False]),
        ("WARNING: a.sv:2: $readmemh(short.hex): Not enough words in the file", [False]),
        ("%Warning-WIDTHEXPAND: a.sv:1:51: Input port connection 'a' expects 8 bits", [False]),
        ('a.vhd:2:108:warning: instance "i" of component "c" is not bound [-Wbinding]', [False]),
        ("a.vhd:3:15:@0ms:(report note): ERROR: bad CRC", []),
        ("INFO: a.sv:2: hi", []),
    ],
)
def test_only_a_tools_own_forms_are_errors_and_warnings(line, kinds):
    assert [each.error for each in read(line)] == kinds


def test_a_flood_of_warnings_is_cut_short_and_hides_no_error():
    again = [f"a.vhd:1:1:@{at}ns:(report warning): again" for at in range(50)]
    assert len(read(*again)) == 1
    kept = read(*(f"WARNING: a.v:{line}: w" for line in range(50)), "ERROR: a.v:1: e")
    assert [each.error for each in kept] == [False] * (MOST_OF_EACH + 1) + [True]


@given(st.binary(), st.binary())
def test_any_line_is_read(before, after):
    assert all(len(each.text) <= LONGEST_MESSAGE for each in read(before + b"%Error: " + after))


@pytest.mark.parametrize(("given_", "added"), [([], ["--assert"]), (["--no-assert"], []), (["--assert"], [])])
def test_verilator_keeps_assertions_unless_it_is_told_not_to(given_, added):
    command = ["/opt/bin/verilator", "--binary", *given_]
    simulator = SimpleNamespace(name="", build=[command], run=["obj_dir/Vtb"], folder=".")
    assert Commands.of(LinkUrl.parse("hdl://"), simulator).build == [command + added]
