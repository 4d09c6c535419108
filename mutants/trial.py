"""The suite against one mutant, as far as its first failure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import NamedTuple

from mutants.subject import Mutant, Subject, subject_of
from spwlink import Capability, FarEnd, Item
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.bench.scenario import Scenario
from stptester.bench.selection import select
from stptester.judge.results import Verdict
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.settings import Bench
from stptester.station.station import Station

# Far more than a scenario needs.
_MOST_POLLS_AT_ONE_TIME = 10_000


class Outcome(NamedTuple):
    """`fail`; `error` if the device is dead or refuses a request; `crash` if its code raises; else `pass`."""

    verdict: str
    scenario: str = ""


class CrashError(Exception):
    pass


@contextmanager
def _as_crash() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise CrashError from error


class _Watched:
    """Tells a crash or an endless loop of the device from one of the tester."""

    def __init__(self, device: FarEnd) -> None:
        self._device = device
        self._polled_ns = self._polls = 0

    def receive(self, item: Item, now_ns: int) -> None:
        with _as_crash():
            self._device.receive(item, now_ns)

    def poll(self, now_ns: int) -> list[Item]:
        self._polled_ns, self._polls = now_ns, self._polls + 1 if now_ns == self._polled_ns else 0
        if self._polls > _MOST_POLLS_AT_ONE_TIME:
            raise CrashError
        with _as_crash():
            return self._device.poll(now_ns)

    def next_deadline_ns(self) -> int | None:
        with _as_crash():
            return self._device.next_deadline_ns()


def try_mutant(protocol: str, mutant: Mutant) -> Outcome:
    subject = subject_of(protocol)
    for selectors in (subject.likeliest(mutant.after), ()):
        for bench in subject.benches():
            outcome = run_against(subject, mutant, bench, select(selectors, protocol))
            if outcome.verdict != Verdict.PASS:
                return outcome
    return outcome


def session_for(subject: Subject, mutant: Mutant | None, bench: Bench) -> Session:
    with _as_crash():
        device = _Watched(subject.device(mutant, bench))
    station = Station(bench, LoopbackLink(device, LoopbackOptions(), frozenset({Capability.CONSOLE})))
    return Session(bench, 1, open_station=lambda *_: station)


def run_against(
    subject: Subject, mutant: Mutant | None, bench: Bench, scenarios: Sequence[Scenario]
) -> Outcome:
    try:
        session = session_for(subject, mutant, bench)
    except CrashError:
        return Outcome("crash")
    # The session is never finished: nothing needs putting back in a device that is thrown away.
    for scenario in scenarios:
        try:
            verdict = run_scenario(session, scenario).verdict
        except CrashError:
            return Outcome("crash", scenario.id)
        if verdict in (Verdict.FAIL, Verdict.ERROR):
            return Outcome(verdict.value, scenario.id)
    return Outcome(Verdict.PASS.value)


def dormant_sample(subject: Subject, count: int, seed: int) -> list[Mutant]:
    mutants = [
        each
        for each in subject.mutants()
        if each.change not in subject.equivalent and each.change.partition(":")[0] not in subject.constructors
    ]
    pairs = [each._replace(after=upheaval) for each in mutants for upheaval in subject.upheavals]
    return Random(seed).sample(pairs, min(count, len(pairs)))
