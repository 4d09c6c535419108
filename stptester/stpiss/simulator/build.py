"""A simulated device by the names of its habit and its defect, and the benches that the self-test tries."""

from functools import cache
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from stptester.bench.bench_file import load_bench
from stptester.bench.simulation import require_known_name
from stptester.errors import InputError
from stptester.records import View
from stptester.settings import Driver
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.device import SimulatedDevice
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.simulator.oddities import ODDITIES
from stptester.stpiss.wire.codec import codec_for

LAYOUTS = ("default", "other")
SETUPS: tuple[tuple[str, Driver | None], ...] = (
    ("inside", None),
    ("console", None),
    ("link", None),
    ("link", "echo"),
    ("console", "echo"),
    ("link", "operator"),
    ("link", "telemetry"),
)
_TELEMETRY_APPLICATION = 30
_OTHER_APPLICATIONS = (0, 22)


def build_firmware(bench: Bench, device: str = "ordinary", defect: str | None = None) -> Firmware:
    """The node of a conforming device, with the defect on top of it."""
    require_known_name("defect", defect, DEFECTS)
    firmware = ODDITIES[device]
    if defect is not None:
        firmware = type(firmware.__name__, (DEFECTS[defect].firmware, firmware), {})
    if firmware.sends_telemetry and not bench.device.sends_unasked:
        raise InputError(f"the device '{device}' needs a bench file that sets background_applications")
    addresses = bench.device.address, bench.tester.address
    return firmware(codec_for(bench.layout), *addresses, bench.timing, bench.device.profile)


def build_device(bench: Bench, device: str, defect: str | None, view: View) -> SimulatedDevice:
    return SimulatedDevice(build_firmware(bench, device, defect), bench, view)


def trials(device: str, defect: str | None) -> dict[str, Bench]:
    """A defect must show with link and console, on both layouts. A good device must pass in every set-up."""
    setups = [("console", None)] if defect else SETUPS
    return {
        f"{layout} layout, {view}, driven by {driven_by or 'default'}": _bench(
            device, defect, layout, view, driven_by
        )
        for (view, driven_by), layout in product(setups, LAYOUTS)
    }


def _bench(device: str, defect: str | None, layout: str, view: str, driven_by: Driver | None) -> Bench:
    bench = _bench_with(layout)
    url = f"sim://?device={device}&observe={view}" + (f"&defect={defect}" if defect else "")
    background = (_TELEMETRY_APPLICATION,) if ODDITIES[device].sends_telemetry else ()
    settings = replace(
        bench.device,
        driven_by=driven_by,
        distinct_payloads=driven_by == "telemetry",
        background_applications=background,
        other_applications=_OTHER_APPLICATIONS,
    )
    return replace(bench, link=replace(bench.link, url=url), device=settings)


@cache
def _bench_with(layout: str) -> Bench:
    return Bench.of(
        load_bench(None if layout == "default" else Path(__file__).with_name("other_layout.toml"))
    )
