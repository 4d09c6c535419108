"""Brings a device that has stopped answering back, by the bench file's `power_cycle` hook."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

from stptester.judge.reasons import ReasonCode
from stptester.judge.results import ScenarioResult
from stptester.session.hooks import Hooks
from stptester.text import SECOND

CYCLES_IN_A_ROW = 2
_LOOK_EVERY_S = 0.2


@dataclass
class Watchdog:
    hooks: Hooks
    #: Closes the link and the console.
    disconnect: Callable[[], None]
    #: Opens them if need be, and gives whether the device answers a probe.
    probe: Callable[[], bool]
    say: Callable[[str], None]
    stop: Event
    #: A unit that never answered may be another one, or be switched off on purpose.
    has_answered: bool = False
    #: Whether the device has to be probed before the next scenario.
    in_doubt: bool = False
    has_given_up: bool = False
    _hung_in: str = ""

    @property
    def is_armed(self) -> bool:
        return bool(self.hooks.settings.power_cycle) and self.has_answered and not self.has_given_up

    def note(self, result: ScenarioResult, *, answered: bool, lost: bool) -> None:
        self.has_answered |= answered
        self.in_doubt |= lost or result.reason.code in (ReasonCode.NO_SIGN_OF_LIFE, ReasonCode.STILL_HUNG)
        if result.reason.code is ReasonCode.HUNG:
            self._hung_in = result.id

    def revive(self) -> bool:
        """Gives whether it has power-cycled the device back to life. Raises BenchError if the hook fails."""
        in_doubt, hung_in = self.in_doubt, self._hung_in
        self.in_doubt, self._hung_in = False, ""
        if not self.is_armed or self.stop.is_set() or not (hung_in or (in_doubt and not self.probe())):
            return False
        return self._cycle(hung_in, "The device shows no sign of life. Running the power_cycle hook.")

    def restart(self) -> bool:
        """Power-cycles a device that has answered, alive or not. Gives whether it came back."""
        self.has_answered = self.has_answered or self.probe()
        hung_in, self.in_doubt, self._hung_in = self._hung_in, False, ""
        return self.is_armed and self._cycle(hung_in)

    def _cycle(self, hung_in: str, announcement: str = "") -> bool:
        for _ in range(CYCLES_IN_A_ROW):
            if self.stop.is_set():
                return False
            if announcement:
                self.say(announcement)
            self.disconnect()
            self.hooks.call("power_cycle", hung_in)
            if self._boots():
                return True
        self.has_given_up = not self.stop.is_set()
        return False

    def _boots(self) -> bool:
        deadline = time.monotonic() + self.hooks.settings.boot_within / SECOND
        while True:
            is_last_look = time.monotonic() >= deadline
            if self.probe():
                return True
            # A bridge that booted meanwhile knows nothing of this connection.
            self.disconnect()
            if is_last_look or self.stop.wait(_LOOK_EVERY_S):
                return False
