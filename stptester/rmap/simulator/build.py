"""A simulated target by the names of its habit and its defect, and the bench file that describes it."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from spwlink import LinkUrl, UrlError
from stptester.records import View
from stptester.rmap.settings import Bench, Characteristics, Region
from stptester.rmap.simulator.defects import DEFECTS
from stptester.rmap.simulator.device import Firmware, SimulatedTarget
from stptester.rmap.simulator.oddities import ODDITIES
from stptester.settings import Duration, encode_custom
from stptester.text import MILLISECOND

_USUAL = {
    "scratch": Region(0xA000_0000, 4096),
    "forbidden": 0xB000_0000,
    "failing": 0xC000_0000,
    "verify_buffer": 2048,
    "max_read": 3000,
    "max_write": 3000,
    "rmw_formula": "mask",
    "depth": 4,
}


def firmware_named(device: str, defect: str | None) -> type[Firmware]:
    firmware = ODDITIES[device]
    return firmware if defect is None else type(firmware.__name__, (DEFECTS[defect].firmware, firmware), {})


def described(bench: Bench, firmware: type[Firmware]) -> Bench:
    """With the simulated target's own description, unless the bench names a scratch memory itself."""
    if bench.rmap.scratch is not None:
        return bench
    wrong = {"wrong_key": bench.rmap.key ^ 1, "wrong_address": 0x42 + (bench.device.address == 0x42)}
    return replace(
        bench,
        link=replace(bench.link, direct=not (bench.link.path or bench.rmap.reply_address)),
        device=replace(bench.device, **(firmware.device | _stated(bench.device))),
        rmap=replace(bench.rmap, **(_USUAL | wrong | firmware.rmap | _stated(bench.rmap))),
    )


def for_a_run(bench: Bench) -> Bench:
    """Only the target behind `sim://` has a memory that need not be stated. A bad URL is refused later."""
    with suppress(UrlError, KeyError):
        url = LinkUrl.parse(bench.link.url)
        if url.scheme == "sim":
            defect = url.text("defect", None)
            return described(
                bench, firmware_named(url.text("device", "ordinary").lower(), defect and defect.lower())
            )
    return bench


def build_target(bench: Bench, device: str, defect: str | None, view: View) -> SimulatedTarget:
    firmware = firmware_named(device, defect)
    bench = described(bench, firmware)
    return SimulatedTarget(firmware(bench), bench)


def served_settings(bench: Bench, device: str, defect: str | None) -> dict[str, dict[str, Any]]:
    bench = described(bench, firmware_named(device, defect))
    return {
        "link": {key: value for key, value in _stated(bench.link).items() if key != "url"},
        "tester": _stated(bench.tester),
        "device": msgspec.to_builtins(_stated(bench.device)) | {"allow": ["foreign", "forbidden-write"]},
        "rmap": msgspec.to_builtins(_stated(bench.rmap)),
        # Only on Linux, and on one computer, can the served target tell the tester that it stood still.
        "timing": {
            "reply_within": encode_custom(Duration(max(bench.timing.reply_within, 100 * MILLISECOND)))
        },
    }


def trials(device: str, defect: str | None) -> dict[str, Bench]:
    """A good target must also pass behind a router, with other addresses and another key."""
    url = f"sim://?device={device}" + (f"&defect={defect}" if defect else "")
    usual = Bench()
    direct = replace(usual, link=replace(usual.link, url=url))
    routed = Bench(
        replace(direct.link, path=(3, 1), strip=1),
        replace(usual.tester, address=0x21),
        replace(usual.device, address=0x90),
        rmap=Characteristics(key=0xD1, reply_address=(2, 7)),
    )
    return {"direct link": direct} if defect else {"direct link": direct, "behind a router": routed}


def _stated(table: msgspec.Struct) -> dict[str, Any]:
    defaults = asdict(type(table)())
    return {key: value for key, value in asdict(table).items() if value != defaults[key]}
