"""The device's own packets, where the tester judges by them: which are new, and which wait for an ack."""

from collections import deque
from dataclasses import dataclass

from msgspec.structs import replace

from stptester.stpiss.node.semantics import id_bits
from stptester.stpiss.observer.history import NEVER_NS
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.setup import Setup
from stptester.stpiss.observer.windows import Windows
from stptester.stpiss.timing import LIFETIME_OF
from stptester.stpiss.wire.packet import Packet


@dataclass(eq=False, slots=True)
class _Sighting:
    packet: Packet
    first_ns: int
    #: When the device has dealt with its ack, at the latest.
    freed_ns: int


class Telemetry:
    """It sees every packet of the device's own. Those that the tester chooses also become requests."""

    def __init__(self, setup: Setup, windows: Windows) -> None:
        self._setup = setup
        self._windows = windows
        self._id_count = 1 << id_bits(setup.codec)
        self._by_bytes: dict[bytes, _Sighting] = {}
        #: In order, each with its key above, until it is too old to be sent again.
        self._recent: deque[tuple[bytes, _Sighting]] = deque()
        self._longest_life_ns = max(getattr(setup.bench.timing, name) for name in LIFETIME_OF.values())
        #: The last guaranteed packet for each id.
        self._by_id: dict[int, _Sighting] = {}
        self._reuses_ids = False

    def is_new(self, t: int, data: bytes) -> bool:
        """Whether these bytes cannot be a resend. A constant heartbeat is new once the last was freed."""
        seen = self._by_bytes.get(self._setup.steady(data))
        if seen is None:
            return True
        return not self._setup.bench.device.distinct_payloads and t > seen.freed_ns + self._windows.grace_ns

    def arrived(self, t: int, data: bytes, packet: Packet) -> None:
        if not self.is_new(t, data):
            return
        seen = _Sighting(packet, t, NEVER_NS if packet.guaranteed else t)
        key = self._setup.steady(data)
        self._by_bytes[key] = seen
        self._recent.append((key, seen))
        self._forget_before(t - 2 * self._longest_life_ns - self._windows.quiet_ns)
        if packet.guaranteed:
            self._reuses_ids |= self._id_of(packet) in self._by_id
            self._by_id[self._id_of(packet)] = seen

    def acked(self, freed_ns: int, ack: Packet) -> None:
        seen = self._by_id.get(self._id_of(ack))
        if seen and self._setup.matcher.answers(ack, seen.packet):
            seen.freed_ns = min(seen.freed_ns, freed_ns)

    def beside(self, pending: PendingRequest) -> list[Packet]:
        """The other guaranteed packets that have come since this one first did."""
        others = []
        for _, seen in reversed(self._recent):
            if seen.packet == pending.packet:
                break
            if seen.packet.guaranteed:
                others.append(seen.packet)
        return others

    def have_one_id(self, one: Packet, other: Packet) -> bool:
        return self._id_count > 1 and self._id_of(one) == self._id_of(other)

    def may_free_another(self, false_ack: Packet, packet: Packet) -> bool:
        """Whether this ack, sent for `packet`, could fit another that waits, or that is still on its way."""
        if self._id_of(false_ack) == self._id_of(packet):
            return False
        seen = self._by_id.get(self._id_of(false_ack))
        if seen and (seen.freed_ns == NEVER_NS or self._reuses_ids):
            return True
        # A counter, whichever way it runs, is never further on than the buffers hold.
        ahead = (self._id_of(false_ack) - self._id_of(packet)) % self._id_count
        return seen is None and min(ahead, self._id_count - ahead) <= self._setup.profile.room.total

    def _forget_before(self, t: int) -> None:
        while self._recent[0][1].first_ns < t:
            key, seen = self._recent.popleft()
            seen.packet = replace(seen.packet, payload=b"")  # Its id may still be looked up.
            if self._by_bytes.get(key) is seen:
                del self._by_bytes[key]

    def _id_of(self, packet: Packet) -> int:
        return (packet.packet_id or 0) % self._id_count
