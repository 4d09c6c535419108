"""RMAP as the core sees it."""

from pathlib import Path

from msgspec.structs import replace

from stptester.bench.checks import invariants
from stptester.bench.toml_file import TomlFile
from stptester.protocol import Protocol, Simulator
from stptester.records import ScenarioHeader
from stptester.rmap.describer import Describer
from stptester.rmap.observer.atoms import VOCABULARY
from stptester.rmap.observer.observer import Observer
from stptester.rmap.rules import RULES
from stptester.rmap.settings import Bench
from stptester.rmap.simulator.build import build_target, for_a_run, served_settings, trials
from stptester.rmap.simulator.defects import DEFECTS
from stptester.rmap.simulator.oddities import ODDITIES
from stptester.rmap.tester.planner import Planner
from stptester.rmap.tester.steps import STEPS
from stptester.rmap.tester.tester import Tester

_FOLDER = Path(__file__).parent


def _overheard() -> ScenarioHeader:
    """No rule needs a stimulus of ours, so a capture gets the checks of a live run."""
    checks = tuple(replace(check, invariant=False) for check in invariants("rmap"))
    return ScenarioHeader(
        "", "reply-format", device_shall="Keep every rule that the traffic puts to the test.", checks=checks
    )


PROTOCOL = Protocol(
    name="rmap",
    title="RMAP",
    settings=Bench,
    rules=RULES,
    about_bases=(
        "The rules were taken from public implementations and manuals, not from the text of ECSS-E-ST-50-52C."
        " A published rule is found in two or more of them, and an assumed one is this tool's own reading."
        " Check the clause before you hold a failure against the device."
    ),
    vocabulary=VOCABULARY,
    steps=STEPS,
    folder=_FOLDER,
    overheard=_overheard,
    describer=Describer,
    observer=Observer,
    planner=Planner,
    tester=Tester,
    simulator=Simulator(
        DEFECTS,
        devices={name: firmware.__doc__ or "" for name, firmware in ODDITIES.items()},
        views=("link",),
        build=build_target,
        trials=trials,
        served_settings=served_settings,
    ),
    invariants=list(TomlFile.read(_FOLDER / "common_checks.toml").table),
    for_a_run=for_a_run,
    restore=lambda bench, context, folder, connect: Tester(bench, context).restore(folder, connect),
)
