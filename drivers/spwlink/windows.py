"""What Windows must be asked for before it keeps time and bytes as other systems do."""

import sys
from functools import cache
from typing import Any

_SERIAL_BUFFER_BYTES = 1 << 20


@cache
def sharpen_timer() -> None:
    """Waits otherwise end on a tick of 15.6 ms. The request lasts as long as the process."""
    if sys.platform == "win32":
        import ctypes

        ctypes.WinDLL("winmm").timeBeginPeriod(1)


def enlarge_buffer(port: Any) -> None:
    """pyserial asks for 4096 bytes and ignores overruns. Only its Windows ports have this method."""
    if hasattr(port, "set_buffer_size"):
        port.set_buffer_size(rx_size=_SERIAL_BUFFER_BYTES, tx_size=4096)
