"""A packet that the tester sent, and what the device owes for it."""

from dataclasses import dataclass

from stptester.stpiss.observer.scene import PacketHistory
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
    behind: bool = False
    #: By any ack; `acked` is by one with its own id and addresses.
    answered: bool = False
    acked: bool = False
    delivered: bool = False
    echoed: bool = False
    #: Until when it can take the delivery of a faulty message that may have taken its own.
    stands_in_until_ns: int = 0

    @property
    def awaits_ack(self) -> bool:
        return self.status is Status.CORRECT and bool(self.packet.guaranteed) and not self.answered

    @property
    def served(self) -> bool:
        """Whether the device has shown that it is done with the packet."""
        return self.answered or (self.delivered and not self.awaits_ack)

    @property
    def is_faulty_message(self) -> bool:
        """Faulty, and yet to be delivered: a non-guaranteed message."""
        message = self.packet.kind in (Kind.URGENT, Kind.GENERAL)
        return self.status is Status.FAULTY and message and not self.packet.guaranteed

    @property
    def awaits_delivery(self) -> bool:
        wanted = self.is_faulty_message or (
            self.status is Status.CORRECT and self.packet.kind is not Kind.ACK
        )
        return wanted and not (self.delivered or self.droppable)
