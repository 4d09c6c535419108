"""The life of a packet in a transmit buffer, as an extended state machine."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from stptester.stpiss.wire.packet import Packet


class State(Enum):
    QUEUED = auto()
    AWAITING_ACK = auto()
    RESEND_DUE = auto()
    FREED = auto()


class Input(Enum):
    TRANSMITTED = auto()
    ACK = auto()
    RESEND_TIMER = auto()
    LIFETIME_TIMER = auto()


class Action(Enum):
    START_RESEND_TIMER = auto()
    QUEUE_RESEND = auto()
    REPORT_SENT = auto()
    REPORT_ACKED = auto()
    REPORT_EXPIRED = auto()


class Entry(Struct, eq=False):
    """A packet in a transmit buffer, with the machine's variables."""

    tag: int
    packet: Packet
    data: bytes
    expires_ns: int
    #: Its place in line within its priority.
    turn: int
    state: State = State.QUEUED
    resend_ns: int | None = None
    #: How many more times it may be sent; None for no limit.
    sendings_left: int | None = None


class Transition(NamedTuple):
    state: State
    input: Input
    guard: Callable[[Entry], bool]
    action: Action
    target: State


def _always(_: Entry) -> bool:
    return True


def _guaranteed(entry: Entry) -> bool:
    return bool(entry.packet.guaranteed)


def _plain(entry: Entry) -> bool:
    return not entry.packet.guaranteed


TRANSITIONS = (
    Transition(State.QUEUED, Input.TRANSMITTED, _plain, Action.REPORT_SENT, State.FREED),
    Transition(State.QUEUED, Input.TRANSMITTED, _guaranteed, Action.START_RESEND_TIMER, State.AWAITING_ACK),
    Transition(State.QUEUED, Input.LIFETIME_TIMER, _always, Action.REPORT_EXPIRED, State.FREED),
    Transition(State.AWAITING_ACK, Input.ACK, _always, Action.REPORT_ACKED, State.FREED),
    Transition(State.AWAITING_ACK, Input.RESEND_TIMER, _always, Action.QUEUE_RESEND, State.RESEND_DUE),
    Transition(State.AWAITING_ACK, Input.LIFETIME_TIMER, _always, Action.REPORT_EXPIRED, State.FREED),
    Transition(State.RESEND_DUE, Input.TRANSMITTED, _always, Action.START_RESEND_TIMER, State.AWAITING_ACK),
    Transition(State.RESEND_DUE, Input.ACK, _always, Action.REPORT_ACKED, State.FREED),
    Transition(State.RESEND_DUE, Input.LIFETIME_TIMER, _always, Action.REPORT_EXPIRED, State.FREED),
)


def transition_for(entry: Entry, happened: Input) -> Transition | None:
    """None where the input is ignored, as an ack is for a packet that was never sent."""
    for row in TRANSITIONS:
        if row.state is entry.state and row.input is happened and row.guard(entry):
            return row
    return None
