"""A real node as a state machine: each input is tried once, on a copy, and equal copies are one state.

A state's atoms are the node's own step, what it told its application, and what was on the link.
"""

from collections import deque
from collections.abc import Callable, Hashable
from copy import deepcopy
from functools import cache
from typing import NamedTuple

from msgspec.structs import astuple, replace

from stptester.stpiss.model.bounds import packet_atom
from stptester.stpiss.node.lifecycle import Entry, State
from stptester.stpiss.node.node import Node
from stptester.stpiss.node.primitives import Indication, NodeEvent, Request, StatusIndication, Step
from stptester.stpiss.node.semantics import packet_atoms
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.packet import Kind, Packet, Status

Label = frozenset[str]

# fmt: off
PAPER_ATOMS = (
    "tester", "iut", "wait", "msg_req", "snd", "snd_ack", "rcv", "rt", "lt", "ack", "cc", "um", "gm",
    "qos_g", "qos_ng", "err_snd", "err_rcv", "msg_err", "msg_crc_dpd", "cc_err", "rxb_wr", "rxb_del",
    "msg_ind", "disc", "ms_lt", "cb_del", "ub_del", "gb_del", "mb",
)
OWN_ATOMS = (
    "start", "end", "resent", "overdue", "faulty", "foreign", "lost", "corrupted", "delivered", "marked",
    "status_sent", "status_acked", "status_expired",
)
# fmt: on


class LinkPacket(NamedTuple):
    """A packet on the link."""

    data: bytes
    eep: bool
    faulty: bool
    #: Its kind and guarantee; for an ack, `ack` and those of the packet that it acknowledges.
    atoms: Label
    #: `p1`, `p2`, ...: the request that it belongs to. Empty if that cannot be told.
    request_atom: Label

    def with_wrong_crc(self) -> "LinkPacket":
        return self._replace(data=self.data[:-1] + bytes([self.data[-1] ^ 1]), faulty=True)

    def with_eep(self) -> "LinkPacket":
        return self._replace(eep=True, faulty=True)


@cache
def in_order(label: Label) -> tuple[str, ...]:
    """The atoms in reading order: the node, the event, the kind of packet, and last the request's atom."""
    known = [atom for atom in PAPER_ATOMS + OWN_ATOMS if atom in label]
    return (*known, *sorted(label.difference(known)))


def payload_of(number: int) -> bytes:
    """The payload tells packets apart, whatever ids a node gives them. Two bytes suit every kind."""
    return bytes([number, number])


def link_packet_of(sender: Node, data: bytes, acknowledged: Packet | None) -> LinkPacket:
    eep = isinstance(sender, Firmware) and sender.ends_with_eep(data)
    decoded = sender.codec.decode(data, eep, sender.peer)
    subject = acknowledged or decoded.packet
    atoms = packet_atoms(subject.kind, subject.guaranteed) if subject else ()
    faulty = decoded.status is not Status.CORRECT
    return LinkPacket(
        data, eep, faulty, Label((*atoms, "ack") if acknowledged else atoms), _request_atom_of(subject)
    )


def labels_of(
    side: str,
    codec: Codec,
    events: list[NodeEvent],
    sent: LinkPacket | None = None,
    arrived: LinkPacket | None = None,
) -> tuple[Label, ...]:
    """One label for each `Step`; an indication belongs to the step before it."""
    if sent and not events:
        # A defective node may send without reporting a step, but the packet is still on the link.
        events = [Step(("snd_ack" if "ack" in sent.atoms else "snd", *sent.atoms), sent.data)]
    packet = sent or arrived
    common = {side}
    if packet and packet.faulty:
        common.add("err_snd" if sent else "faulty")
    request_on_link = packet.request_atom if packet else Label()
    labels: list[Label] = []
    for event in events:
        match event:
            case Step():
                request = _request_atom_of(codec.decode(event.data).packet) or request_on_link
                labels.append(Label((*common, *event.atoms, *request)))
            case Indication():
                labels[-1] |= {"delivered", "marked"} if event.faulty else {"delivered"}
            case StatusIndication():
                labels[-1] |= {f"status_{event.outcome}"}
    return tuple(labels)


def _request_atom_of(packet: Packet | None) -> Label:
    if packet is None or packet.kind is Kind.ACK or not packet.payload:
        return Label()
    return Label({packet_atom(packet.payload[0])})


class Reaction(NamedTuple):
    labels: tuple[Label, ...]
    after: "Snapshot"
    sent: LinkPacket | None = None


class Snapshot:
    """A node's state. Equal states of one node share a snapshot, so snapshots compare by identity."""

    def __init__(self, node: Node, now_ns: int, cache: "SnapshotCache") -> None:
        self._node = node
        self._now_ns = now_ns
        self._cache = cache
        self._reactions: dict[Hashable, Reaction] = {}
        deadline_ns = node.next_deadline_ns()
        #: How long until its next timer runs out; None if none ever does.
        self.due_in_ns = None if deadline_ns is None else cache.remaining(deadline_ns, now_ns)
        self.owes_ack = bool(node.acks)
        self.empty = not (node.acks or node.entries())

    def request(self, request: Request) -> Reaction:
        return self._react(request, lambda node: node.request(request, self._now_ns))

    def receive(self, packet: LinkPacket) -> Reaction:
        return self._react(
            packet, lambda node: node.receive(packet.data, packet.eep, self._now_ns), arrived=packet
        )

    def wait(self, duration_ns: int) -> Reaction:
        return self._react(duration_ns, lambda node: node.run_timers(self._now_ns + duration_ns), duration_ns)

    def transmit(self) -> Reaction:
        if "transmit" not in self._reactions:
            node = self._copy()
            acknowledged = dict(node.acks)
            data = node.transmit(self._now_ns)
            sent = None if data is None else link_packet_of(node, data, acknowledged.get(data))
            labels = labels_of(self._cache.side, node.codec, _drain(node), sent=sent)
            self._reactions["transmit"] = Reaction(labels, self._cache.snapshot(node, self._now_ns), sent)
        return self._reactions["transmit"]

    def _react(
        self,
        key: Hashable,
        drive: Callable[[Node], object],
        takes_ns: int = 0,
        arrived: LinkPacket | None = None,
    ) -> Reaction:
        if key not in self._reactions:
            node = self._copy()
            drive(node)
            labels = labels_of(self._cache.side, node.codec, _drain(node), arrived=arrived)
            self._reactions[key] = Reaction(labels, self._cache.snapshot(node, self._now_ns + takes_ns))
        return self._reactions[key]

    def _copy(self) -> Node:
        node = self._node
        unchanging = (
            node.codec,
            node.matcher,
            node.timing,
            node.profile,
            *(entry.packet for entry in node.entries()),
        )
        return deepcopy(node, {id(part): part for part in unchanging})


class SnapshotCache:
    """The snapshots of one node, with one snapshot for each distinct state."""

    def __init__(self, side: str, longest_timer_ns: int) -> None:
        self.side = side
        self._longest_timer_ns = longest_timer_ns
        self._snapshots: dict[Hashable, Snapshot] = {}

    def snapshot(self, node: Node, now_ns: int) -> Snapshot:
        key = self._fingerprint(node, now_ns)
        if key not in self._snapshots:
            self._snapshots[key] = Snapshot(node, now_ns, self)
        return self._snapshots[key]

    def remaining(self, deadline_ns: int, now_ns: int) -> int | None:
        return None if deadline_ns - now_ns > self._longest_timer_ns else deadline_ns - now_ns

    def _fingerprint(self, node: Node, now_ns: int) -> Hashable:
        """All of the node's attributes, those of a defective subclass included.

        Deadlines are made relative to now, and queue positions (`turn`) become ranks, so that states
        which differ only in absolute values are equal.
        """
        turns = sorted(entry.turn for entry in node.entries())

        def frozen(value: object) -> Hashable:
            match value:
                case Entry(state=State.FREED):
                    return value.tag
                case Entry():
                    timers = (value.expires_ns, value.resend_ns)
                    remaining = [self.remaining(each, now_ns) for each in timers if each is not None]
                    rank = sum(turn < value.turn for turn in turns)
                    return (*astuple(replace(value, expires_ns=0, resend_ns=None, turn=rank)), *remaining)
                case dict():
                    return frozenset((key, frozen(each)) for key, each in value.items())
                case list() | deque():
                    return tuple(map(frozen, value))
                case set():
                    return frozenset(value)
            return value

        return frozen({**vars(node), "turns": None, "index": None})


def _drain(node: Node) -> list[NodeEvent]:
    return list(iter(node.next_event, None))
