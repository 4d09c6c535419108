"""`python -m mutants.causes`: how often a report's first cause names the rule that one defect breaks."""

import argparse
import tomllib
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from mutants.subject import SUBJECTS, subject_of
from mutants.trial import CrashError, session_for
from stptester.bench.bench_file import load_bench
from stptester.bench.selection import select
from stptester.bench.simulation import simulator_of
from stptester.judge.results import ScenarioResult
from stptester.judge.tally import Tally
from stptester.records import FORMAT, Start
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.workers import workers

MOST_CAUSES = 3


class Device(NamedTuple):
    protocol: str
    name: str
    breaks: Sequence[str]
    is_mutant: bool = False

    def results(self) -> list[ScenarioResult]:
        """Of the whole suite; none if the device's code crashes."""
        try:
            session = self._session()
            return [run_scenario(session, scenario) for scenario in select([], self.protocol)]
        except CrashError:
            return []

    def causes(self) -> list[str]:
        tally, start = Tally(), Start(FORMAT, protocol=self.protocol)
        for result in self.results():
            tally.add(start, result)
        return [cause.rule for cause in tally.result().causes]

    def _session(self) -> Session:
        if not self.is_mutant:
            return Session(load_bench(None, f"sim://?defect={self.name}", self.protocol), 1)
        subject = subject_of(self.protocol)
        mutant = next(each for each in subject.mutants() if each.change == self.name)
        return session_for(subject, mutant, subject.benches()[0])


def defects(protocol: str, count: int | None = None) -> list[Device]:
    """In a seeded order, so that a smaller sample is the start of a larger one."""
    known = simulator_of(protocol).defects
    names = Random(1).sample(sorted(known), len(known))
    return [Device(protocol, name, known[name].breaks) for name in names[:count]]


def mutants(protocol: str) -> list[Device]:
    labels = tomllib.loads(Path(__file__).with_name("broken_rules.toml").read_text(encoding="utf-8"))
    return [Device(protocol, name, breaks, is_mutant=True) for name, breaks in labels[protocol].items()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mutants.causes", description=__doc__)
    parser.add_argument("--defects", type=int, help="how many of each protocol's defects; by default all")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    options = parser.parse_args()
    for protocol in SUBJECTS:
        _try_all(f"{protocol} defects", defects(protocol, options.defects), options.jobs)
        _try_all(f"{protocol} mutants", mutants(protocol), options.jobs)


def _try_all(title: str, devices: Sequence[Device], jobs: int | None) -> None:
    """A device that crashes, is dead or passes on this bench has no cause, and is not counted."""
    failed = named = few = 0
    with workers(jobs) as pool:
        for device, rules in zip(devices, pool.map(Device.causes, devices), strict=True):
            if rules:
                is_named, are_few = rules[0] in device.breaks, len(rules) <= MOST_CAUSES
                failed, named, few = failed + 1, named + is_named, few + are_few
                if not (is_named and are_few):
                    print(f"{device.name}: breaks {', '.join(device.breaks)}; causes {', '.join(rules)}")
    print(
        f"{len(devices)} {title}: {failed} fail; the first cause is right for {named},"
        f" and {few} have at most {MOST_CAUSES} causes",
        flush=True,
    )


if __name__ == "__main__":
    main()
