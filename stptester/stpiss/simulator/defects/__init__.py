"""Named defects of the simulated device. Each overrides one decision of the reference node."""

from stptester.stpiss.simulator.defects import acking, assuming, buffering, late, receiving, sending, timers
from stptester.stpiss.simulator.firmware import DEFECTS

__all__ = ["DEFECTS", "acking", "assuming", "buffering", "late", "receiving", "sending", "timers"]
