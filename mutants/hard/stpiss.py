"""Hard defects of an STP-ISS node. Each is registered with its kind."""

from msgspec.structs import replace

from stptester.bench.defects import Catalogue
from stptester.stpiss.node.lifecycle import Entry, Input, State
from stptester.stpiss.node.primitives import Indication, Outcome, Request
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status
from stptester.text import MILLISECOND, SECOND

HARD = Catalogue[Firmware]()
hard = HARD.register


class _Receiver(Firmware):
    """It loses the correct messages and commands that `loses` picks."""

    #: The packet before this one, and when it came.
    last = Decoded(Status.CORRECT, (), None)
    last_ns = 0

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        return False

    def note(self, decoded: Decoded) -> None:
        """Sees each packet once it is dealt with."""

    def receive(self, data: bytes, eep: bool, now_ns: int) -> Decoded:
        decoded = self.classify(data, eep)
        packet = decoded.packet if decoded.status is Status.CORRECT else None
        if not (packet and packet.kind is not Kind.ACK and self.loses(packet, data, now_ns)):
            super().receive(data, eep, now_ns)
        self.note(decoded)
        self.last, self.last_ns = decoded, now_ns
        return decoded

    def waiting(self) -> list[Entry]:
        return [each for each in self.entries() if each.state is State.AWAITING_ACK]


@hard("eep-leaks", "endurance")
class EepLeaks(_Receiver):
    """Each packet that ends in EEP keeps one of 200 receive descriptors, until a reset."""

    leaked = 0

    def note(self, decoded: Decoded) -> None:
        self.leaked += Fault.EEP in decoded.faults

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        return self.leaked >= 200

    def reset(self) -> None:
        super().reset()
        self.leaked = 0


@hard("expiry-leaks", "endurance")
class ExpiryLeaks(Firmware):
    """Every hundredth expiry of an urgent message loses a place in its buffer."""

    expiries = 0

    def report(self, entry: Entry, outcome: Outcome) -> None:
        self.expiries += outcome is Outcome.EXPIRED and entry.packet.kind is Kind.URGENT
        super().report(entry, outcome)

    def has_room(self, kind: Kind) -> bool:
        lost = self.expiries // 100 if kind is Kind.URGENT else 0
        return len(self.buffers[kind]) + lost < self.profile.room.of(kind)


@hard("faults-in-a-row", "endurance")
class FaultsInARow(_Receiver):
    """After 64 faulty packets in a row it resynchronises, and loses the next correct one."""

    in_a_row = 0

    def note(self, decoded: Decoded) -> None:
        self.in_a_row = 0 if decoded.status is Status.CORRECT else self.in_a_row + 1

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        return self.in_a_row >= 64


@hard("receive-count-wraps", "endurance")
class ReceiveCountWraps(_Receiver):
    """It loses the packet at which its 16 bit count of received messages wraps."""

    count = 0

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        self.count += 1
        return self.count % 65536 == 0


@hard("resend-count-wraps", "endurance")
class ResendCountWraps(Firmware):
    """Its 10 bit count of resends carries into the packet that is being resent."""

    resends = 0

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        self.resends += happened is Input.RESEND_TIMER
        if happened is Input.RESEND_TIMER and self.resends % 1024 == 0:
            entry.data = entry.data[:-1] + bytes([entry.data[-1] ^ 1])
        super().apply(entry, happened, now_ns)


@hard("stray-acks-fill-a-list", "endurance")
class StrayAcksFillAList(Firmware):
    """It keeps each ack that fits nothing, and takes no ack once it has 500."""

    kept = 0

    def candidates_for(self, ack: Packet) -> list[Entry]:
        found = super().candidates_for(ack)
        self.kept += not found
        return found if self.kept < 500 else []


@hard("cut-spoils-command", "order")
class CutSpoilsCommand(_Receiver):
    """A non-guaranteed command straight after a packet of the wrong length is lost."""

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        return Fault.LENGTH in self.last.faults and packet.kind is Kind.COMMAND and not packet.guaranteed


@hard("stale-mark", "order")
class StaleMark(_Receiver):
    """A non-guaranteed urgent message after a foreign packet is delivered as faulty."""

    def deliver(self, indication: Indication) -> None:
        stale = self.last.status is Status.FOREIGN and indication.kind is Kind.URGENT
        super().deliver(
            replace(indication, faulty=True) if stale and not indication.guaranteed else indication
        )


@hard("long-then-short", "order")
class LongThenShort(_Receiver):
    """The shortest message, straight after one of over 1 KiB, is delivered with a byte of that."""

    def deliver(self, indication: Indication) -> None:
        before = self.last.packet.payload if self.last.packet else b""
        if len(before) > 1024 and len(indication.payload) == 1 and not indication.faulty:
            indication = replace(indication, payload=indication.payload + before[1:2])
        super().deliver(indication)


@hard("ack-keeps-application", "order")
class AckKeepsApplication(_Receiver):
    """The ack that follows a faulty packet has that packet's application."""

    def acknowledge(self, packet: Packet) -> None:
        before = self.last.packet if self.last.status is Status.FAULTY else None
        crc_only = before and set(self.last.faults) == {Fault.CRC} and before.kind is Kind.URGENT
        super().acknowledge(
            replace(packet, application=before.application) if before and crc_only else packet
        )


@hard("slot-keeps-guarantee", "order")
class SlotKeepsGuarantee(Firmware):
    """A non-guaranteed request straight after an expiry of its kind is sent as guaranteed."""

    expired: Kind | None = None

    def report(self, entry: Entry, outcome: Outcome) -> None:
        self.expired = entry.packet.kind if outcome is Outcome.EXPIRED else None
        super().report(entry, outcome)

    def request(self, request: Request, now_ns: int) -> bool:
        stale, self.expired = request.kind is self.expired, None
        return super().request(replace(request, guaranteed=True) if stale else request, now_ns)


@hard("second-flush", "order")
class SecondFlush(Firmware):
    """After two flushes with no request between them, the next request is accepted and forgotten."""

    flushes = 0

    def flush(self) -> None:
        super().flush()
        self.flushes += 1

    def request(self, request: Request, now_ns: int) -> bool:
        flushes, self.flushes = self.flushes, 0
        return flushes >= 2 or super().request(request, now_ns)


@hard("fault-drops-held-acks", "combination")
class FaultDropsHeldAcks(_Receiver):
    """A faulty packet during a hold empties the queue of acks."""

    def note(self, decoded: Decoded) -> None:
        if self.held and decoded.status is Status.FAULTY:
            self.acks.clear()


@hard("code-restarts-timers", "combination")
class CodeRestartsTimers(_Receiver):
    """An interrupt code puts off the resend of each waiting packet."""

    def receive_code(self, value: int) -> None:
        super().receive_code(value)
        for entry in self.waiting() if value >= 64 else ():
            entry.resend_ns = entry.resend_ns and entry.resend_ns + self.timers["resend"] // 2
            self.reindex(entry)


@hard("reception-overwrites", "combination")
class ReceptionOverwrites(_Receiver):
    """A message of over 1,500 bytes runs into the buffer of a waiting command."""

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        for entry in self.buffers[Kind.COMMAND][:1] if len(data) > 1500 else ():
            entry.data = entry.data[:-1] + data[-1:]
        return False


@hard("full-buffer-stops-acks", "combination")
class FullBufferStopsAcks(Firmware):
    """Acks share the urgent buffer, so none is sent while that is full."""

    def acknowledge(self, packet: Packet) -> None:
        if self.has_room(Kind.URGENT):
            super().acknowledge(packet)


@hard("other-application-unchecked", "combination")
class OtherApplicationUnchecked(Firmware):
    """A guaranteed message for application 0 is acknowledged although it ends in EEP."""

    def should_acknowledge(self, decoded: Decoded, packet: Packet) -> bool:
        unchecked = packet.application == 0 and set(decoded.faults) == {Fault.EEP} and packet.guaranteed
        return bool(unchecked) or super().should_acknowledge(decoded, packet)


@hard("faulty-ack-frees", "combination")
class FaultyAckFrees(_Receiver):
    """With packets of all three kinds waiting, a faulty ack frees the general one."""

    def note(self, decoded: Decoded) -> None:
        is_ack = decoded.packet and decoded.packet.kind is Kind.ACK
        if is_ack and decoded.status is Status.FAULTY and all(self.buffers.values()):
            self.apply(self.buffers[Kind.GENERAL][0], Input.ACK, self.last_ns)


@hard("ack-just-before-resend", "race")
class AckJustBeforeResend(Firmware):
    """An ack in the last half millisecond before the resend is lost."""

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        close = entry.resend_ns is not None and entry.resend_ns - now_ns < MILLISECOND // 2
        if not (happened is Input.ACK and close):
            super().apply(entry, happened, now_ns)


@hard("deaf-after-expiry", "race")
class DeafAfterExpiry(_Receiver):
    """It loses a packet that comes within a millisecond of an expiry."""

    expired_ns = -SECOND

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        if happened is Input.LIFETIME_TIMER:
            self.expired_ns = now_ns
        super().apply(entry, happened, now_ns)

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        return now_ns - self.expired_ns < MILLISECOND


@hard("falls-asleep", "race")
class FallsAsleep(_Receiver):
    """After 30 s with no packet it sleeps, and loses the one that wakes it."""

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        return now_ns - self.last_ns > 30 * SECOND


@hard("request-during-resend", "race")
class RequestDuringResend(Firmware):
    """A request within a millisecond before a resend takes the id of the packet that is resent."""

    now_ns = 0

    def request(self, request: Request, now_ns: int) -> bool:
        self.now_ns = now_ns
        return super().request(request, now_ns)

    def choose_id(self, request: Request) -> int | None:
        due = [each for each in self.entries() if 0 <= (each.resend_ns or 0) - self.now_ns < MILLISECOND]
        return due[0].packet.packet_id if due and self.now_ns else super().choose_id(request)


@hard("late-ack-reported", "race")
class LateAckReported(Firmware):
    """An ack that comes after its packet has expired is reported all the same."""

    gone: Entry | None = None

    def report(self, entry: Entry, outcome: Outcome) -> None:
        self.gone = entry if outcome is Outcome.EXPIRED else None
        super().report(entry, outcome)

    def candidates_for(self, ack: Packet) -> list[Entry]:
        if self.gone and self.matcher.answers(ack, self.gone.packet):
            self.report(self.gone, Outcome.ACKED)
        return super().candidates_for(ack)


@hard("zero-crc-is-none", "data")
class ZeroCrcIsNone(_Receiver):
    """It takes a CRC of zero for a missing one, and drops the packet."""

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        return data.endswith(b"\0\0")


@hard("message-taken-for-ack", "data")
class MessageTakenForAck(_Receiver):
    """A message with the id of a waiting packet frees that packet."""

    def loses(self, packet: Packet, data: bytes, now_ns: int) -> bool:
        for entry in self.waiting():
            if (entry.packet.packet_id, entry.packet.kind) == (packet.packet_id, packet.kind):
                self.apply(entry, Input.ACK, now_ns)
        return False


@hard("block-multiple", "data")
class BlockMultiple(Firmware):
    """It sends a payload of exactly 512 bytes without its last one."""

    def encode(self, packet: Packet) -> bytes:
        return super().encode(
            replace(packet, payload=packet.payload[:-1]) if len(packet.payload) == 512 else packet
        )


@hard("ones-look-erased", "data")
class OnesLookErased(Firmware):
    """It takes a buffer that holds only 0xFF for an empty one, and never resends it."""

    def resend_period_ns(self, entry: Entry) -> int:
        erased = len(entry.packet.payload) > 3 and set(entry.packet.payload) == {0xFF}
        return 3600 * SECOND if erased else super().resend_period_ns(entry)
