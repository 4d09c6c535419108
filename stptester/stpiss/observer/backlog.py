"""How far behind the device may be with the tester's packets, at up to `ack_within` for each."""

from typing import NamedTuple

from stptester.stpiss.settings import Bench

BURST_IN_BUFFERS = 3


class Turn(NamedTuple):
    """A packet's place among all that the tester sent, and how long those before it may keep it waiting."""

    number: int = 0
    wait_ns: int = 0


class Backlog:
    def __init__(self, bench: Bench) -> None:
        self._each_ns = int(bench.timing.ack_within)
        # The most that the tester sends at once: a burst, or the acks for every buffer.
        self._longest_ns = bench.device.room.total * self._each_ns
        self._sent = self._served = self._free_ns = 0

    def wait_ns(self, t: int) -> int:
        return min(max(self._free_ns - t, 0), self._longest_ns)

    def sent(self, t: int) -> Turn:
        self._sent += 1
        turn = Turn(self._sent, self.wait_ns(t))
        self._free_ns = t + turn.wait_ns + self._each_ns
        return turn

    def served(self, t: int, turn: Turn) -> None:
        """The device has shown that it is done with this packet, and so with all before it."""
        self._served = max(self._served, turn.number)
        self._free_ns = min(self._free_ns, t + (self._sent - turn.number) * self._each_ns)

    def has_served(self, turn: Turn) -> bool:
        return turn.number <= self._served
