"""STP-ISS as the core sees it."""

from pathlib import Path

from stptester.protocol import Protocol, Simulator
from stptester.stpiss.describer import Describer
from stptester.stpiss.observer.atoms import VOCABULARY
from stptester.stpiss.observer.observer import Observer
from stptester.stpiss.overheard.checks import overheard, with_overheard
from stptester.stpiss.overheard.observer import OverheardObserver
from stptester.stpiss.rules import INVARIANTS, RULES
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.build import build_device
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.oddities import ODDITIES
from stptester.stpiss.simulator.served import StallReporter
from stptester.stpiss.simulator.trials import trials
from stptester.stpiss.tester.planner import Planner
from stptester.stpiss.tester.steps import STEPS, turn_of
from stptester.stpiss.tester.tester import Tester

PROTOCOL = Protocol(
    name="stp-iss",
    title="STP-ISS-13",
    settings=Bench,
    rules=RULES,
    about_bases=(
        "A published rule is stated in the open literature on STP-ISS-13. An assumed rule is this tool's own"
        " reading: compare it with your specification before you hold its failure against the device."
    ),
    vocabulary=with_overheard(VOCABULARY),
    steps=STEPS,
    folder=Path(__file__).parent,
    overheard=overheard,
    describer=Describer,
    observer=lambda start, slack_ns: (OverheardObserver if start.overheard else Observer)(start, slack_ns),
    planner=Planner,
    tester=Tester,
    simulator=Simulator(
        DEFECTS,
        devices={name: firmware.__doc__ or "" for name, firmware in ODDITIES.items()},
        views=("link", "console", "inside"),
        build=build_device,
        trials=trials,
        served=StallReporter,
        served_settings=lambda *_: {"device": {"allow": ["commands", "codes", "foreign", "withhold-acks"]}},
    ),
    invariants=INVARIANTS,
    turn=turn_of,
)
