"""A simulated device, by the names of its habit and its defect."""

from stptester.bench.simulation import require_known_name
from stptester.errors import InputError
from stptester.records import View
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.device import SimulatedDevice
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.simulator.oddities import ODDITIES
from stptester.stpiss.wire.codec import codec_for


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
