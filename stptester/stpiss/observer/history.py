"""One packet's branch of the trace."""

from dataclasses import dataclass

#: The time of something that has not happened. It is later than any real time, so comparisons need no None.
NEVER_NS = 1 << 62


@dataclass(eq=False)
class PacketHistory:
    """Each state of the branch carries `number` as its packet, and `atoms` beside its own."""

    number: int
    atoms: tuple[str, ...]
