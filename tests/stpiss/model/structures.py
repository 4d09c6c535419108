"""Explored structures that several tests share, and devices that the catalogue of defects lacks."""

from functools import cache

from stptester.logic.graphs.check import check_graph
from stptester.logic.parser import parse
from stptester.stpiss.model.bounds import Bounds
from stptester.stpiss.model.files import as_kripke
from stptester.stpiss.model.search import build_device, explore
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.wire.packet import Kind

MAX_STATES = 100_000
DEFAULT = Bounds()
UNRELIABLE = Bounds(loss=True, corruption=True, delay=True)
TWO_PACKETS = Bounds(packets=2, kinds=(Kind.GENERAL,), guarantees=(True,), resends=1, loss=True)


class Stuck(DEFECTS["immortal"].firmware, DEFECTS["no-resend"].firmware):
    """Neither resends a packet nor lets it expire."""


@cache
def structure(bounds, defect=None):
    return as_kripke(explore(bounds, build_device(bounds, defect), MAX_STATES), bounds)


def explored_with(firmware, bounds):
    device = build_device(bounds)
    return explore(
        bounds, firmware(device.codec, device.address, device.peer, device.timing, device.profile), MAX_STATES
    )


def holds(formula, kripke):
    return check_graph(parse(formula), kripke).holds
