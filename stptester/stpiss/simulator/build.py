"""The `sim://` link: a simulated device on virtual time."""

from typing import cast, get_args

from spwlink import Capability, Link, LinkUrl
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.errors import InputError, suggest
from stptester.records import View
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.device import SimulatedDevice
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.simulator.oddities import ODDITIES
from stptester.stpiss.wire.codec import codec_for

_SHOWN: dict[str, frozenset[Capability]] = {
    "link": frozenset(),
    "console": frozenset({Capability.CONSOLE}),
    "inside": frozenset({Capability.CONSOLE, Capability.INSIGHT}),
}


def build_firmware(bench: Bench, device: str = "ordinary", defect: str | None = None) -> Firmware:
    """The node of a conforming device, with the defect on top of it."""
    for what, name, known in (("device", device, ODDITIES), ("defect", defect, DEFECTS)):
        if name is not None and name not in known:
            hint = suggest(name, known) or "; `stptester selftest --list` names them"
            raise InputError(f"unknown {what} '{name}'{hint}")
    firmware = ODDITIES[device]
    if defect is not None:
        firmware = type(firmware.__name__, (DEFECTS[defect].firmware, firmware), {})
    if firmware.telemetry_period_ns and not bench.device.background_applications:
        raise InputError(f"the device '{device}' needs a bench file that sets background_applications")
    addresses = bench.device.address, bench.tester.address
    return firmware(codec_for(bench.layout), *addresses, bench.timing, bench.device.buffer_packets)


def open_simulated(url: LinkUrl, context: object) -> Link:
    """`context` is the bench, which gives the device its layout, addresses and timings."""
    bench = context if isinstance(context, Bench) else Bench()
    view = cast(View, url.choice("observe", get_args(View), "inside"))
    device, defect = url.text("device", "ordinary").lower(), url.text("defect", None)
    options = LoopbackOptions.from_url(url)
    url.refuse_unknown()
    if url.target.strip("/"):
        raise url.error("options follow a question mark, as in sim://?defect=no-ack")
    firmware = build_firmware(bench, device, defect and defect.lower())
    return LoopbackLink(SimulatedDevice(firmware, bench, view), options, _SHOWN[view])
