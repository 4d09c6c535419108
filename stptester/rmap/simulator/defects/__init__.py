"""Named defects of the simulated target. Each overrides one decision of the reference target."""

from stptester.rmap.simulator.defects import data, dropping, memory, refusing, replies
from stptester.rmap.simulator.device import DEFECTS

__all__ = ["DEFECTS", "data", "dropping", "memory", "refusing", "replies"]
