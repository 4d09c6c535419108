"""Defects in what the device sends, and in what it makes of acks."""

from msgspec.structs import replace

from stptester.stpiss.node.lifecycle import Entry, Input, State
from stptester.stpiss.node.primitives import Outcome, Request
from stptester.stpiss.simulator.firmware import Firmware, defect
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status


@defect("never-sends", "send")
class NeverSends(Firmware):
    """Accepts a request, and does nothing."""

    def request(self, request: Request, now_ns: int) -> bool:
        return True


@defect("sends-urgent-as-general", "send", subtle=True)
class SendsUrgentAsGeneral(Firmware):
    """Puts the kind code of a general message on an urgent one."""

    def encode(self, packet: Packet) -> bytes:
        return super().encode(replace(packet, kind=Kind.GENERAL) if packet.kind is Kind.URGENT else packet)


@defect("sends-command-plain", "send", subtle=True)
class SendsCommandPlain(Firmware):
    """Never sets the ack-request flag of a command."""

    def encode(self, packet: Packet) -> bytes:
        return super().encode(replace(packet, guaranteed=False) if packet.kind is Kind.COMMAND else packet)


@defect("sends-bad-crc", "send")
class SendsBadCrc(Firmware):
    """Its messages and commands have a wrong CRC."""

    def encode(self, packet: Packet) -> bytes:
        data = super().encode(packet)
        return data if packet.kind is Kind.ACK else data[:-1] + bytes([data[-1] ^ 0x80])


@defect("truncates-largest", "send", subtle=True)
class TruncatesLargest(Firmware):
    """Leaves off the last byte of the largest message."""

    def encode(self, packet: Packet) -> bytes:
        if len(packet.payload) == self.codec.shape(Kind.GENERAL).largest:
            packet = replace(packet, payload=packet.payload[:-1])
        return super().encode(packet)


@defect("sends-with-eep", "send")
class SendsWithEep(Firmware):
    """Ends its messages and commands with EEP."""

    def ends_with_eep(self, data: bytes) -> bool:
        return self.is_data(data)


class _SendsAgain(Firmware):
    """Sends some packets once more after freeing them."""

    again: bytes | None = None

    def repeats(self, entry: Entry, outcome: Outcome) -> bool:
        raise NotImplementedError

    def report(self, entry: Entry, outcome: Outcome) -> None:
        super().report(entry, outcome)
        if self.repeats(entry, outcome):
            self.again = entry.data

    def transmit(self, now_ns: int) -> bytes | None:
        again, self.again = self.again, None
        return again or super().transmit(now_ns)


@defect("sends-plain-twice", "send-once")
class SendsPlainTwice(_SendsAgain):
    """Sends each non-guaranteed packet twice."""

    def repeats(self, entry: Entry, outcome: Outcome) -> bool:
        return outcome is Outcome.SENT


@defect("resends-plain-command", "send-once", subtle=True)
class ResendsPlainCommand(Firmware):
    """Waits for an ack of a non-guaranteed command, and so resends it."""

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        if entry.packet.kind is Kind.COMMAND:
            entry.packet = replace(entry.packet, guaranteed=True)
        super().apply(entry, happened, now_ns)


@defect("resend-new-id", "resend")
class ResendNewId(Firmware):
    """Gives a resent packet a new id."""

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        if happened is Input.RESEND_TIMER:
            self.last_id = (self.last_id + 1) % self.id_count
            entry.packet = replace(entry.packet, packet_id=self.last_id)
            entry.data = self.encode(entry.packet)
        super().apply(entry, happened, now_ns)


@defect("ignores-acks", "stop")
class IgnoresAcks(Firmware):
    """Goes on resending after the ack."""

    def accepts_ack(self, decoded: Decoded, ack: Packet, entry: Entry) -> bool:
        return False


@defect("ignores-ack-of-resend", "stop", subtle=True)
class IgnoresAckOfResend(Firmware):
    """Heeds an ack only before the first resend."""

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        if happened is Input.RESEND_TIMER:
            entry.packet = replace(entry.packet, destination=self.address)
        super().apply(entry, happened, now_ns)


@defect("ignores-ack-when-queued", "stop", subtle=True)
class IgnoresAckWhenQueued(Firmware):
    """Does not heed an ack while the packet's resend is queued."""

    def accepts_ack(self, decoded: Decoded, ack: Packet, entry: Entry) -> bool:
        return entry.state is not State.RESEND_DUE and super().accepts_ack(decoded, ack, entry)


@defect("no-acked-status", "stop", subtle=True)
class NoAckedStatus(Firmware):
    """Does not tell its application that a command was acknowledged."""

    def report(self, entry: Entry, outcome: Outcome) -> None:
        if outcome is not Outcome.ACKED or entry.packet.kind is not Kind.COMMAND:
            super().report(entry, outcome)


class _MatchesLoosely(Firmware):
    def loosened(self, ack: Packet, waiting: Packet) -> Packet:
        raise NotImplementedError

    def candidates_for(self, ack: Packet) -> list[Entry]:
        return self.entries()

    def accepts_ack(self, decoded: Decoded, ack: Packet, entry: Entry) -> bool:
        return super().accepts_ack(decoded, self.loosened(ack, entry.packet), entry)


@defect("accepts-any-ack-id", "ack-match")
class AcceptsAnyAckId(_MatchesLoosely):
    """Any ack frees the first waiting packet."""

    def loosened(self, ack: Packet, waiting: Packet) -> Packet:
        return replace(ack, packet_id=waiting.packet_id)


@defect("accepts-ack-top-bit", "ack-match", subtle=True)
class AcceptsAckTopBit(_MatchesLoosely):
    """Compares all but the top bit of an ack's packet id."""

    def loosened(self, ack: Packet, waiting: Packet) -> Packet:
        off_by_top_bit = (ack.packet_id or 0) ^ (waiting.packet_id or 0) == self.id_count // 2
        return replace(ack, packet_id=waiting.packet_id) if off_by_top_bit else ack


@defect("accepts-any-ack-source", "ack-match", subtle=True)
class AcceptsAnyAckSource(_MatchesLoosely):
    """Does not compare an ack's source."""

    def loosened(self, ack: Packet, waiting: Packet) -> Packet:
        return replace(ack, source=waiting.destination)


@defect("accepts-any-ack-application", "ack-match", subtle=True)
class AcceptsAnyAckApplication(_MatchesLoosely):
    """Does not compare an ack's application."""

    def loosened(self, ack: Packet, waiting: Packet) -> Packet:
        return replace(ack, application=waiting.application)


@defect("accepts-faulty-ack", "ack-match")
class AcceptsFaultyAck(Firmware):
    """Does not check an ack at all."""

    def accepts_ack(self, decoded: Decoded, ack: Packet, entry: Entry) -> bool:
        return self.matcher.answers(ack, entry.packet)


@defect("accepts-ack-with-eep", "ack-match", subtle=True)
class AcceptsAckWithEep(Firmware):
    """Accepts an ack that EEP ended."""

    def accepts_ack(self, decoded: Decoded, ack: Packet, entry: Entry) -> bool:
        forgiven = Decoded(Status.CORRECT, (), ack) if decoded.faults == (Fault.EEP,) else decoded
        return super().accepts_ack(forgiven, ack, entry)


@defect("ack-frees-all", "ack-match", subtle=True)
class AckFreesAll(Firmware):
    """Takes an ack to cover every earlier packet of that kind too."""

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        if happened is Input.ACK:
            buffer = self.buffers[entry.packet.kind]
            for earlier in buffer[: buffer.index(entry)]:
                if earlier.state is not State.QUEUED:
                    super().apply(earlier, happened, now_ns)
        super().apply(entry, happened, now_ns)


@defect("constant-id", "ids")
class ConstantId(Firmware):
    """Gives every packet the same id."""

    def choose_id(self, request: Request) -> int | None:
        return 1


@defect("id-per-kind", "ids", subtle=True)
class IdPerKind(Firmware):
    """Its ids differ within a kind, but not across kinds."""

    def choose_id(self, request: Request) -> int | None:
        taken = {entry.packet.packet_id for entry in self.buffers[request.kind]}
        return next(free for free in range(len(taken) + 1) if free not in taken)


@defect("id-from-count", "ids", subtle=True)
class IdFromCount(Firmware):
    """Takes the number of buffered packets for the next id."""

    def choose_id(self, request: Request) -> int | None:
        return len(self.entries())


@defect("id-counter-wraps", "ids", subtle=True)
class IdCounterWraps(Firmware):
    """Counts ids in 8 bits, and does not skip one that still waits."""

    def choose_id(self, request: Request) -> int | None:
        self.last_id = (self.last_id + 1) % min(256, self.id_count)
        return self.last_id
