"""What both `connect` and the pytest fixture offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, cast

from stptester.api.methods import read_arguments
from stptester.api.script import Script
from stptester.api.steps import Steps
from stptester.bench.checks import parse_check
from stptester.judge.results import ScenarioResult
from stptester.records import Check
from stptester.stpiss.tester.caller import Message
from stptester.text import SECOND, parse_duration

__tracebackhide__ = True


class Calls(Steps, ABC):
    """The steps, `receive` and `check`."""

    def receive(self, timeout: str | float = "1s") -> Message | None:
        """STP-ISS: the device's next message, which has been acknowledged. None if none comes in time.

        `timeout` is a duration such as "2s", or a number of seconds.
        """
        timeout_ns = parse_duration(timeout) if isinstance(timeout, str) else round(timeout * SECOND)
        return cast(Message | None, self._through_script(lambda script: script.receive(timeout_ns)))

    def check(
        self,
        formula: str | None = None,
        *,
        like: str | None = None,
        rule: str | None = None,
        says: str | None = None,
        over: str | None = None,
        doubt: str | None = None,
        optional: bool | None = None,
    ) -> None:
        """Asserts a formula, or the common check named by `like`, on all that has passed so far."""
        table = {"formula": formula, "like": like, "rule": rule, "says": says, "over": over}
        options = {"doubt": doubt, "optional": optional}

        def make(script: Script) -> None:
            check = read_arguments(
                lambda file: parse_check(file, table | options, (), type(script.session.suite))
            )
            if result := script.check(check):
                self._checked(check, result)

        self._through_script(make)

    def _call(self, table: Mapping[str, Any]) -> object:
        return self._through_script(lambda script: script.perform(table))

    @abstractmethod
    def _through_script(self, use: Callable[[Script], object]) -> object:
        """Deals with a scenario that has ended early, and raises an exception that `use` gives back."""

    @abstractmethod
    def _checked(self, check: Check, result: ScenarioResult) -> None:
        """Raises AssertionError for a failure."""
