"""What a simulated device runs: the reference node, plus the habits of a real unit."""

from spwlink import Item
from stptester.stpiss.node.node import Node
from stptester.stpiss.wire.packet import Kind


class Firmware(Node):
    """The ordinary, conforming device. Defects and oddities are subclasses."""

    console_delay_ns = 0
    noisy_console = False
    sends_telemetry = False

    def reaction_ns(self, item: Item) -> int:
        """How long the device takes to notice a packet, a code or a console line."""
        return min(self.timing.ack_within, self.timing.resend // 2) // 100

    def notices_ns(self, item: Item, now_ns: int) -> int:
        return now_ns + self.reaction_ns(item)

    def link_restarted(self) -> None:
        """The reference node carries on as if nothing had happened."""

    def ends_with_eep(self, data: bytes) -> bool:
        return False

    def is_data(self, data: bytes) -> bool:
        return self.codec.kind_of(data) is not Kind.ACK
