"""`doctor` with a bench: the link, the console, an exchange and the timing, each with what to change."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from random import Random
from typing import get_args

from msgspec.structs import replace

from stptester.bench.doctor.findings import Finding, Grade, fix, note, ok
from stptester.bench.listening import open_bare_link
from stptester.bench.suite import select
from stptester.station.station import Abilities, BenchLostError
from stptester.stpiss.settings import Bench, Permission
from stptester.stpiss.tester.doctor.console import TappedConsole, check_console, check_deliveries
from stptester.stpiss.tester.doctor.notes import Visit
from stptester.stpiss.tester.doctor.timing import check_round_trips, check_stalls
from stptester.stpiss.tester.doctor.traffic import check_driver, check_exchange, check_traffic
from stptester.stpiss.tester.planner import Planner
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND, SECOND

ROUND_TRIPS = 20
#: Long enough to overhear telemetry that comes once a second.
OVERHEAR_NS = 1200 * MILLISECOND

_LINK_START_NS = 2 * SECOND
_PATIENCE_NS = SECOND
# Keeps the messages from being a burst, and lets an echo and a console keep up.
_PAUSE_NS = 20 * MILLISECOND


def examine(bench: Bench) -> Iterator[Finding]:
    """Sends only what every run sends: correct messages, acks, and `release` on the console."""
    with ExitStack() as opened:
        try:
            link = opened.enter_context(open_bare_link(bench))
        except BenchLostError as error:
            yield fix(
                "link", str(error), "Check url under [link]. `stptester doctor` alone lists the adapters."
            )
            return
        console, trouble = None, None
        if bench.device.console and not bench.simulated:
            try:
                console = TappedConsole(bench.device.console, bench.device.console_baud)
                opened.enter_context(closing(console))
            except OSError as error:
                advice = "Check console under [device], or leave it out to test a black box."
                trouble = fix("console", f"cannot open the console: {error}", advice)
        visit = Visit(bench, link, console)
        try:
            yield from _look_over(visit, console, trouble)
        except BenchLostError as error:
            yield fix("bench", str(error), "Check the cable, and that no other program has the adapter.")
            return
    yield from _coverage(bench, visit.station.abilities)


def _look_over(visit: Visit, console: TappedConsole | None, trouble: Finding | None) -> Iterator[Finding]:
    visit.wait(0)
    visit.wait(_LINK_START_NS, lambda: visit.running)
    if not visit.running:
        advice = "Check the cable and the link number, and that the device is on and starts its link."
        yield fix("link", "The adapter is open, but the SpaceWire link does not run.", advice)
        return
    yield ok("link", f"{visit.bench.link.url} is open.")
    spoken_to = trouble or check_console(visit, console)
    yield spoken_to
    _exchange(visit)
    yield from check_exchange(visit)
    if any(probe.ack for probe in visit.probes):
        yield check_round_trips(visit)
        yield from check_driver(visit)
        if spoken_to.grade is not Grade.FIX:
            yield from check_deliveries(visit, console)
    yield from check_traffic(visit)
    if not visit.station.link.virtual:
        yield check_stalls(visit)


def _exchange(visit: Visit) -> None:
    timing = visit.bench.timing
    patience_ns = max(_PATIENCE_NS, 2 * timing.ack_within)
    visit.station.start_watching()
    visit.wait(_PAUSE_NS)
    # A second try, as in a run: one packet may be lost, and one kind may be broken.
    if visit.probe(patience_ns).ack or (not visit.mirrored and visit.probe(patience_ns, Kind.URGENT).ack):
        for _ in range(ROUND_TRIPS - 1):
            visit.wait(_PAUSE_NS)
            if not visit.probe(patience_ns).ack:
                break
    visit.wait(max(OVERHEAR_NS, timing.console_within + timing.ack_within))


def _coverage(bench: Bench, abilities: Abilities) -> Iterator[Finding]:
    scenarios = select([])

    def runnable(*more: Permission) -> int:
        allowing = replace(bench, device=replace(bench.device, allow=(*bench.device.allow, *more)))
        planner = Planner(allowing, abilities)
        return sum(not planner.plan(scenario, Random(0)).skip for scenario in scenarios)

    now = runnable()
    why_not = "" if now == len(scenarios) else "; `stptester list` says why the others would not"
    text = f"{now} of the {len(scenarios)} scenarios would run{why_not}."
    withheld = (
        [] if bench.simulated else [each for each in get_args(Permission) if each not in bench.device.allow]
    )
    gains = {permission: runnable(permission) - now for permission in withheld}
    advice = [f'"{permission}" would add {gain}' for permission, gain in gains.items() if gain]
    if advice:
        yield note(
            "scenarios", text, f"In allow under [device], if it cannot harm the device: {', '.join(advice)}."
        )
    else:
        yield ok("scenarios", text)
