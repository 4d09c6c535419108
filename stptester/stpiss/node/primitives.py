"""The service primitives between a node and its application, named as in the paper."""

from enum import StrEnum

from msgspec import Struct

from stptester.stpiss.wire.packet import Kind


class Request(Struct, frozen=True):
    """STP_Message.req"""

    tag: int
    kind: Kind
    guaranteed: bool
    destination: int
    application: int
    payload: bytes


class Indication(Struct, frozen=True):
    """STP_Message.ind"""

    kind: Kind
    faulty: bool
    application: int
    payload: bytes
    guaranteed: bool = False


class Outcome(StrEnum):
    SENT = "sent"
    ACKED = "acked"
    EXPIRED = "expired"


class StatusIndication(Struct, frozen=True):
    """STP_MessageStatus.ind: a packet left its buffer, and why."""

    tag: int
    outcome: Outcome


class BufferIndication(Struct, frozen=True):
    """STP_MessageBuffer.ind: the free space in a transmit buffer changed."""

    kind: Kind
    free_packets: int


class CodeIndication(Struct, frozen=True):
    """A SpaceWire control code arrived."""

    value: int


class Step(Struct, frozen=True):
    """One step of a node, with the paper's atoms, and the bytes of the packet that it concerns."""

    atoms: tuple[str, ...]
    data: bytes


NodeEvent = Indication | StatusIndication | BufferIndication | CodeIndication | Step
