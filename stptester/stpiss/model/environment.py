"""Two nodes, their applications and the link between them: everything that can happen next."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from stptester.stpiss.model.bounds import INFINITE_TIMER_FACTOR, SIDES, Bounds, packet_atom
from stptester.stpiss.model.node_states import (
    Label,
    LinkPacket,
    Reaction,
    Snapshot,
    SnapshotCache,
    payload_of,
)
from stptester.stpiss.node.node import Node
from stptester.stpiss.node.primitives import Request
from stptester.stpiss.node.semantics import packet_atoms
from stptester.stpiss.timing import LIFETIME_OF

_TESTER, _DEVICE = range(2)
_APPLICATION = 1
_STATUSES = Label({"status_sent", "status_acked", "status_expired"})


class World(NamedTuple):
    """The state of the whole system."""

    #: The tester and the device.
    nodes: tuple[Snapshot, Snapshot]
    #: The packet on the link from each of them, if any. Each direction carries one at a time.
    in_flight: tuple[LinkPacket | None, LinkPacket | None]
    #: For each request, the time left until it must expire; None once its status has been reported.
    lifetimes: tuple[int | None, ...]


class Move(NamedTuple):
    """The labels of one or more consecutive Kripke states, and the world after the last of them."""

    labels: tuple[Label, ...]
    world: World


class Environment:
    def __init__(self, bounds: Bounds, tester: Node, device: Node) -> None:
        self._bounds = bounds
        self._timers = bounds.timing.timers()
        self._addresses = tester.address, device.address
        self._packet_atoms = bounds.packet_atoms
        longest_timer_ns = INFINITE_TIMER_FACTOR * max(self._timers.values())
        nodes = (
            SnapshotCache("tester", longest_timer_ns).snapshot(tester, 0),
            SnapshotCache("iut", longest_timer_ns).snapshot(device, 0),
        )
        self.start = Move((Label({"start"}),), World(nodes, (None, None), ()))

    def moves(self, world: World) -> list[Move]:
        """Empty in a deadlock. A run that has served all its requests goes to `end`, which loops."""
        traffic = [
            move
            for side in (_TESTER, _DEVICE)
            for move in (
                self._arrivals(world, side) if world.in_flight[side] else self._transmissions(world, side)
            )
        ]
        moves = traffic + list(self._requests(world))
        # No timer runs out while an ack is queued, or resends would let the queue of acks grow for ever.
        if not traffic or (self._bounds.delay and not any(node.owes_ack for node in world.nodes)):
            moves += self._timeouts(world)
        if not moves and all(node.empty for node in world.nodes):
            return [Move((Label({"end"}),), world)]
        return [self._mark_overdue(move) for move in moves]

    def _requests(self, world: World) -> Iterator[Move]:
        bounds, number = self._bounds, len(world.lifetimes) + 1
        if number > bounds.packets:
            return
        for sender, kind, guaranteed in product(bounds.senders, bounds.kinds, bounds.guarantees):
            side = SIDES.index(sender)
            peer = self._addresses[1 - side]
            request = Request(number, kind, guaranteed, peer, _APPLICATION, payload_of(number))
            labels, after = _with_reaction(world, side, world.nodes[side].request(request))
            if side == _DEVICE:
                asked = Label(("tester", "wait", packet_atom(number), *packet_atoms(kind, guaranteed)))
                labels = (asked, *labels)
            yield Move(labels, after._replace(lifetimes=(*world.lifetimes, self._timers[LIFETIME_OF[kind]])))

    def _transmissions(self, world: World, side: int) -> Iterator[Move]:
        reaction = world.nodes[side].transmit()
        if (packet := reaction.sent) is None:
            return
        labels, after = _with_reaction(world, side, reaction)
        yield Move(labels, _with_in_flight(after, side, packet))
        # As in the paper, the tester injects faults into its own messages and commands, on any link.
        if side == _TESTER and "ack" not in packet.atoms:
            with_error = tuple(label | {"err_snd"} for label in labels)
            for faulty in (packet.with_wrong_crc(), packet.with_eep()):
                yield Move(with_error, _with_in_flight(after, side, faulty))

    def _arrivals(self, world: World, sender: int) -> Iterator[Move]:
        packet, receiver = world.in_flight[sender], 1 - sender
        assert packet is not None
        cleared, atoms = _with_in_flight(world, sender, None), packet.atoms | packet.request_atom
        yield _with_reaction(cleared, receiver, world.nodes[receiver].receive(packet))
        if receiver == _TESTER and "ack" not in packet.atoms:
            yield Move((atoms | {"tester", "rcv", "err_rcv"},), cleared)
        if self._bounds.loss:
            yield Move((atoms | {"lost"},), cleared)
        if self._bounds.corruption and not packet.faulty:
            reaction = world.nodes[receiver].receive(packet.with_wrong_crc())
            labels, after = _with_reaction(cleared, receiver, reaction)
            yield Move((atoms | {"corrupted"}, *labels), after)

    def _timeouts(self, world: World) -> Iterator[Move]:
        """The clock jumps to the next deadline of either node."""
        passed_ns = min((node.due_in_ns for node in world.nodes if node.due_in_ns is not None), default=None)
        if passed_ns is None:
            return
        tester, device = (node.wait(passed_ns) for node in world.nodes)
        lifetimes = tuple(left and max(left - passed_ns, 0) for left in world.lifetimes)
        # A defective node may let a timer run out without a step.
        labels = tester.labels + device.labels or (Label(),)
        yield Move(labels, World((tester.after, device.after), world.in_flight, lifetimes))

    def _mark_overdue(self, move: Move) -> Move:
        """`overdue` comes from the environment's clock, since a node that never expires would not say so."""
        labels, lifetimes = list(move.labels), list(move.world.lifetimes)
        for index, label in enumerate(labels):
            if "snd" in label and lifetimes[self._request_index(label)] == 0:
                labels[index] |= {"overdue"}
            if not _STATUSES.isdisjoint(label):
                lifetimes[self._request_index(label)] = None
        return Move(tuple(labels), World(move.world.nodes, move.world.in_flight, tuple(lifetimes)))

    def _request_index(self, label: Label) -> int:
        return next(index for index, atom in enumerate(self._packet_atoms) if atom in label)


def _with_reaction(world: World, side: int, reaction: Reaction) -> Move:
    tester, device = world.nodes
    nodes = (reaction.after, device) if side == _TESTER else (tester, reaction.after)
    return Move(reaction.labels, World(nodes, world.in_flight, world.lifetimes))


def _with_in_flight(world: World, side: int, packet: LinkPacket | None) -> World:
    in_flight = (packet, world.in_flight[_DEVICE]) if side == _TESTER else (world.in_flight[_TESTER], packet)
    return World(world.nodes, in_flight, world.lifetimes)
