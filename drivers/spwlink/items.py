"""What travels over a link, and what a link reports about itself."""

from dataclasses import dataclass

MAX_PACKET_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Packet:
    data: bytes
    eep: bool = False


@dataclass(frozen=True, slots=True)
class ControlCode:
    """Top bits 00 are a time-code, 10 an interrupt."""

    value: int

    @property
    def is_time_code(self) -> bool:
        return self.value < 0x40


@dataclass(frozen=True, slots=True)
class LinkState:
    running: bool


@dataclass(frozen=True, slots=True)
class Disturbance:
    """The link itself lost or damaged something, so the far end is not to blame."""

    cause: str
    #: Unless a simulated design certainly made this error: "parity", "escape", "credit" or "fct".
    design_error: str = ""


@dataclass(frozen=True, slots=True)
class Text:
    """Bytes of the far end's console, on a link that carries one beside its packets."""

    data: bytes


@dataclass(frozen=True, slots=True)
class Insight:
    """A step inside a simulated far end: its labels, and the packet that it concerns."""

    labels: frozenset[str]
    data: bytes


Outgoing = Packet | ControlCode | Text
Item = Packet | ControlCode | LinkState | Disturbance | Text | Insight
