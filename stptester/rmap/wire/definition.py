"""What a command and a reply are, as Construct `Struct`s.

They parse any values, right or wrong. In building, a CRC that is left out is made right. The codec has a
fast path for the link's traffic, and a property test holds the two equal.
"""

from collections.abc import Callable

import anycrc
from construct import (
    Bytes,
    BytesInteger,
    Default,
    GreedyBytes,
    If,
    Int8ub,
    Int16ub,
    Int24ub,
    OffsettedEnd,
    Optional,
    RawCopy,
    Select,
    Struct,
    this,
)

from stptester.rmap.wire.packet import ADDRESS_BITS, REPLY_ADDRESS_WORDS, WRITE, carries_data

crc: Callable[[bytes], int] = anycrc.CRC(width=8, poly=0x07, init=0, refin=True, refout=True, xorout=0).calc

_COMMAND_HEADER = Struct(
    "target" / Int8ub,
    "protocol" / Int8ub,
    "instruction" / Int8ub,
    "key" / Int8ub,
    "reply_address" / Bytes(4 * (this.instruction & REPLY_ADDRESS_WORDS)),
    "initiator" / Int8ub,
    "transaction" / Int16ub,
    "address" / BytesInteger(ADDRESS_BITS // 8),
    "length" / Int24ub,
)
_REPLY_HEADER = Struct(
    "initiator" / Int8ub,
    "protocol" / Int8ub,
    "instruction" / Int8ub,
    "status" / Int8ub,
    "target" / Int8ub,
    "transaction" / Int16ub,
    "reserved" / If(this.instruction & WRITE == 0, Int8ub),
    "length" / If(this.instruction & WRITE == 0, Int24ub),
)
_HEADER_CRC = Default(Int8ub, lambda packet: crc(packet.header.data))
_DATA_CRC = Optional(Default(Int8ub, lambda packet: crc(packet.data)))

COMMAND_STRUCT = Struct(
    "header" / RawCopy(_COMMAND_HEADER),
    "header_crc" / _HEADER_CRC,
    "data" / Select(Bytes(this.header.value.length), GreedyBytes),
    "data_crc" / If(lambda packet: carries_data(packet.header.value["instruction"]), _DATA_CRC),
)
REPLY_STRUCT = Struct(
    "header" / RawCopy(_REPLY_HEADER),
    "header_crc" / _HEADER_CRC,
    "data" / Optional(OffsettedEnd(-1, GreedyBytes)),
    "data_crc" / If(this.header.value.instruction & WRITE == 0, _DATA_CRC),
)
