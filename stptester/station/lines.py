"""A console's bytes as lines."""

from collections.abc import Iterator

#: Room for a payload of 512 KiB in hex, and the words around it.
MAX_LINE_BYTES = (1 << 20) + 256
#: With its start and stop bits.
UART_BITS_PER_BYTE = 10


class LineSplitter:
    """Turns a console's bytes into lines. Past the limit, the rest of a line is dropped."""

    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> Iterator[str]:
        *lines, rest = (self._partial + data).split(b"\n")
        self._partial = rest[:MAX_LINE_BYTES]
        return (line[:MAX_LINE_BYTES].decode("ascii", "backslashreplace").rstrip("\r") for line in lines)
