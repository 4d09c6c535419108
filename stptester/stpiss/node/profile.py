"""The ways in which conforming nodes may differ from each other."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from stptester.stpiss.wire.packet import Kind

MAX_BUFFER_PACKETS = 4096

Room = Annotated[int, Meta(ge=1, le=MAX_BUFFER_PACKETS)]
PriorityName = Literal[
    "ack", "command", "resent-command", "urgent", "resent-urgent", "resent-general", "general"
]
#: The highest first.
USUAL_PRIORITY: tuple[PriorityName, ...] = get_args(PriorityName)


class BufferSizes(Struct, frozen=True, forbid_unknown_fields=True):
    """In packets."""

    command: Room = 8
    urgent: Room = 8
    general: Room = 8

    @classmethod
    def each(cls, packets: int) -> "BufferSizes":
        return cls(packets, packets, packets)

    def of(self, kind: Kind | None) -> int:
        """What has no buffer of its own gets the smallest."""
        packets: int = getattr(self, kind or "", 0) or min(self.command, self.urgent, self.general)
        return packets

    @property
    def largest(self) -> int:
        return max(self.command, self.urgent, self.general)

    @property
    def total(self) -> int:
        return self.command + self.urgent + self.general


class Profile(Struct, frozen=True):
    room: BufferSizes = BufferSizes()
    priority: tuple[PriorityName, ...] = USUAL_PRIORITY
    #: The first one included; None for as many as the lifetime allows.
    max_sendings: int | None = None
    resend_may_change: tuple[str, ...] = ()

    def place(self, kind: Kind, *, resent: bool = False) -> int:
        """0 for what leaves first."""
        return self.priority.index("resent-" + kind if resent else kind)
