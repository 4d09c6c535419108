"""A real node as a state machine: each input is tried once, on a copy, and equal copies are one state."""

from collections import deque
from collections.abc import Callable, Hashable
from copy import deepcopy
from typing import NamedTuple

from msgspec.structs import astuple, replace

from stptester.stpiss.explore.world.labels import Label, LinkPacket, labels_of, link_packet_of
from stptester.stpiss.node.lifecycle import Entry, State
from stptester.stpiss.node.node import Node
from stptester.stpiss.node.primitives import NodeEvent, Request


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
