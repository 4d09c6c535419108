"""The pytest plugin. pytest loads it in every project, so it imports the tester only once it is asked for."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from stptester.pytest_plugin.fixture import Stp
    from stptester.pytest_plugin.hooks import Hooks

__all__ = ["Stp"]

_HOOKS = "stptester-bench"
_OPTIONS = {
    "--stp-bench": (Path, "FILE", "The bench file. Default: the simulated device."),
    "--stp-link": (str, "URL", "A link in place of the bench file's."),
    "--stp-protocol": (str, "NAME", "With no bench file: stp-iss (default), rmap or spacewire."),
    "--stp-out": (Path, "DIR", "The folder for traces and reports. Default: logs/<UTC time>/."),
    "--stp-seed": (int, "N", "Seeds the random steps. Default: 1 on sim://, else a new one."),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup(
        "stptester", "STP-ISS-13 and RMAP scenarios (any of these options collects .toml files)"
    )
    for option, (convert, metavar, text) in _OPTIONS.items():
        group.addoption(option, type=convert, metavar=metavar, help=text)


def pytest_configure(config: pytest.Config) -> None:
    if any(config.getoption(option) is not None for option in _OPTIONS):
        _hooks(config)


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    """What is not the device's failure counts among pytest's errors, under a word of its own."""
    word = getattr(report, "stp_word", None)
    return ("error", "I" if word == "INCONCLUSIVE" else "E", word) if word else None


@pytest.fixture
def stp(request: pytest.FixtureRequest) -> Stp:
    """One scenario on the bench: steps such as stp.send("general"), and stp.check(formula)."""
    return _hooks(request.config).open_fixture(request)


def _hooks(config: pytest.Config) -> Hooks:
    from stptester.pytest_plugin.hooks import Hooks

    hooks = config.pluginmanager.get_plugin(_HOOKS)
    if not isinstance(hooks, Hooks):
        hooks = Hooks(config)
        config.pluginmanager.register(hooks, _HOOKS)
    return hooks


def __getattr__(name: str) -> Any:
    if name != "Stp":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from stptester.pytest_plugin.fixture import Stp

    return Stp
