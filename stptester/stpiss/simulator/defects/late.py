"""Defects that wake only after a reset, a flush, a full buffer, an expiry or a hold."""

from msgspec.structs import replace

from stptester.stpiss.node.lifecycle import Entry, Input
from stptester.stpiss.node.primitives import Indication, Outcome, Request
from stptester.stpiss.simulator.firmware import Firmware, defect
from stptester.stpiss.wire.packet import Decoded, Kind, Packet


class _AfterReset(Firmware):
    awake = False

    def reset(self) -> None:
        super().reset()
        self.awake = True


@defect("bad-crc-after-reset", "send")
class BadCrcAfterReset(_AfterReset):
    """After a reset, its messages and commands have a wrong CRC."""

    def encode(self, packet: Packet) -> bytes:
        data = super().encode(packet)
        return data[:-1] + bytes([data[-1] ^ (self.awake and packet.kind is not Kind.ACK)])


@defect("no-resend-after-reset", "resend")
class NoResendAfterReset(_AfterReset):
    """After a reset, it sends nothing again."""

    def resend_period_ns(self, entry: Entry) -> int:
        return self.lifetime_ns(entry.packet) if self.awake else super().resend_period_ns(entry)


@defect("wrong-kind-after-flush", "deliver", subtle=True)
class WrongKindAfterFlush(Firmware):
    """After a flush, it delivers urgent messages as general ones."""

    awake = False

    def flush(self) -> None:
        super().flush()
        self.awake = True

    def deliver(self, indication: Indication) -> None:
        mistaken = self.awake and indication.kind is Kind.URGENT
        super().deliver(replace(indication, kind=Kind.GENERAL) if mistaken else indication)


@defect("acks-faulty-after-full", "discard", subtle=True)
class AcksFaultyAfterFull(Firmware):
    """Once it has refused a request, it acknowledges faulty packets too."""

    awake = False

    def request(self, request: Request, now_ns: int) -> bool:
        accepted = super().request(request, now_ns)
        self.awake |= not accepted
        return accepted

    def should_acknowledge(self, decoded: Decoded, packet: Packet) -> bool:
        return bool(packet.guaranteed) if self.awake else super().should_acknowledge(decoded, packet)


@defect("ignores-acks-after-expiry", "stop")
class IgnoresAcksAfterExpiry(Firmware):
    """Once a packet has expired, it ignores acks."""

    awake = False

    def report(self, entry: Entry, outcome: Outcome) -> None:
        super().report(entry, outcome)
        self.awake |= outcome is Outcome.EXPIRED

    def accepts_ack(self, decoded: Decoded, ack: Packet, entry: Entry) -> bool:
        return not self.awake and super().accepts_ack(decoded, ack, entry)


@defect("drops-held-plain", "send", subtle=True)
class DropsHeldPlain(Firmware):
    """Drops a non-guaranteed packet that has to wait behind a hold, and reports it as sent."""

    def transmit(self, now_ns: int) -> bytes | None:
        for entry in self.entries() if self.held else ():
            if not entry.packet.guaranteed:
                self.apply(entry, Input.TRANSMITTED, now_ns)
        return super().transmit(now_ns)
