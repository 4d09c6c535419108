"""Defects of the resend and lifetime timers."""

from stptester.stpiss.node.lifecycle import Entry, Input, State
from stptester.stpiss.node.primitives import Outcome
from stptester.stpiss.simulator.firmware import Firmware, defect
from stptester.stpiss.wire.packet import Kind, Packet
from stptester.text import SECOND

_NEVER_NS = 3600 * SECOND


class _ResendsOffBeat(Firmware):
    """`factor` scales the period that follows a packet's nth sending."""

    previous: Entry | None = None
    sendings = 0

    def factor(self, kind: Kind, sendings: int) -> float:
        raise NotImplementedError

    def resend_period_ns(self, entry: Entry) -> int:
        self.sendings = self.sendings + 1 if entry is self.previous else 1
        self.previous = entry
        return int(super().resend_period_ns(entry) * self.factor(entry.packet.kind, self.sendings))


@defect("no-resend", "resend")
class NoResend(Firmware):
    """Never resends."""

    def resend_period_ns(self, entry: Entry) -> int:
        return _NEVER_NS


@defect("slow-resend", "resend", subtle=True)
class SlowResend(_ResendsOffBeat):
    """Its resend timer is half again too long."""

    def factor(self, kind: Kind, sendings: int) -> float:
        return 1.5


@defect("fast-resend-urgent", "resend", subtle=True)
class FastResendUrgent(_ResendsOffBeat):
    """Resends an urgent message a quarter too soon."""

    def factor(self, kind: Kind, sendings: int) -> float:
        return 0.75 if kind is Kind.URGENT else 1


@defect("resend-backs-off", "resend", subtle=True)
class ResendBacksOff(_ResendsOffBeat):
    """Its first three resends are on time; later ones take half as long again."""

    def factor(self, kind: Kind, sendings: int) -> float:
        return 1 if sendings <= 3 else 1.5


@defect("resends-once", "resend", subtle=True)
class ResendsOnce(_ResendsOffBeat):
    """Resends a packet only once."""

    def factor(self, kind: Kind, sendings: int) -> float:
        return 1 if sendings == 1 else 1000


@defect("immortal", "lifetime")
class Immortal(Firmware):
    """Its packets never expire."""

    def lifetime_ns(self, packet: Packet) -> int:
        return _NEVER_NS


@defect("long-lifetime-command", "lifetime", subtle=True)
class LongLifetimeCommand(Firmware):
    """A command lives half again too long."""

    def lifetime_ns(self, packet: Packet) -> int:
        return super().lifetime_ns(packet) * (3 if packet.kind is Kind.COMMAND else 2) // 2


@defect("long-lifetime-urgent", "lifetime", subtle=True)
class LongLifetimeUrgent(Firmware):
    """An urgent message lives a quarter too long."""

    def lifetime_ns(self, packet: Packet) -> int:
        return super().lifetime_ns(packet) * (5 if packet.kind is Kind.URGENT else 4) // 4


@defect("short-lifetime-general", "lifetime", subtle=True)
class ShortLifetimeGeneral(Firmware):
    """A general message lives only as long as an urgent one."""

    def lifetime_ns(self, packet: Packet) -> int:
        return self.timers["lifetime_urgent"] if packet.kind is Kind.GENERAL else super().lifetime_ns(packet)


@defect("lifetime-from-sending", "lifetime", subtle=True)
class LifetimeFromSending(Firmware):
    """A packet that has never been sent does not age."""

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        if happened is Input.LIFETIME_TIMER and entry.state is State.QUEUED:
            entry.expires_ns = now_ns + self.lifetime_ns(entry.packet)
            self.reindex(entry)
        else:
            super().apply(entry, happened, now_ns)


@defect("silent-expiry", "lifetime")
class SilentExpiry(Firmware):
    """Drops an expired packet without telling its application."""

    def report(self, entry: Entry, outcome: Outcome) -> None:
        if outcome is not Outcome.EXPIRED:
            super().report(entry, outcome)


@defect("expiry-as-acked", "lifetime", subtle=True)
class ExpiryAsAcked(Firmware):
    """Reports an expired urgent message as acknowledged."""

    def report(self, entry: Entry, outcome: Outcome) -> None:
        lies = outcome is Outcome.EXPIRED and entry.packet.kind is Kind.URGENT
        super().report(entry, Outcome.ACKED if lies else outcome)
