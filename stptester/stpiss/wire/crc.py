"""A CRC as a layout states it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import anycrc
import msgspec

CRC_WIDTHS = (8, 16, 32)


class Crc(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    width: int = 16
    poly: int = 0x1021
    init: int = 0xFFFF
    reflect: bool = False
    xor_out: int = 0
    #: All the bytes before it, or only the payload.
    over: Literal["all", "payload"] = "all"


def check_crc(key: str, crc: Crc) -> None:
    """Raises ValueError, which names the part of `key` that is wrong."""
    if crc.width not in CRC_WIDTHS:
        raise ValueError(f"{key}.width: {crc.width} is not 8, 16 or 32")
    if crc.poly == 0:
        raise ValueError(f"{key}.poly: 0 is no polynomial")
    for name in ("poly", "init", "xor_out"):
        value = getattr(crc, name)
        if not 0 <= value < 1 << crc.width:
            origin = ", the default," if value == getattr(Crc(), name) else ""
            raise ValueError(f"{key}.{name}: {value:#x}{origin} does not fit in {crc.width} bits")


@lru_cache(maxsize=512)
def crc_function(crc: Crc) -> Callable[[bytes], int]:
    model = anycrc.CRC(
        width=crc.width,
        poly=crc.poly,
        init=crc.init,
        refin=crc.reflect,
        refout=crc.reflect,
        xorout=crc.xor_out,
    )
    calculate: Callable[[bytes], int] = model.calc
    return calculate
