"""A target's memory: the regions that it has, and nothing between them."""

from collections.abc import Iterable
from random import Random

from stptester.rmap.settings import Region

# Room for a defective target to run over a region's end.
_MARGIN_BYTES = 64


class Memory:
    """It starts with noise, as RAM does. A region that lies in an earlier one is part of that."""

    def __init__(self, regions: Iterable[Region], unit: int) -> None:
        self._unit = unit
        self._contents = {
            each: bytearray(Random(each.start).randbytes(each.bytes + _MARGIN_BYTES)) for each in regions
        }

    def holds(self, address: int, size: int) -> bool:
        return any(region.holds(address, size, self._unit) for region in self._contents)

    def read(self, address: int, size: int, shift: int = 0) -> bytes:
        """`shift` counts bytes from the address. Where there is no memory, there are zeros."""
        content, at = self._place(address, shift)
        return bytes(content[at : at + size]).ljust(size, b"\0")

    def write(self, address: int, data: bytes, shift: int = 0) -> None:
        content, at = self._place(address, shift)
        fitting = data[: max(len(content) - at, 0)]
        content[at : at + len(fitting)] = fitting

    def _place(self, address: int, shift: int) -> tuple[bytearray, int]:
        for region, content in self._contents.items():
            if region.holds(address, 1, self._unit):
                return content, max(region.offset_of(address, self._unit) + shift, 0)
        return bytearray(), 0
