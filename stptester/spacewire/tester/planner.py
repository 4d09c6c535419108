"""Whether a bench can play a scenario's steps."""

from collections.abc import Sequence
from random import Random
from typing import Any

from spwlink import Capability
from stptester.bench.steps import Wait
from stptester.protocol import Plan, Step
from stptester.spacewire.settings import Bench, Port
from stptester.spacewire.tester.steps import Enter, Host, Play, Until
from stptester.station.permissions import Permissions
from stptester.station.station import LinkTraits

_NEEDS_PINS = "needs the design's pins in an HDL simulator; an adapter cannot send or see this"
_PORTS: dict[str, tuple[Port, ...]] = {
    "offer": ("data",),
    "stall": ("data",),
    "tick": ("ticks",),
    "idle": ("link-start",),
    "auto-start": ("link-start", "auto-start"),
    "disable": ("disable",),
}


class Planner:
    def __init__(self, bench: Bench, traits: LinkTraits) -> None:
        self._bench = bench
        self._permissions = Permissions(bench, traits)

    def plan(self, steps: Sequence[Any], random: Random, earlier: Sequence[Any] = ()) -> Plan:
        why_not = self._why_not_at_the_pins if self._bench.is_at_the_pins else self._why_not_on_an_adapter
        reasons = [reason for reason in map(why_not, steps) if reason]
        if _NEEDS_PINS in reasons:
            return Plan(skip=_NEEDS_PINS)
        skip = reasons[0] if reasons else self.why_no_sign_of_life()
        return Plan(skip=skip) if skip else Plan(list(steps))

    def why_no_sign_of_life(self) -> str:
        if self._bench.is_at_the_pins or not self._permissions.why_unable(Capability.LINK_STATE):
            return ""
        return self._why_no_echo()

    def _why_not_at_the_pins(self, step: Step) -> str:
        ports = _PORTS.get(step.host, ()) if isinstance(step, Host) else ()
        return self._bench.spacewire.why_unconnected(*ports)

    def _why_not_on_an_adapter(self, step: Step) -> str:
        permissions = self._permissions
        match step:
            case Wait():
                return permissions.why_unable(Capability.LINK_STATE)
            case Until("drained"):
                return ""
            case Enter("run") if step == Enter("run"):
                return permissions.why_no_restart()
            case Play(rate=None) if {*step.play} <= {"data", "eop", "time-code"}:
                why_no_codes = permissions.why_unable(Capability.TIME_CODES) or permissions.why_not(
                    "time-codes"
                )
                reasons = (why_no_codes if each == "time-code" else self._why_no_echo() for each in step.play)
                return next(filter(None, reasons), "")
        return _NEEDS_PINS

    def _why_no_echo(self) -> str:
        return self._bench.why_unjudged("transfer", ["compared"]) or self._permissions.why_not("packets")
