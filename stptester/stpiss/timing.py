"""Deadlines, timers and their tolerance."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from stptester.settings import Duration
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND, format_ms

TimerName = Literal["resend", "lifetime_command", "lifetime_urgent", "lifetime_general"]
TIMERS: tuple[TimerName, ...] = get_args(TimerName)
LIFETIME_OF: dict[Kind, TimerName] = {
    Kind.COMMAND: "lifetime_command",
    Kind.URGENT: "lifetime_urgent",
    Kind.GENERAL: "lifetime_general",
}
DEADLINES = ("ack_within", "console_within", "operator_within", "telemetry_within")


class Timing(Struct, frozen=True, forbid_unknown_fields=True):
    ack_within: Duration = Duration(20 * MILLISECOND)
    console_within: Duration = Duration(500 * MILLISECOND)
    operator_within: Duration = Duration(60_000 * MILLISECOND)
    telemetry_within: Duration = Duration(2000 * MILLISECOND)
    resend: Duration = Duration(40 * MILLISECOND)
    lifetime_command: Duration = Duration(140 * MILLISECOND)
    lifetime_urgent: Duration = Duration(220 * MILLISECOND)
    lifetime_general: Duration = Duration(300 * MILLISECOND)
    tolerance: Duration = Duration(5 * MILLISECOND)
    tolerance_share: Annotated[float, Meta(ge=0, lt=1)] = 0.1

    def __post_init__(self) -> None:
        for name in (*DEADLINES, *TIMERS):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be longer than zero")

    def contradictions(self) -> Iterator[tuple[str, str]]:
        """Each with the key to look at."""
        lifetimes = {name: getattr(self, name) for name in LIFETIME_OF.values()}
        if self.resend >= max(lifetimes.values()):
            yield (
                "resend",
                "every lifetime ends before the first resend, since the longest is"
                f" {format_ms(max(lifetimes.values()))}; set {', '.join(lifetimes)} under [timing] too",
            )
        for name, lifetime_ns in lifetimes.items():
            if self.tolerance >= lifetime_ns:
                yield (
                    name,
                    (
                        "must be longer than `tolerance`, or a packet could be dropped at once; lower"
                        " `tolerance`"
                    ),
                )

    def timers(self) -> dict[TimerName, int]:
        return {name: int(getattr(self, name)) for name in TIMERS}

    def tolerance_of(self, timer_ns: int) -> int:
        share_ns = int(timer_ns * self.tolerance_share)
        return share_ns if share_ns > self.tolerance else int(self.tolerance)

    def by_name(self, link_delay_ns: int = 0, console_delay_ns: int = 0) -> dict[str, int]:
        """The durations that formulas and steps may name, allowing for the time that bytes take."""
        values = {name: int(getattr(self, name)) for name in (*DEADLINES, *TIMERS)}
        tolerances = {
            f"tolerance({name})": self.tolerance_of(ns) + link_delay_ns for name, ns in values.items()
        }
        values["ack_within"] += link_delay_ns
        values["console_within"] += link_delay_ns + console_delay_ns
        return {**values, **tolerances, "tolerance": self.tolerance + link_delay_ns}
