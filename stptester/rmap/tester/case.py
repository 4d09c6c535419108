"""One test command, good or faulty, and the place in scratch where it is tried.

0       8          16      32        32 + size    + 16
| guard | recovery | guard | the command's bytes | guard |
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from spwlink import Packet
from stptester.rmap.tester.commands import GRAIN, Commands, padded
from stptester.rmap.tester.guard import Guard
from stptester.rmap.tester.steps import PATTERNS, Bare
from stptester.rmap.wire.codec import crc, encode_command
from stptester.rmap.wire.faults import WrongValues, spoil
from stptester.rmap.wire.packet import Command, Operation

RECOVERY = range(8, 16)
FIRST_PLACE = 32
GUARD_BYTES = 16

# Below RMAP's own id, above it, and one bit off.
# Not 0 or 2, which a node may serve: they stand for an extended id, and for CCSDS packets.
_NEIGHBOURING_PROTOCOLS = (0x03, 0x81)
_NO_ZEROS = bytes([0x80, *range(1, 256)])


class Case(NamedTuple):
    operation: Operation
    size: int
    increment: bool = True
    reply: bool = True
    faults: tuple[str, ...] = ()
    #: A pattern, or the data in hex.
    data: str = "random"
    offset: int = 0
    reply_address: bytes | None = None
    initiator: int | None = None
    transaction: int | None = None
    #: Which of the fault's forms.
    form: int = 0
    times: int = 1
    #: If the command goes out with nothing around it, the step that has its further keys.
    bare: Bare | None = None

    @property
    def place(self) -> range:
        return range(FIRST_PLACE + self.offset, FIRST_PLACE + self.offset + self.size)

    @property
    def watched(self) -> range:
        """The place, its guards, and all before them. A bare command has its place alone."""
        if self.bare:
            return self.place
        end = self.place.stop + GUARD_BYTES
        return range(end + -end % GRAIN)

    @property
    def named(self) -> range:
        """What a careless target could touch: an RMW's length is twice its size, and faults add bytes."""
        return range(self.place.start, self.place.stop + GUARD_BYTES)

    @property
    def has_own_address(self) -> bool:
        return self.bare is not None and self.bare.address is not None

    def each(self, area_bytes: int) -> Iterator["Case"]:
        """One for each of `times`. A stride that reaches the end of scratch begins again."""
        stride = self.bare.stride if self.bare else 0
        places = max(area_bytes - self.named.stop, 0) // stride + 1 if stride else 1
        return (self._replace(offset=self.offset + at % places * stride) for at in range(self.times))

    def command(self, commands: Commands, old: bytes, random: Random, transaction: int) -> Command:
        """Without its faults. `old` is what the place holds."""
        data = self._data(commands, old, random)
        command = commands.at(
            self.operation, self.place.start, data, increment=self.increment, reply=self.reply
        )
        if self.bare:
            given = {key: getattr(self.bare, key) for key in ("address", "key", "target")}
            command = replace(command, **{key: value for key, value in given.items() if value is not None})
        return replace(
            command,
            reply_address=command.reply_address if self.reply_address is None else padded(self.reply_address),
            initiator=self.initiator or command.initiator,
            transaction=transaction if self.transaction is None else self.transaction,
        )

    def forms(self, command: Command, commands: Commands, guard: Guard) -> list[Packet]:
        bench = commands.bench
        wrong = WrongValues(
            bench.rmap.wrong_key,
            bench.rmap.wrong_address,
            bench.rmap.forbidden,
            bench.rmap.failing,
            (bench.device.foreign_protocol, *_NEIGHBOURING_PROTOCOLS * bench.link.direct),
            harmless=lambda data: not guard.why_harmful(data),
        )
        return spoil(command, self.faults, wrong)

    def _data(self, commands: Commands, old: bytes, random: Random) -> bytes:
        if self.data not in PATTERNS:
            return bytes.fromhex(self.data)
        if self.data == "zero-crc" and self.size:
            data = self._replace(data="random")._data(commands, old, random)[:-1]
            return data + crc(data).to_bytes()
        if self.operation is Operation.RMW:
            # In each byte the lowest bit changes, and the highest would if the mask were ignored.
            mask = bytes(bits & 0x7F | 1 for bits in random.randbytes(self.size))
            masks = {"zeros": bytes(self.size), "ones": b"\xff" * self.size}
            return bytes(byte ^ (random.getrandbits(8) | 0x81) for byte in old) + masks.get(self.data, mask)
        if self.data == "random":
            return unlike(old, random)
        header = encode_command(commands.sample(Operation.READ, GRAIN))
        return ({"zeros": b"\0", "ones": b"\xff"}.get(self.data, header) * self.size)[: self.size]


def unlike(old: bytes, random: Random) -> bytes:
    """Random bytes, each other than the old one, so that storing any of them shows."""
    changes = random.randbytes(len(old)).translate(_NO_ZEROS)
    return (int.from_bytes(old) ^ int.from_bytes(changes)).to_bytes(len(old))
