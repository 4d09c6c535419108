"""Any bytes are scenarios that can be planned, or an InputError."""

from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from spwlink import Capability
from stptester.bench.selection import load_file, shipped_folder
from stptester.errors import InputError
from stptester.station.station import LinkTraits
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.planner import Planner

SEEDS: list[bytes] = [path.read_bytes() for path in sorted(shipped_folder().rglob("*.toml"))]

_PLANNER = Planner(Bench(), LinkTraits.of(Bench(), frozenset(Capability)))


def run_one(data: bytes) -> None:
    with TemporaryDirectory() as folder, suppress(InputError):
        path = Path(folder, "scenario.toml")
        path.write_bytes(data)
        plan = _PLANNER.plan(load_file(path)[0].steps, Random(1))
        assert plan.steps or plan.skip
