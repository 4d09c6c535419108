"""Devices that conform, but use every freedom that the rules leave them."""

from collections import deque
from functools import cached_property
from random import Random

from msgspec.structs import replace

import spwlink
from spwlink import Item
from stptester.stpiss.node.lifecycle import Entry
from stptester.stpiss.node.primitives import Indication, Request
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status

_OTHER_TRAFFIC = (
    # An RMAP read command, and a CCSDS packet with and without SpaceWire's header for it.
    bytes.fromhex("20014c0040000700a0000000000010c5"),
    bytes.fromhex("200200000864c0010003cafef00d"),
    bytes.fromhex("0864c0020003cafef00d"),
    b"",
)


class Fast(Firmware):
    """Reacts at once, and its timers run as early as the tolerance allows."""

    def reaction_ns(self, item: Item) -> int:
        return 0

    def _shortened(self, timer_ns: int) -> int:
        return max(timer_ns - self.timing.tolerance_of(timer_ns) * 9 // 10, timer_ns // 2)

    def resend_period_ns(self, entry: Entry) -> int:
        return self._shortened(super().resend_period_ns(entry))

    def lifetime_ns(self, packet: Packet) -> int:
        return self._shortened(super().lifetime_ns(packet))


class Slow(Firmware):
    """Takes most of `ack_within` to react, and its timers run as late as the tolerance allows."""

    def reaction_ns(self, item: Item) -> int:
        return min(self.timing.ack_within, self.timing.resend // 2) * 9 // 10

    def _lengthened(self, timer_ns: int) -> int:
        return timer_ns + self.timing.tolerance_of(timer_ns) * 9 // 10

    def resend_period_ns(self, entry: Entry) -> int:
        return self._lengthened(super().resend_period_ns(entry))

    def lifetime_ns(self, packet: Packet) -> int:
        return self._lengthened(super().lifetime_ns(packet))


class Plodding(Firmware):
    """Deals with one packet at a time, and takes a quarter of `ack_within` over each."""

    _free_ns = 0

    def notices_ns(self, item: Item, now_ns: int) -> int:
        if not isinstance(item, spwlink.Packet):
            return super().notices_ns(item, now_ns)
        self._free_ns = max(self._free_ns, now_ns) + min(self.timing.ack_within, self.timing.resend // 2) // 4
        return self._free_ns


class Deduplicating(Firmware):
    """Acknowledges a guaranteed packet whose id it saw lately, but does not deliver it again."""

    @cached_property
    def _recent_ids(self) -> deque[int | None]:
        return deque(maxlen=min(256, self.id_count // 4))

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        if decoded.status is Status.CORRECT and packet.guaranteed:
            if packet.packet_id in self._recent_ids:
                return False
            self._recent_ids.append(packet.packet_id)
        return super().should_deliver(decoded, packet)


class UnusualIds(Firmware):
    """Reuses the highest free id at once, and gives every non-guaranteed packet the id 0."""

    def choose_id(self, request: Request) -> int | None:
        if not request.guaranteed or self.id_count == 1:
            return 0
        return next((free for free in reversed(range(self.id_count)) if not self.is_taken(free)), None)


class LateConsole(Firmware):
    """Prints each console line nearly `console_within` late, among banners and debug prints."""

    noisy_console = True

    @cached_property
    def console_delay_ns(self) -> int:  # type: ignore[override]
        return self.timing.console_within * 9 // 10


class Telemetry(Firmware):
    """Sends messages of its own all the time, from the bench's first background application."""

    sends_telemetry = True


class Frugal(Firmware):
    """Drops a faulty message of a wrong size, blanks any other, and empties its buffers on a link restart."""

    def should_deliver(self, decoded: Decoded, packet: Packet) -> bool:
        wrong_size = Fault.LENGTH in decoded.faults or Fault.SIZE in decoded.faults
        return not wrong_size and super().should_deliver(decoded, packet)

    def deliver(self, indication: Indication) -> None:
        super().deliver(Indication(indication.kind, True, 0, b"") if indication.faulty else indication)

    def link_restarted(self) -> None:
        self.flush()


class Untidy(Firmware):
    """Its timers wander, it varies filler and optional fields, and it keeps held acks over a flush."""

    @cached_property
    def _random(self) -> Random:
        return Random(self.address)

    def resend_period_ns(self, entry: Entry) -> int:
        period_ns = super().resend_period_ns(entry)
        wander_ns = min(self.timing.tolerance_of(period_ns) * 9 // 10, period_ns // 2)
        return period_ns + self._random.randint(-wander_ns, wander_ns)

    def encode(self, packet: Packet) -> bytes:
        if others := self.codec.other_forms(packet.kind):
            packet = replace(packet, fields=self._random.choice([(), *others]))
        fillers = [field for field in self.codec.shape(packet.kind).fields if field.is_filler]
        noise = {field.name: self._random.getrandbits(field.width) for field in fillers}
        return self.codec.encode(packet, noise if packet.kind is not Kind.ACK else None)

    def flush(self) -> None:
        held_acks = list(self.acks)
        super().flush()
        self.acks.extend(held_acks)


class Multiprotocol(Firmware):
    """Sends RMAP, CCSDS and empty packets between its own."""

    _sent = 0

    def transmit(self, now_ns: int) -> bytes | None:
        if self._sent % 3 == 2:
            self._sent += 1
            return _OTHER_TRAFFIC[self._sent // 3 % len(_OTHER_TRAFFIC)]
        data = super().transmit(now_ns)
        self._sent += data is not None
        return data


ODDITIES: dict[str, type[Firmware]] = {
    "ordinary": Firmware,
    "fast": Fast,
    "slow": Slow,
    "plodding": Plodding,
    "deduplicating": Deduplicating,
    "unusual-ids": UnusualIds,
    "late-console": LateConsole,
    "telemetry": Telemetry,
    "frugal": Frugal,
    "untidy": Untidy,
    "multiprotocol": Multiprotocol,
}
