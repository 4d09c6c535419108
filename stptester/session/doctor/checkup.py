"""`doctor` with a bench: the link, the protocol's own checks and the host, each with what to change."""

from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from spwlink import Link, LinkError
from stptester.bench.bench_file import BenchSource
from stptester.bench.selection import select
from stptester.bench.steps import Mix, Wait
from stptester.errors import BenchLostError, Interrupted
from stptester.findings import Finding, fix, note, ok
from stptester.judge.clock import Stalls
from stptester.protocol import suite_for
from stptester.records import Record, ScenarioHeader
from stptester.session.doctor.link_state import runs
from stptester.session.session import Session
from stptester.settings import Bench
from stptester.station.station import Station, open_console, open_link
from stptester.text import format_ms
from stptester.trace.recorder import Recorder


class Checkup:
    """Sends only what every run sends. The caller enters the session."""

    def __init__(self, source: BenchSource) -> None:
        self._console_trouble: list[Finding] = []
        self.session = Session(source, open_station=self._open_station)

    def findings(self) -> Iterator[Finding]:
        session = self.session
        try:
            station = session.connection.open()
        except BenchLostError as error:
            yield fix(
                "link", str(error), "Check url under [link]. `stptester doctor` alone lists the adapters."
            )
            return
        usable = True
        try:
            yield from _look_over(session, station, self._console_trouble)
        except (BenchLostError, LinkError) as error:
            yield fix("bench", str(error), "Check the cable, and that no other program has the adapter.")
            usable = False
        except Interrupted:
            yield fix("bench", "The check was interrupted.")
            usable = False
        session.close()
        yield from (fix("device", trouble) for trouble in session.troubles)
        if usable:
            yield from _coverage(session)

    def _open_station(self, bench: Bench, link: Link | None) -> Station:
        """A missing console must not keep the link from being checked."""
        link = link or open_link(bench)
        try:
            return Station(bench, link, open_console(bench))
        except BenchLostError as error:
            advice = "Check console under [device], or leave it out to test a black box."
            self._console_trouble.append(fix("console", str(error), advice))
            return Station(bench, link)


def check_stalls(bench: Bench, records: list[Record]) -> Finding:
    tolerance, longest_ns = format_ms(bench.timings().tolerance_ns), Stalls.among(records).longest_ns
    if not longest_ns:
        return ok("host", f"The tester's computer never stalled; tolerance is {tolerance}.")
    text = f"The tester's computer stalled for up to {format_ms(longest_ns)}; tolerance is {tolerance}."
    if longest_ns <= bench.timings().tolerance_ns:
        return ok("host", text)
    return note(
        "host",
        text,
        "A stall never fails the device, but it can make a scenario inconclusive.",
        "Close other programs, or lengthen the device's timers and [timing] with them.",
    )


def _look_over(session: Session, station: Station, console_trouble: list[Finding]) -> Iterator[Finding]:
    if not runs(station.link):
        advice = "Check the cable and the link number, and that the device is on and starts its link."
        yield fix("link", "The adapter is open, but the SpaceWire link does not run.", advice)
        return
    yield ok("link", f"{session.bench.link.url} is open.")
    yield from console_trouble
    recorder = Recorder(session.traces.start(ScenarioHeader("doctor", probed=True), station.link))
    records = recorder.records
    yield from session.tester.conductor(station, recorder).examine(records)
    yield from _disturbances(records)
    if not station.link.virtual:
        yield check_stalls(session.bench, records)


def _disturbances(records: Sequence[Record]) -> Iterator[Finding]:
    causes = Counter(each.note for each in records if each.event == "disturbance")
    causes.update("a packet was ended by EEP" for each in records if each.eep and each.dir == "in")
    if causes:
        listed = "; ".join(f"{cause} ({count})" for cause, count in causes.most_common(3))
        yield note("link", f"It was disturbed: {listed}.", "Check the cable, or lower the link's rate.")


def _coverage(session: Session) -> Iterator[Finding]:
    bench, scenarios = session.bench, select([], session.bench.protocol)
    judged = [each for each in scenarios if not session.why_unjudged(each)]

    # A mix draws from whatever is allowed, so no permission decides whether it runs.
    fixed_steps = [
        [Wait("settled") if isinstance(step, Mix) else step for step in each.steps] for each in judged
    ]

    def runnable(*more: str) -> int:
        allowing = replace(bench, device=replace(bench.device, allow=(*bench.device.allow, *more)))
        planner = suite_for(allowing).planner(session.traits)
        plans = (planner.plan(steps, Random(0)) for steps in fixed_steps)
        return sum(not (plan.skip or plan.unplayable) for plan in plans)

    for reason, count in Counter(filter(None, (session.plan(each).unplayable for each in judged))).items():
        yield fix("scenarios", f"{count} of them cannot run, so no run can pass: {reason}")
    now = runnable()
    why_not = "" if now == len(scenarios) else "; `stptester list` says why the others would not"
    text = f"{now} of the {len(scenarios)} scenarios would run{why_not}."
    withheld = [each for each in bench.device.permissions if each not in bench.device.allow]
    gains = {each: runnable(each) - now for each in withheld} if session.traits.hardware else {}
    advice = ", ".join(f'"{permission}" would add {gain}' for permission, gain in gains.items() if gain)
    if advice:
        yield note(
            "scenarios",
            text,
            f"To run more, add to `allow` under [device], if that cannot harm the device: {advice}.",
        )
    else:
        yield ok("scenarios", text)
