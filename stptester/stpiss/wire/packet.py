"""A packet apart from its bytes, and what a receiver makes of the bytes that it gets."""

from enum import StrEnum

import msgspec


class Kind(StrEnum):
    COMMAND = "command"
    URGENT = "urgent"
    GENERAL = "general"
    ACK = "ack"


class Packet(msgspec.Struct, frozen=True, gc=False):
    """A field that the layout lacks decodes as None, and None encodes as 0."""

    kind: Kind
    destination: int | None
    source: int | None
    application: int | None
    packet_id: int | None
    guaranteed: bool | None = False
    payload: bytes = b""
    #: Values to send in header fields, by name, in place of the usual ones. Decoding leaves it empty.
    fields: tuple[tuple[str, int], ...] = ()


class Status(StrEnum):
    CORRECT = "correct"
    FAULTY = "faulty"
    FOREIGN = "foreign"


class Fault(StrEnum):
    """The first four make a packet foreign, the others faulty."""

    SHORT = "short"
    DESTINATION = "destination"
    PROTOCOL = "protocol"
    KIND = "kind"
    EEP = "eep"
    HEADER_CRC = "header-crc"
    RESERVED = "reserved"
    LENGTH = "length"
    SIZE = "size"
    CRC = "crc"


class Decoded(msgspec.Struct, frozen=True, gc=False):
    """`faults` has all that apply, in the order of `Fault`. `packet` is None only for SHORT and KIND."""

    status: Status
    faults: tuple[Fault, ...]
    packet: Packet | None
