"""The register of named defects."""

from collections.abc import Callable
from dataclasses import dataclass

from stptester.stpiss.simulator.firmware import Firmware


@dataclass(frozen=True)
class Defect:
    name: str
    #: The rules that it breaks: the suite must fail a check of one of them.
    breaks: tuple[str, ...]
    #: One kind only, one boundary only, or a timer that is merely somewhat off.
    subtle: bool
    firmware: type[Firmware]

    @property
    def description(self) -> str:
        return self.firmware.__doc__ or ""


DEFECTS: dict[str, Defect] = {}


def defect(name: str, *breaks: str, subtle: bool = False) -> Callable[[type[Firmware]], type[Firmware]]:
    def register(firmware: type[Firmware]) -> type[Firmware]:
        DEFECTS[name] = Defect(name, breaks, subtle, firmware)
        return firmware

    return register
