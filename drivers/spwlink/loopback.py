"""A simulated link to a simulated far end, on virtual time."""

from collections import deque
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import Self

from spwlink.items import ControlCode, Disturbance, Item, LinkState, Outgoing, Packet
from spwlink.link import Capability, FarEnd, Link, LinkLostError, byte_time_ns
from spwlink.url import LinkUrl

RESTART_NS = 1_000_000

_CAPABILITIES = frozenset(Capability) - {Capability.CONSOLE, Capability.INSIGHT}
_TO_NEAR, _TO_FAR = 0, 1


@dataclass(frozen=True)
class LoopbackOptions:
    """`rate` is in Mbit/s; `loss`, `corrupt` and `disconnect` are probabilities for each packet."""

    rate: float = 200
    latency_ns: int = 10_000
    loss: float = 0
    corrupt: float = 0
    disconnect: float = 0
    seed: int = 0

    @classmethod
    def from_url(cls, url: LinkUrl, default_seed: int = 0) -> Self:
        """Read these options, and leave any others, and `refuse_unknown`, to the driver."""
        return cls(
            rate=url.number("rate", cls.rate, 0.001, 10_000),
            latency_ns=url.duration_ns("latency", cls.latency_ns),
            loss=url.number("loss", cls.loss, 0, 1),
            corrupt=url.number("corrupt", cls.corrupt, 0, 1),
            disconnect=url.number("disconnect", cls.disconnect, 0, 1),
            seed=url.integer("seed", default_seed, 0, 2**64 - 1),
        )


class LoopbackLink(Link):
    virtual = True

    def __init__(
        self,
        far_end: FarEnd,
        options: LoopbackOptions,
        extra_capabilities: frozenset[Capability] = frozenset(),
    ) -> None:
        self.capabilities = _CAPABILITIES | extra_capabilities
        self.byte_ns = byte_time_ns(options.rate)
        self.latency_ns = options.latency_ns
        self._far_end = far_end
        self._options = options
        self._unreliable = bool(options.loss or options.corrupt or options.disconnect)
        self._random = Random(options.seed)
        self._now_ns = 0
        self._closed = False
        self._arrived: deque[Item] = deque()
        #: A heap of (arrival, order of sending, direction, item).
        self._in_flight: list[tuple[int, int, int, Item]] = []
        self._order = count()
        self._busy_until_ns = [0, 0]
        self._running = True
        self._held: list[tuple[int, Item]] = []

    def now_ns(self) -> int:
        return self._now_ns

    def send(self, item: Outgoing) -> None:
        self._require_open()
        if isinstance(item, Packet):
            self.check_sendable(item)
        self._transmit(_TO_FAR, item)

    def receive(self, deadline_ns: int) -> Item | None:
        self._require_open()
        arrived, in_flight = self._arrived, self._in_flight
        deadline_ns = max(deadline_ns, self._now_ns)
        while not arrived:
            timer_ns = self._far_end.next_deadline_ns()
            timer_due = timer_ns is not None and timer_ns <= deadline_ns
            horizon_ns = max(timer_ns, self._now_ns) if timer_ns is not None and timer_due else deadline_ns
            # At a tie the arrival goes first: an ack that is just in time stops the resend.
            if in_flight and in_flight[0][0] <= horizon_ns:
                self._now_ns, _, direction, item = heappop(in_flight)
                self._arrive(direction, item)
                continue
            self._now_ns = horizon_ns
            if not timer_due:
                return None
            self._poll_far_end()
        return arrived.popleft()

    def restart(self) -> None:
        self._require_open()
        self._go_down()

    def close(self) -> None:
        self._closed = True

    def _require_open(self) -> None:
        if self._closed:
            raise LinkLostError("the link is closed")

    def _transmit(self, direction: int, item: Item) -> None:
        if not isinstance(item, (Packet, ControlCode)):
            self._deliver(direction, item)
        elif not self._running:
            self._held.append((direction, item))
        elif isinstance(item, Packet):
            sent_ns = max(self._now_ns, self._busy_until_ns[direction]) + len(item.data) * self.byte_ns
            self._busy_until_ns[direction] = sent_ns
            heappush(self._in_flight, (sent_ns + self.latency_ns, next(self._order), direction, item))
        else:
            # As on a real link, a control code does not wait for the packets before it.
            arrival_ns = self._now_ns + self.byte_ns + self.latency_ns
            heappush(self._in_flight, (arrival_ns, next(self._order), direction, item))

    def _arrive(self, direction: int, item: Item) -> None:
        if not self._running:
            self._come_up()  # The only thing in flight on a stopped link is its own start.
        elif self._unreliable and isinstance(item, Packet):
            self._arrive_by_chance(direction, item)
        else:
            self._deliver(direction, item)

    def _arrive_by_chance(self, direction: int, packet: Packet) -> None:
        options, chance = self._options, self._random.random
        which = f"a packet {'to' if direction == _TO_FAR else 'from'} the far end"
        if chance() < options.disconnect:
            self._arrived.append(Disturbance(f"the link disconnected during {which}"))
            self._go_down()
        elif chance() < options.loss:
            self._arrived.append(Disturbance(f"the link lost {which}"))
        elif chance() < options.corrupt and packet.data:
            self._arrived.append(Disturbance(f"the link corrupted {which}"))
            self._deliver(direction, self._flip_a_bit(packet))
        else:
            self._deliver(direction, packet)

    def _flip_a_bit(self, packet: Packet) -> Packet:
        data = bytearray(packet.data)
        data[self._random.randrange(len(data))] ^= 1 << self._random.randrange(8)
        return Packet(bytes(data), packet.eep)

    def _deliver(self, direction: int, item: Item) -> None:
        if direction == _TO_NEAR:
            self._arrived.append(item)
        else:
            self._far_end.receive(item, self._now_ns)
            self._poll_far_end()

    def _poll_far_end(self) -> None:
        for item in self._far_end.poll(self._now_ns):
            self._transmit(_TO_NEAR, item)

    def _go_down(self) -> None:
        self._in_flight[:] = [(self._now_ns + RESTART_NS, next(self._order), _TO_NEAR, LinkState(True))]
        self._busy_until_ns = [0, 0]
        if self._running:
            self._running = False
            self._tell_both_ends()

    def _come_up(self) -> None:
        self._running = True
        held, self._held = self._held, []
        for direction, item in held:
            self._transmit(direction, item)
        self._tell_both_ends()

    def _tell_both_ends(self) -> None:
        for direction in (_TO_NEAR, _TO_FAR):
            self._deliver(direction, LinkState(self._running))
