"""The `sim://` link: the bench's protocol's simulated device, on virtual time."""

from collections.abc import Collection
from typing import cast

from spwlink import Capability, FarEnd, Link, LinkUrl
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.errors import InputError, suggest
from stptester.protocol import Simulator, suite_named
from stptester.records import View
from stptester.settings import Bench

_SHOWN: dict[str, frozenset[Capability]] = {
    "link": frozenset(),
    "console": frozenset({Capability.CONSOLE}),
    "inside": frozenset({Capability.CONSOLE, Capability.INSIGHT}),
}


def simulator_of(protocol: str) -> Simulator:
    suite = suite_named(protocol)
    if suite.simulator is None:
        raise InputError(f"there is no simulated device for {suite.title}")
    return suite.simulator


def completed(bench: Bench) -> Bench:
    """With what the device behind a `sim://` URL says of itself."""
    return simulator_of(bench.protocol).completed(bench) if bench.has_built_in_device else bench


def build_device(bench: Bench, device: str, defect: str | None, view: View) -> FarEnd:
    """A conforming device, with the defect on top of it."""
    simulator = simulator_of(bench.protocol)
    device, defect = device.lower(), defect and defect.lower()
    require_known_name("device", device, simulator.devices)
    require_known_name("defect", defect, simulator.defects)
    return simulator.build(bench, device, defect, view)


def require_known_name(what: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        hint = suggest(name, known) or "; `stptester selftest --list` names them"
        raise InputError(f"unknown {what} '{name}'{hint}")


def open_simulated(url: LinkUrl, context: object) -> Link:
    """`context` is the bench, which gives the device its protocol, addresses and timings."""
    bench = context if isinstance(context, Bench) else suite_named().settings()
    views = simulator_of(bench.protocol).views
    view = cast(View, url.choice("observe", views, views[-1]))
    device, defect = url.text("device", "ordinary"), url.text("defect", None)
    options = LoopbackOptions.from_url(url)
    url.refuse_unknown()
    if url.target.strip("/"):
        raise url.error("options follow a question mark, as in sim://?defect=no-ack")
    return LoopbackLink(build_device(bench, device, defect, view), options, _SHOWN[view])
