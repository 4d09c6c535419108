"""The bounds within which the nodes are explored, and what they leave out."""

from dataclasses import dataclass
from typing import Literal, get_args

from stptester.settings import Duration
from stptester.stpiss.node.semantics import DATA_KINDS
from stptester.stpiss.timing import Timing
from stptester.stpiss.wire.packet import Kind

Side = Literal["tester", "iut"]
SIDES: tuple[Side, ...] = get_args(Side)

#: A timer beyond this multiple of the longest lifetime counts as infinite, and shows as a loop or a deadlock.
INFINITE_TIMER_FACTOR = 10


@dataclass(frozen=True)
class Bounds:
    #: The number of send requests in one run. All of them may be in flight together.
    packets: int = 1
    kinds: tuple[Kind, ...] = DATA_KINDS
    guarantees: tuple[bool, ...] = (True, False)
    senders: tuple[Side, ...] = SIDES
    #: How often a packet's resend timer can run out before its lifetime does.
    resends: int = 2
    loss: bool = False
    corruption: bool = False
    #: Timers may run out while packets wait in a buffer or on the link.
    delay: bool = False

    @property
    def reliable(self) -> bool:
        return not (self.loss or self.corruption or self.delay)

    @property
    def timing(self) -> Timing:
        """Only the order of timers matters: the three lifetimes end in turn, just after the last resend."""
        resend = Timing().resend
        command, urgent, general = (Duration(resend * self.resends + resend * n // 4) for n in (1, 2, 3))
        return Timing(lifetime_command=command, lifetime_urgent=urgent, lifetime_general=general)

    @property
    def packet_atoms(self) -> list[str]:
        return [packet_atom(number) for number in range(1, self.packets + 1)]

    def describe(self) -> str:
        packets = "1 packet" if self.packets == 1 else f"{self.packets} packets in flight"
        guarantees = " or ".join("guaranteed" if each else "non-guaranteed" for each in self.guarantees)
        impairments = [name for name, chosen in self._impairments().items() if chosen]
        link = f"a link with {', '.join(impairments)}" if impairments else "a reliable link"
        return (
            f"{packets} ({', '.join(self.kinds)}; {guarantees}) from {' or '.join(self.senders)};"
            f" up to {self.resends} {'resend' if self.resends == 1 else 'resends'}; {link}"
        )

    def left_out(self) -> list[str]:
        chosen = {
            **self._impairments(),
            "several packets at once": self.packets > 1,
            **{f"{kind} packets": kind in self.kinds for kind in DATA_KINDS},
            "guaranteed packets": True in self.guarantees,
            "non-guaranteed packets": False in self.guarantees,
            **{f"sending by the {side}": side in self.senders for side in SIDES},
        }
        return [
            *(name for name, explored in chosen.items() if not explored),
            "reaction times and the lengths of timers",
            "the console, hold, set, flush and reset",
            "control codes and link restarts",
            "full buffers",
            "payloads of other than 2 bytes",
            f"packet ids other than the first {self.packets}" if self.packets > 1 else "other packet ids",
            "foreign packets, forged acks, and faults other than a wrong CRC or EEP",
        ]

    def _impairments(self) -> dict[str, bool]:
        return {"loss": self.loss, "corruption": self.corruption, "delay": self.delay}


def packet_atom(number: int) -> str:
    """Packets are numbered from 1, in the order of their requests."""
    return f"p{number}"
