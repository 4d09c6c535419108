"""What a simulated device runs: the reference node, plus the habits of a real unit.

Defects and oddities are subclasses of `Firmware`.
"""

from spwlink import Item
from stptester.bench.defects import Catalogue
from stptester.stpiss.node.lifecycle import Entry, Input
from stptester.stpiss.node.node import Node
from stptester.stpiss.wire.packet import Kind


class Firmware(Node):
    """Follows the reference node, and has no odd habit."""

    console_delay_ns = 0
    noisy_console = False
    sends_telemetry = False

    def reaction_ns(self, item: Item) -> int:
        """How long the device takes to notice a packet, a code or a console line."""
        return min(self.timing.ack_within, self.timing.resend // 2) // 100

    def notices_ns(self, item: Item, now_ns: int) -> int:
        return now_ns + self.reaction_ns(item)

    def apply(self, entry: Entry, happened: Input, now_ns: int) -> None:
        if happened is Input.RESEND_TIMER and self.profile.resend_may_change:
            entry.data = self._counted_up(entry.data)
        super().apply(entry, happened, now_ns)

    def _counted_up(self, data: bytes) -> bytes:
        """The fields that a resend may change count the resends, as far as they can."""
        shape = self.codec.shape_of(data)
        counts = {
            field.name: min((field.read(data) or 0) + 1, (1 << field.width) - 1)
            for field in shape.fields
            if field.name in self.profile.resend_may_change
        }
        return shape.seal(shape.body(data), counts)

    def link_restarted(self) -> None:
        """The reference node carries on as if nothing had happened."""

    def ends_with_eep(self, data: bytes) -> bool:
        return False

    def is_data(self, data: bytes) -> bool:
        return self.codec.kind_of(data) is not Kind.ACK


#: The modules of `defects` fill it.
DEFECTS = Catalogue[Firmware]()
defect = DEFECTS.register
