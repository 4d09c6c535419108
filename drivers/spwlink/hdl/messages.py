"""The errors and warnings among the lines that a simulator or a compiler prints."""

import re
from collections.abc import Iterable

from spwlink.link import Message

#: So many errors, and so many warnings, are kept from one simulation.
MOST_OF_EACH = 8
LONGEST_MESSAGE = 300

# Only the tools' own forms count: a design may well print "ERROR: bad CRC" when the tester sends one.
_ERROR = re.compile(
    r"""
    \((?:assertion|report)\ error\):          # GHDL
    | ERROR:\ [^:]+:\d+:                      # Icarus Verilog
    | %Error[-:]                              # Verilator
    | \$readmem.*(?:not\ found|Unable\ to\ open)  # a mere warning to some, but the memory is left empty
    """,
    re.VERBOSE,
)
_WARNING = re.compile(
    r"""
    \((?:assertion|report)\ warning\): | :\ ?warning:\ (?!\(in\ default)
    | WARNING:\ [^:]+:\d+:
    | %Warning[-:]
    """,
    re.VERBOSE,
)
_TIME = re.compile(r"@\d+[a-z]+:|^\[\d+\] ")


class Messages:
    """Keeps each one once, however often it is printed."""

    def __init__(self) -> None:
        self._kept: dict[str, Message] = {}
        self._counts = {True: 0, False: 0}

    def read(self, line: bytes) -> None:
        text = line[: 2 * LONGEST_MESSAGE].decode(errors="replace").strip()
        if _ERROR.search(text):
            self._keep(Message(text[:LONGEST_MESSAGE], error=True))
        elif _WARNING.search(text):
            self.warn(text)

    def warn(self, text: str) -> None:
        """A warning loses its time, so that a report can list it once for all scenarios."""
        self._keep(Message(_TIME.sub("", text)[:LONGEST_MESSAGE], error=False))

    def all(self) -> list[Message]:
        return list(self._kept.values())

    def _keep(self, message: Message) -> None:
        key = _TIME.sub("", message.text)
        if key in self._kept:
            return
        self._counts[message.error] += 1
        if self._counts[message.error] <= MOST_OF_EACH:
            self._kept[key] = message
        elif not message.error:
            self._kept[""] = Message(f"more than these {MOST_OF_EACH} warnings were printed", error=False)


def quoted(lines: Iterable[str]) -> str:
    """To follow a sentence."""
    shown = [each[:LONGEST_MESSAGE].strip() for each in lines if each.strip()]
    return f". It said: {' | '.join(shown)}" if shown else ""
