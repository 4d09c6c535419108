"""Faulty commands, built on purpose from a correct one. A fault may have several forms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from spwlink import Packet
from stptester.rmap.wire.codec import EXTENDED_ID, crc, encode_command, encode_header, sealed
from stptester.rmap.wire.packet import COMMAND_CODE, ECHOED_BITS, INVALID_CODES, Command, Operation

# Not zero: a CRC of this kind still holds when a zero byte follows it.
_SURPLUS = b"\xa5\x5a\xc3\x3c\x96\x69\xe1\x1e"
_WRONG_RMW_LENGTHS = (1, 3, 5, 7, 9, 10, 12, 16)

#: Faults that lie in the kind or the length of a well-formed command.
EXCESSES = {
    "unsupported": "a kind of command that the bench's `commands` lacks",
    "over-limit": "a length outside the bench's limits",
    "overrun": "a verified write beyond the bench's verify_buffer",
}


@dataclass(frozen=True)
class WrongValues:
    """What a target must refuse or ignore. None is a value that the bench file does not give."""

    key: int | None
    target: int | None
    address: int | None
    failing: int | None
    protocols: tuple[int, ...]
    #: Whether a packet may be sent. Where it may not, a harmless one with the same fault stands in.
    harmless: Callable[[bytes], bool]


def _with(command: Command, field: str, value: int | None) -> list[Command]:
    return [] if value is None else [replace(command, **{field: value})]


def _of_types(command: Command, *types: int) -> list[Command]:
    return [replace(command, instruction=each << 6 | command.instruction & ECHOED_BITS) for each in types]


def _invalid_codes(command: Command) -> list[Command]:
    """From a read: with data behind it, an invalid code would be two errors."""
    others = command.instruction & ~COMMAND_CODE
    codes = [code for code in INVALID_CODES if command.operation is Operation.READ]
    return [replace(command, instruction=others | code) for code in codes]


def _wrong_rmw_lengths(command: Command) -> list[Command]:
    lengths = _WRONG_RMW_LENGTHS if command.operation is Operation.RMW else ()
    # The mask is all ones, so that a target which goes ahead changes memory.
    data = [(command.data[:1] * (length // 2)).ljust(length, b"\xff") for length in lengths]
    return [replace(command, length=len(each), data=each) for each in data]


_FIELDS: dict[str, tuple[str, Callable[[Command, WrongValues], list[Command]]]] = {
    "protocol": ("another protocol id", lambda c, wrong: [replace(c, protocol=p) for p in wrong.protocols]),
    "reserved-type": ("packet type 10, and 11", lambda c, _: _of_types(c, 0b10, 0b11)),
    "reply-type": ("packet type 00, as of a reply", lambda c, _: _of_types(c, 0b00)),
    "invalid-code": ("each of the five invalid command codes, in a read", lambda c, _: _invalid_codes(c)),
    "key": ("the bench's wrong_key", lambda c, wrong: _with(c, "key", wrong.key)),
    "logical-address": ("the bench's wrong_address", lambda c, wrong: _with(c, "target", wrong.target)),
    "forbidden": ("the bench's forbidden address", lambda c, wrong: _with(c, "address", wrong.address)),
    "failing": ("the bench's failing address", lambda c, wrong: _with(c, "address", wrong.failing)),
    "rmw-length": ("an RMW length that is odd, or over 8", lambda c, _: _wrong_rmw_lengths(c)),
}


@dataclass(frozen=True)
class _Parts:
    """A packet to spoil further."""

    header: bytes
    body: bytes
    carries_data: bool
    wrong: WrongValues

    def extended_ids(self) -> list[Packet]:
        """With a header CRC that covers the two further bytes, and with one that leaves them out."""
        header = self.header[:1] + EXTENDED_ID + self.header[2:]
        return [Packet(each + self.body) for each in (sealed(header[:-1]), header)]

    def header_cuts(self, eep: bool) -> list[Packet]:
        return [Packet(self.header[:size], eep) for size in range(1, len(self.header))]

    def header_flips(self) -> list[Packet]:
        packets = []
        for index in range(len(self.header)):
            flipped = _flip(self.header, index, 1 << (3 * index + 1) % 8)
            if not self.wrong.harmless(flipped + self.body):
                flipped = self.header[:-1] + crc(flipped[:-1]).to_bytes()
            packets.append(Packet(flipped + self.body))
        return packets

    def with_bodies(self, *bodies: bytes, eep: bool = False) -> list[Packet]:
        return [Packet(self.header + body, eep) for body in dict.fromkeys(bodies) if self.carries_data]

    def data_flips(self) -> list[Packet]:
        """In the CRC and, if there is data, in its first and last byte."""
        if not self.carries_data:
            return []
        last = len(self.body) - 1
        places = (last, 0x01), (last, 0x80), (0, 0x80), (max(last - 1, 0), 0x01)
        return self.with_bodies(*(_flip(self.body, index, mask) for index, mask in places))

    def cut_data(self, eep: bool) -> list[Packet]:
        sizes = 1, len(self.body) // 2, len(self.body) - 2, len(self.body) - 1
        return self.with_bodies(*(self.body[:size] for size in sizes if 0 < size < len(self.body)), eep=eep)

    def surplus(self) -> list[Packet]:
        """After the end and, as from a sender with a wrong length, before a CRC over all."""
        extras = _SURPLUS[:1], b"\0", _SURPLUS
        packets = [Packet(self.header + self.body + extra) for extra in extras]
        return packets + self.with_bodies(sealed(self.body[:-1] + _SURPLUS))


_BYTES: dict[str, tuple[str, Callable[[_Parts], list[Packet]]]] = {
    "extended-protocol": ("the extended protocol id 0x0001 in place of RMAP's id", _Parts.extended_ids),
    "header-cut": ("cut after each byte of the header but the last", lambda p: p.header_cuts(eep=False)),
    "header-cut-eep": ("the same, ended by EEP", lambda p: p.header_cuts(eep=True)),
    "header-bit": ("a flipped bit in each byte of the header", _Parts.header_flips),
    "header-eep": ("EEP straight after the header", lambda p: [Packet(p.header, eep=True)]),
    "data-crc": ("a flipped bit in the data CRC, or in the data", _Parts.data_flips),
    "header-only": ("EOP straight after the header of a write or an RMW", lambda p: p.with_bodies(b"")),
    "data-cut": ("EOP in the data, and before the data CRC", lambda p: p.cut_data(eep=False)),
    "data-cut-eep": ("the same, ended by EEP", lambda p: p.cut_data(eep=True)),
    "final-eep": (
        "EEP in place of the EOP after a right data CRC",
        lambda p: p.with_bodies(p.body, eep=True),
    ),
    "surplus": ("1 or 8 bytes too many", _Parts.surplus),
}

FAULTS = {name: recipe[0] for name, recipe in (_FIELDS | _BYTES).items()}


def spoil(command: Command, faults: Sequence[str], wrong: WrongValues) -> list[Packet]:
    """Every form of the command with all these faults; none if it cannot have one of them.

    Of several faults, only the last takes all its forms.
    """
    commands = [command]
    for name in faults:
        if name in _FIELDS and commands:
            commands = _FIELDS[name][1](commands[0], wrong)
    packets = [Packet(encode_command(each)) for each in commands]
    for name in faults:
        if name in _BYTES and packets:
            data, size = packets[0].data, len(encode_header(commands[0]))
            packets = _BYTES[name][1](_Parts(data[:size], data[size:], commands[0].carries_data, wrong))
    return packets


def _flip(data: bytes, index: int, mask: int) -> bytes:
    return data[:index] + (data[index] ^ mask).to_bytes() + data[index + 1 :]
