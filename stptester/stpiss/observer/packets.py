"""What the wire shows of one packet in either direction. Runs, telemetry and captures all judge by this."""

from dataclasses import dataclass, field

from stptester.records import Measured
from stptester.stpiss.node.semantics import fault_atoms, packet_atoms
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import Facts, PacketHistory, differing_fields
from stptester.stpiss.observer.windows import NEVER_NS, Turn
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status
from stptester.text import format_ms


def has_wrong_size(decoded: Decoded) -> bool:
    return Fault.LENGTH in decoded.faults or Fault.SIZE in decoded.faults


def sending_atoms(decoded: Decoded, turn: Turn) -> list[str]:
    """For anything that goes to the device, except an ack of one of its packets."""
    packet, correct = decoded.packet, decoded.status is Status.CORRECT
    if packet is None or packet.kind is not Kind.ACK:
        atoms = ["tester", "snd"]
    else:
        atoms = ["tester", "stray", "ack", "snd_ack"] if correct else ["tester", "stray", "ack"]
    if not correct:
        atoms += ["err_snd", decoded.status.value]
        if decoded.status is Status.FAULTY:
            atoms += fault_atoms(decoded)
        if has_wrong_size(decoded):
            atoms.append("wrong_size")
    if turn.wait_ns:
        atoms.append("behind")
    return atoms


@dataclass(eq=False)
class PacketToDevice(PacketHistory):
    """One sending of a packet to the device."""

    sent_ns: int
    #: With the device as its destination, since any ack for it would name the device as its source.
    packet: Packet
    turn: Turn
    #: Whether an ack came with its id and addresses.
    acked: bool = field(default=False, init=False)

    def ack_due_ns(self, context: Context) -> int:
        return self.sent_ns + self.turn.wait_ns + context.windows.ack_within_ns

    def latency(self, t: int, limit_ns: int) -> Measured | None:
        """Of an ack at `t`. Only the first ack of a packet that did not have to wait is measured."""
        if self.acked or self.turn.wait_ns:
            return None
        return Measured("ack latency", t - self.sent_ns, 0, limit_ns)

    def take_ack(self, context: Context, ack: Packet, *, matching: bool, correct: bool) -> Facts:
        """`matching` says that the ack names this packet. If not, it was only probably meant for it."""
        packet = self.packet
        sender = context.bench.tester.address if packet.source is None else packet.source
        if matching and correct:
            facts = {"ack": "", "intact": ""}
        else:
            compared = (
                ("packet id", ack.packet_id, packet.packet_id),
                ("application", ack.application, packet.application),
                ("source", ack.source, packet.destination),
                ("destination", ack.destination, sender),
            )
            facts = {"bad_ack": differing_fields(compared) or "the ack is not well formed"}
        if matching and self.acked:
            facts["surplus"] = ""
        self.acked |= matching
        return facts


class PacketFromDevice(PacketHistory):
    """A packet of the device, over all its sendings. A time is NEVER_NS until the thing has happened."""

    def __init__(self, context: Context, number: int, kind: Kind, guaranteed: bool | None) -> None:
        super().__init__(number, packet_atoms(kind, guaranteed))
        self._context, self._windows = context, context.windows
        self.guaranteed = bool(guaranteed)
        self.lifetime_ns = context.transmitter.lifetime_ns(kind)
        #: The settings of the resend timer during its life: usually one.
        self.resend_periods_ns = {context.transmitter.resend_ns}
        self.sendings = 0
        #: Its first and its latest sending, and its first ack.
        self.first_ns = self.last_ns = self.acked_ns = NEVER_NS
        self.ack_turn = Turn()

    def take_sending(self, t: int) -> tuple[Facts, Measured | None]:
        """Counts a sending, and gives what its time shows."""
        facts, measured = self._of_resend(t) if self.sendings else ({}, None)
        self.first_ns, self.last_ns = min(self.first_ns, t), t
        self.sendings += 1
        if t > self.ack_noticed_ns + self._windows.grace_ns:
            facts["after_ack"] = f"the packet was sent again {format_ms(t - self.acked_ns)} after its ack"
        if t > self.latest_expiry_ns:
            facts["overdue"] = f"the packet's lifetime had ended by {format_ms(self.latest_expiry_ns)}"
        return facts, measured

    def note_ack(self, t: int, turn: Turn) -> None:
        if self.acked_ns == NEVER_NS:
            self.acked_ns, self.ack_turn = t, turn

    def note_ack_served(self, t: int) -> None:
        """The device has dealt with the ack by this time."""
        self.ack_turn = self.ack_turn._replace(wait_ns=min(self.ack_turn.wait_ns, t - self.acked_ns))

    def id_clash(self) -> Facts:
        """For another packet that took this one's id."""
        return {"id_clash": f"packet {self.number} has the same id, and still waits for its ack"}

    def may_be_resent(self, t: int) -> bool:
        """If not, the same bytes at this time may be a new packet, such as a constant heartbeat."""
        return t <= (self.ack_noticed_ns if self.guaranteed else self.first_ns) + self._windows.grace_ns

    @property
    def awaits_ack(self) -> bool:
        return self.guaranteed and self.acked_ns == NEVER_NS

    @property
    def exhausted(self) -> bool:
        """Whether it has been sent as often as `max_sendings` allows."""
        most = self._context.profile.max_sendings
        return most is not None and self.guaranteed and self.sendings >= most

    @property
    def ack_noticed_ns(self) -> int:
        """When the ack's turn has come in the device, at the latest."""
        return self.acked_ns + self.ack_turn.wait_ns

    @property
    def earliest_expiry_ns(self) -> int:
        return self._earliest_birth_ns + self.lifetime_ns - self._windows.tolerance_ns(self.lifetime_ns)

    @property
    def latest_expiry_ns(self) -> int:
        return self._latest_birth_ns + self.lifetime_ns + self._windows.tolerance_ns(self.lifetime_ns)

    @property
    def shortest_gap_ns(self) -> int:
        period_ns = min(self.resend_periods_ns)
        return period_ns - self._windows.tolerance_ns(period_ns)

    @property
    def longest_gap_ns(self) -> int:
        period_ns = max(self.resend_periods_ns)
        return period_ns + self._windows.tolerance_ns(period_ns)

    @property
    def resend_due_ns(self) -> int:
        return self.last_ns + self.longest_gap_ns

    @property
    def _earliest_birth_ns(self) -> int:
        """When its lifetime began. The wire does not show the request, so the first sending has to tell."""
        return self.first_ns - self._windows.ack_within_ns

    @property
    def _latest_birth_ns(self) -> int:
        return self.first_ns

    def _of_resend(self, t: int) -> tuple[Facts, Measured | None]:
        context = self._context
        facts = {"resent": f"max_sendings is {context.profile.max_sendings}" if self.exhausted else ""}
        if not self.guaranteed:
            return facts, None
        gap_ns, low_ns, high_ns = t - self.last_ns, max(self.shortest_gap_ns, 0), self.longest_gap_ns
        paused = self.last_ns <= context.transmitter.paused_until_ns
        if gap_ns < low_ns or (gap_ns > high_ns and not paused):
            limits = f"{format_ms(low_ns)} to {format_ms(high_ns)}"
            facts["early" if gap_ns < low_ns else "late"] = (
                f"the resend came {format_ms(gap_ns)} after the previous transmission; expected {limits}"
            )
        usual = self.resend_periods_ns == {context.bench.timing.resend}
        return facts, Measured("resend period", gap_ns, low_ns, high_ns) if usual and not paused else None
