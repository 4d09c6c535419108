"""The register of named defects."""

from stptester.bench.defects import Catalogue
from stptester.stpiss.simulator.firmware import Firmware

DEFECTS = Catalogue[Firmware]()
defect = DEFECTS.register
