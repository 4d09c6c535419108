"""Named defects of the simulated device. Each overrides one decision of the reference node."""

from stptester.simulator.defects import acking, buffering, receiving, sending, timers
from stptester.simulator.defects.catalogue import DEFECTS, Defect

__all__ = ["DEFECTS", "Defect", "acking", "buffering", "receiving", "sending", "timers"]
