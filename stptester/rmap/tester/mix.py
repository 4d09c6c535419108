"""Random steps for the soak scenario."""

from random import Random
from typing import get_args

from stptester.rmap.tester.steps import Command, OperationName, Pattern, Size
from stptester.rmap.wire.faults import FAULTS
from stptester.settings import Hex

_OPERATIONS: tuple[OperationName, ...] = get_args(OperationName)
_PATTERNS: tuple[Pattern, ...] = (*get_args(Pattern), "random", "random", "random")


def draw_step(random: Random, word: int) -> Command:
    """Drawn without regard to the bench, but for its word; the planner drops what it cannot do."""
    faulty = random.random() < 0.4
    sizes: list[Size] = ["usual", word * random.randint(1, 4), word * random.randint(1, 96 // word)]
    reply_address = Hex(
        bytes(random.choice((0, random.getrandbits(8))) for _ in range(random.randint(1, 12)))
    )
    return Command(
        (random.choice(_OPERATIONS),),
        length=(random.choice(sizes),),
        increment=(random.random() < 0.85,),
        reply=(random.random() < 0.85,),
        fault=(random.choice(list(FAULTS)) if faulty else "none",),
        data=(random.choice(_PATTERNS),),
        offset=(word * random.randrange(64 // word),),
        reply_address=(reply_address if random.random() < 0.2 else None,),
        initiator=(random.randint(0x20, 0xFE) if random.random() < 0.2 else None,),
    )
