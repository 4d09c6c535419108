"""A register of a simulated device's named defects."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

Firmware = TypeVar("Firmware")


@dataclass(frozen=True)
class Defect(Generic[Firmware]):
    name: str
    #: The rules that it breaks: the suite must fail these, and no other.
    breaks: tuple[str, ...]
    #: One kind only, one boundary only, or a timer that is merely somewhat off.
    subtle: bool
    firmware: type[Firmware]

    @property
    def description(self) -> str:
        return self.firmware.__doc__ or ""


class Catalogue(dict[str, Defect[Firmware]]):
    def register(
        self, name: str, *breaks: str, subtle: bool = False
    ) -> Callable[[type[Firmware]], type[Firmware]]:
        def add(firmware: type[Firmware]) -> type[Firmware]:
            self[name] = Defect(name, breaks, subtle, firmware)
            return firmware

        return add
