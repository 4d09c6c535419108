"""Random steps for the soak scenario."""

from random import Random
from typing import Literal

from stptester.stpiss.node.profile import BufferSizes
from stptester.stpiss.tester.steps import Burst, DataKind, Request, Send, Size, Step
from stptester.stpiss.wire.faults import FAULTS, WRONG_FIELDS
from stptester.stpiss.wire.packet import Kind

_KINDS: tuple[DataKind, ...] = ("command", "urgent", "general")
_SIZES: tuple[Size, ...] = ("usual", "usual", "usual", "usual", "odd", "odd", 33, 256, "largest")
_SEQUELS: tuple[Literal["nothing", "correct"], ...] = ("nothing", "correct")


def draw_step(random: Random, room: BufferSizes) -> Step:
    """Drawn without regard to the bench; the planner drops what it cannot do."""
    kind, guaranteed = (random.choice(_KINDS),), (random.random() < 0.7,)
    size = ("usual" if kind == ("command",) else random.choice(_SIZES),)
    match random.choices(
        ("send", "fault", "together", "request", "lose", "mislead", "burst"), (8, 8, 2, 4, 2, 2, 1)
    )[0]:
        case "send":
            return Send(kind, guaranteed, size, repeat=int(guaranteed[0] and random.random() < 0.1))
        case "fault":
            return Send(kind, guaranteed, size, (random.choice(list(FAULTS)),), then=random.choice(_SEQUELS))
        case "together":
            return Send(
                kind, guaranteed, count=random.randint(1, min(room.of(Kind(kind[0])), 8)), together=True
            )
        case "request":
            return Request(kind, guaranteed, size)
        case "lose":
            return Request(kind, ignore=(random.randint(1, 2),))
        case "mislead":
            return Request(kind, wrong_ack=(random.choice([*WRONG_FIELDS, "crc-last", "eep"]),))
    return Burst("general", guaranteed[0])
