"""A packet that the tester sent, and what the device owes for it."""

from dataclasses import dataclass

from stptester.stpiss.observer.backlog import Turn
from stptester.stpiss.observer.history import PacketHistory
from stptester.stpiss.wire.packet import Kind, Packet, Status


@dataclass(eq=False)
class Stimulus(PacketHistory):
    sent_ns: int
    data: bytes
    status: Status
    packet: Packet
    wrong_size: bool
    held: bool
    #: Whether a good device may keep it from its application.
    droppable: bool
    turn: Turn
    #: Whether any ack came for it, even a wrong one.
    answered: bool = False
    #: Whether an ack came with its id and addresses.
    acked: bool = False
    delivered: bool = False
    echoed: bool = False
    #: Faulty deliveries cannot be told apart. If this packet's may have been credited to another,
    #: it accepts the other's until this time.
    accepts_delivery_until_ns: int = 0

    def note_answer(self, *, matching: bool) -> None:
        self.answered = True
        self.acked |= matching

    def note_delivery(self) -> None:
        self.delivered = True

    def note_echo(self) -> None:
        self.echoed = True

    def accept_delivery_until(self, t: int) -> None:
        self.accepts_delivery_until_ns = max(self.accepts_delivery_until_ns, t)

    @property
    def awaits_ack(self) -> bool:
        return self.status is Status.CORRECT and bool(self.packet.guaranteed) and not self.answered

    @property
    def served(self) -> bool:
        """Whether the device has shown that it is done with the packet."""
        return self.answered or (self.delivered and not self.awaits_ack)

    @property
    def is_faulty_message(self) -> bool:
        """A faulty non-guaranteed message, which the device must still deliver, marked as faulty."""
        message = self.packet.kind in (Kind.URGENT, Kind.GENERAL)
        return self.status is Status.FAULTY and message and not self.packet.guaranteed

    @property
    def awaits_delivery(self) -> bool:
        wanted = self.is_faulty_message or (
            self.status is Status.CORRECT and self.packet.kind is not Kind.ACK
        )
        return wanted and not (self.delivered or self.droppable)
