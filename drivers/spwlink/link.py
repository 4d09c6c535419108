"""The interface that every driver implements."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple, Protocol, Self

from spwlink.items import MAX_PACKET_BYTES, ControlCode, Item, Outgoing, Packet

#: A far end that takes nothing for this long is a lost link.
SEND_TIMEOUT_S = 5.0


class LinkError(Exception):
    """Any trouble with a link."""


class UrlError(LinkError):
    """The URL is malformed, or names an unknown scheme or option."""


class OpenError(LinkError):
    """The adapter, or the library that drives it, cannot be reached."""


class LinkLostError(LinkError):
    """An open link stopped working, and must be opened again."""


class DesignStoppedError(LinkLostError):
    """A simulated design stopped its simulator, by an assertion or a range check of its own."""


class UnsupportedError(LinkError):
    """The link lacks the capability that a call needs."""


class Capability(StrEnum):
    EEP = "eep"
    TIME_CODES = "time-codes"
    INTERRUPTS = "interrupts"
    RESTART = "restart"
    LINK_STATE = "link-state"
    CONSOLE = "console"
    INSIGHT = "insight"


class Message(NamedTuple):
    """An error or a warning that the far end's simulator, or its build, has printed."""

    text: str
    error: bool

    def __str__(self) -> str:
        return f"The simulator {'reported an error' if self.error else 'warned'}: {self.text}"


def byte_time_ns(mbit_s: float) -> int:
    """A byte is ten bits, on SpaceWire as on a UART."""
    return round(10_000 / mbit_s)


class Link(ABC):
    """One end of a SpaceWire link. Times are whole nanoseconds on the link's own clock."""

    capabilities: frozenset[Capability] = frozenset()
    #: Whether time is simulated, and passes only inside `receive`.
    virtual: bool = False
    #: The name of the program that simulates the far end, if each opening of the link starts it anew.
    simulator: str = ""
    #: How long one byte takes on the slowest hop.
    byte_ns: int = 0
    #: What a packet takes beyond its own bytes, one way: framing and known latency.
    latency_ns: int = 0
    #: Whether the far end is a served simulation, which answers `far_end_stalls`.
    reports_stalls: bool = False
    #: For how long, in all, the far end's flow control has held our bytes back beyond `byte_ns`.
    held_back_ns: int = 0
    #: Called at intervals while a simulator keeps `receive` waiting. It may raise, which ends the simulator.
    on_long_wait: Callable[[], None] | None = None

    @property
    def simulated(self) -> bool:
        """Whether the far end is no hardware. A driver for a simulation on real time overrides this."""
        return self.virtual

    def now_ns(self) -> int:
        return time.perf_counter_ns()

    @abstractmethod
    def send(self, item: Outgoing) -> None:
        """Hand an item to the link. Never blocks for ever: a far end that takes nothing is a lost link."""

    def send_all(self, items: Iterable[Outgoing]) -> None:
        """A driver overrides this if it can hand over several items for less than one by one."""
        for item in items:
            self.send(item)

    @abstractmethod
    def receive(self, deadline_ns: int) -> Item | None:
        """The next item, as soon as there is one, or None at the deadline.

        An item that is already waiting is returned even if the deadline has passed.
        """

    def expect_time_codes(self) -> None:  # noqa: B027 (most links always hear them)
        """Get ready for time-codes, until the next restart. May take seconds. Raises UnsupportedError."""

    def cut_open_packet(self) -> Packet | None:
        """What has come of a packet that has no end yet, ended by EEP. Most adapters cannot tell."""
        return None

    def far_end_stalls(self, timeout_ns: int) -> list[int] | None:
        """The lengths of its host's stalls since the last call. None while the host still stands still."""
        return []

    def simulator_messages(self) -> list[Message]:
        """All since the link was opened; they can still be read once it is lost."""
        return []

    def restart(self) -> None:
        """Drop the link and let it start again; `receive` reports both as `LinkState`."""
        raise UnsupportedError("this link cannot be restarted")

    @abstractmethod
    def close(self) -> None:
        """Release the adapter. Safe to call twice, and on a lost link."""

    def check_sendable(self, item: Outgoing) -> None:
        """For a driver's `send`: raise UnsupportedError if this link cannot carry the item."""
        if isinstance(item, Packet):
            if len(item.data) > MAX_PACKET_BYTES:
                raise UnsupportedError(f"the packet is larger than the limit of {MAX_PACKET_BYTES:,} bytes")
            needed = Capability.EEP if item.eep else None
        elif isinstance(item, ControlCode):
            needed = Capability.TIME_CODES if item.is_time_code else Capability.INTERRUPTS
        else:
            needed = Capability.CONSOLE
        if needed is not None and needed not in self.capabilities:
            raise UnsupportedError(f"this link lacks the capability '{needed}'")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class FarEnd(Protocol):
    """A simulated node with no I/O and no clock, for a loopback link or a server to drive."""

    def receive(self, item: Item, now_ns: int) -> None: ...

    def poll(self, now_ns: int) -> list[Item]:
        """Act on every deadline that has been reached, and give what is to go out now."""

    def next_deadline_ns(self) -> int | None: ...
