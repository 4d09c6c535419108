import inspect
import re
from pathlib import Path

import pytest
from msgspec.structs import fields

import spwlink
import stptester
from stptester import pytest_plugin
from stptester.protocol import PROTOCOLS, suite_named
from stptester.pytest_plugin import Stp

pytest_plugins = "pytester"

PAGE = (Path(__file__).parents[2] / "docs/guides/python.md").read_text(encoding="utf-8")
METHODS = {name: getattr(Stp, name) for name in dir(Stp) if not name.startswith("_")}


def listed_under(module):
    (row,) = re.findall(rf"(?m)^\| `{module}` \|(.*)\|$", PAGE)
    return sorted(re.findall(r"`(\w+)`", row))


def test_the_page_lists_the_whole_public_api():
    assert listed_under("spwlink") == sorted(spwlink.__all__)
    assert listed_under("stptester.pytest_plugin") == pytest_plugin.__all__ == ["Stp"]
    assert listed_under("stptester") == stptester.__all__
    assert all(hasattr(stptester, name) for name in stptester.__all__)
    assert re.fullmatch(r"\d+\.\d+\.\d+.*", stptester.__version__)


@pytest.mark.parametrize("name", METHODS)
def test_the_page_gives_each_method_with_its_arguments(name):
    (row,) = re.findall(rf"(?m)^- `{name}\((.*?)\)`", PAGE)
    assert re.findall(r"(?:^|, )(\w+)", row) == list(inspect.signature(METHODS[name]).parameters)[1:]


def test_the_methods_are_the_steps_of_scenario_files():
    steps = [each for protocol in PROTOCOLS for each in suite_named(protocol).steps.items()]
    assert set(METHODS) == {*dict(steps), "check", "receive"}
    for name, step in steps:
        parameters = list(inspect.signature(METHODS[name]).parameters.values())[2:]
        keywords = {each.name: each.default for each in parameters}
        assert list(keywords) == [field.name for field in fields(step)[1:]]
        for field in fields(step)[1:]:
            assert field.required or field.default in (keywords[field.name], (keywords[field.name],))


def test_a_project_that_does_not_use_the_plugin_imports_nothing_heavy(pytester):
    pytester.makepyfile("""
        import sys

        def test_imports(pytestconfig):
            assert pytestconfig.pluginmanager.has_plugin("stptester")
            heavy = {"numpy", "scipy", "msgspec", "typer", "construct", "lark", "structlog", "spwlink"}
            assert not heavy & set(sys.modules)
            ours = {name for name in sys.modules if name.startswith("stptester.")}
            assert ours == {"stptester.pytest_plugin"}
    """)
    result = pytester.runpytest_subprocess("-q")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*stptester*")
