"""The simulated device: the example codec under GHDL, with its defects and its legal oddities."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, NoReturn

from msgspec.structs import replace

from spwlink import LinkUrl, UrlError
from spwlink.hdl.settings import MODELS
from stptester.bench.simulation import require_known_name
from stptester.errors import InputError
from stptester.protocol import Simulator
from stptester.settings import LinkSettings, SimulatorCommands
from stptester.spacewire.settings import Bench, SpaceWireSettings


class _Defect(NamedTuple):
    rule: str
    description: str
    subtle: bool = False

    @property
    def breaks(self) -> tuple[str, ...]:
        return (self.rule,)


DEFECTS = {
    "data-stays-high": _Defect("idle-low", "Does not lower data when it stops."),
    "pins-fall-together": _Defect("stop-order", "Lowers both pins at once."),
    "slow-fall": _Defect("stop-order", "Lowers its pins 800 ns apart.", True),
    "fct-before-null": _Defect("first-null", "Starts with an FCT if it has heard a NULL.", True),
    "restarts-fast": _Defect("start-rate", "Starts again at the rate of its last Run."),
    "wrong-parity-after-eep": _Defect("encoding", "Sends a wrong parity bit after an EEP.", True),
    "esc-before-eep": _Defect("encoding", "Sends ESC before each EEP."),
    "hesitates": _Defect("encoding", "Takes 700 ns for one bit of each EEP."),
    "short-wait": _Defect("reset-wait", "Stays in ErrorWait for 9.6 us."),
    "long-wait": _Defect("reset-wait", "Stays in ErrorWait for 16 us."),
    "short-reset": _Defect("error-reset", "Stays in ErrorReset for 4.8 us.", True),
    "long-started": _Defect("started-timeout", "Stays in Started for 16.4 us."),
    "fct-in-started": _Defect("started-nulls", "Sends its FCTs before it has heard a NULL."),
    "keeps-timer": _Defect("connecting-timeout", "Does not restart its timer in Connecting.", True),
    "long-connecting": _Defect("connecting-timeout", "Stays in Connecting for 17.6 us."),
    "refuses-prompt-fct": _Defect("connects", "Resets on an FCT right behind the first NULL.", True),
    "lax-null": _Defect("null-detect", "Does not check the first NULL's first parity bit.", True),
    "resets-on-junk": _Defect("before-null", "Resets after 24 bits with no NULL."),
    "takes-early-fct": _Defect("early-char", "Ignores an FCT before Connecting."),
    "takes-early-time-code": _Defect("connecting-char", "Ignores a time-code in Connecting.", True),
    "parity-only-in-run": _Defect("early-error", "Ignores parity errors before Run."),
    "escape-only-in-run": _Defect("early-error", "Ignores escape errors before Run."),
    "disconnect-only-in-run": _Defect("early-error", "Ignores disconnects before Run."),
    "late-disconnect": _Defect("disconnect", "Takes 1100 ns of silence for a disconnect.", True),
    "early-disconnect": _Defect("disconnect", "Takes 660 ns of silence for a disconnect.", True),
    "armed-by-two-edges": _Defect("disconnect-armed", "Looks for a disconnect from the second edge.", True),
    "no-data-parity": _Defect("parity", "Does not check the parity of data characters."),
    "takes-esc-eep": _Defect("escape", "Ignores ESC before EEP.", True),
    "takes-eighth-fct": _Defect("credit-fct", "Ignores an FCT past a credit of 56."),
    "takes-overrun": _Defect("credit-nchar", "Ignores an N-Char for which it gave no credit."),
    "eight-fcts": _Defect("fct-limit", "Asks for 64 N-Chars."),
    "end-marks-uncounted": _Defect("fct-return", "Does not count end markers against its credit."),
    "keeps-credit": _Defect("credit-obeyed", "Keeps the credit of a partly used FCT over a reset.", True),
    "overdraws": _Defect("credit-obeyed", "Sends one N-Char more than it has credit for."),
    "overpromises": _Defect("credit-honest", "Grants more credit than its FIFO holds."),
    "loses-top-bit": _Defect("transfer", "Clears bit 7 of each byte that it receives."),
    "inverts-data": _Defect("transfer", "Inverts each byte that it sends."),
    "acts-before-parity": _Defect("parity-first", "Acts on a character before its parity is checked."),
    "keeps-early-data": _Defect("no-early-data", "Stores N-Chars that come before Run."),
    "no-eep": _Defect("eep", "Does not end a cut packet."),
    "no-spill": _Defect("spill", "Sends the rest of a cut packet after the restart."),
    "spills-whole-packet": _Defect("spill", "Discards a packet even if the error cut none.", True),
    "gives-up": _Defect("restart", "Does not start again after its third error."),
    "locks-up": _Defect("both-edges", "Hears nothing more after edges on both pins at once."),
    "no-slow-bits": _Defect("rates", "Drops the link at 2 Mbit/s."),
    "stores-time-code": _Defect("time-code-in", "Stores a time-code in the packet that it interrupts."),
    "keeps-time-count": _Defect("time-code-in", "Does not take over a time-code that skips a value."),
    "early-time-code": _Defect("time-code-out", "Sends a time-code in Connecting."),
    "time-code-needs-credit": _Defect("time-code-out", "Sends a time-code only while it has credit."),
    "ignores-disable": _Defect("start-modes", "Runs on while it is disabled."),
    "ignores-link-start": _Defect("start-modes", "Starts with neither LinkStart nor AutoStart."),
    "auto-starts-unasked": _Defect("start-modes", "With AutoStart, starts before it has heard a NULL."),
    "range-check": _Defect("recover", "Stops the simulator when its credit counter overflows."),
}

DEVICES = {
    "ordinary": "Has the nominal timers, and grants 56 credits.",
    "quick-timers": "Has each timer near the least that is allowed.",
    "slow-timers": "Has each timer near the most that is allowed.",
    "eight-credits": "Grants only 8 credits at a time.",
    "slow-sender": "Sends at 2 Mbit/s in Run.",
    "finishes-character": "Finishes its character before it stops, and lowers data first.",
    "spare-eep": "Gives its host an EEP after every error in Run.",
    "drops-empty-packets": "Discards packets that have no data.",
    "discards-while-down": "Discards what its host offers while the link is down.",
    "ticks-on-every-code": "Leaves it to its host to check a time-code's value.",
    "disables-as-in-2008": "Heeds LinkDisabled only in Ready and Run.",
    "only-auto-starts": "Waits for a NULL, and has no host side that the tester can reach.",
}

_WHOLE_HOST = SpaceWireSettings(
    connected=("data", "ticks", "link-start", "auto-start", "disable"), max_rate=25
)


def _example_folder() -> Path:
    """Inside the package in a wheel; beside it in a clone."""
    here = Path(__file__).resolve().parent
    return here / "example" if (here / "example").is_dir() else here.parents[1] / "examples/hdl/spacewire"


def _completed(bench: Bench) -> Bench:
    """A `sim://` bench becomes one that runs the codec. GHDL's mcode back end does that with no build."""
    try:
        url = LinkUrl.parse(bench.link.url)
        device, defect = url.text("device", "ordinary").lower(), url.text("defect", "").lower()
        url.refuse_unknown()
    except UrlError as error:
        raise InputError(str(error)) from error
    require_known_name("device", device, DEVICES)
    require_known_name("defect", defect or None, DEFECTS)
    if defect and device != "ordinary":
        raise InputError("the simulated codec has either a defect or an oddity, not both")
    files = [
        *(MODELS / f"spw_{name}.vhd" for name in ("pins", "link")),
        *sorted(_example_folder().glob("*.vhd")),
    ]
    run = "ghdl", "-c", *map(str, files), "-r", "tb", f"-gvariant={defect or device}"
    link = LinkSettings("hdl://", simulator=SimulatorCommands(run, wave=("--vcd={file}.vcd",), name="GHDL"))
    is_stated = bench.spacewire != SpaceWireSettings() or device == "only-auto-starts"
    return replace(
        bench,
        link=link,
        device=replace(bench.device, name=f"the example codec ({defect or device})"),
        spacewire=bench.spacewire if is_stated else _WHOLE_HOST,
    )


def _trials(device: str, defect: str | None) -> Mapping[str, Bench]:
    bench = Bench(LinkSettings(f"sim://?device={device}" + (f"&defect={defect}" if defect else "")))
    if defect or device != "ordinary":
        return {"Rev.1": bench}
    return {
        "Rev.1": bench,
        "2008": replace(bench, spacewire=replace(_WHOLE_HOST, issue="2008")),
        "pins alone": replace(bench, spacewire=SpaceWireSettings(max_rate=25)),
    }


def _not_served(*_: object) -> NoReturn:
    raise InputError("the simulated codec runs in GHDL, at its pins, and cannot be served as packets")


SIMULATOR = Simulator(DEFECTS, DEVICES, ("link",), _not_served, _trials, _not_served, completed=_completed)
