"""Explores the real tester and device nodes, breadth first, into a Kripke structure."""

from dataclasses import dataclass

from stptester.errors import InputError
from stptester.stpiss.model.bounds import Bounds
from stptester.stpiss.model.environment import Environment, Move, World
from stptester.stpiss.model.node_states import Label
from stptester.stpiss.node.node import Node
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.build import build_firmware


@dataclass(frozen=True)
class Exploration:
    """States are numbered in the order in which they were found, so the initial one is 0."""

    labels: list[Label]
    successors: list[list[int]]
    #: Each state's predecessor on a shortest path from the initial state.
    parents: list[int]

    @property
    def transitions(self) -> int:
        return sum(map(len, self.successors))

    @property
    def depth(self) -> int:
        """The most steps that it takes to reach a state."""
        return len(self.path_to(len(self.labels) - 1)) - 1

    @property
    def deadlocks(self) -> list[int]:
        return [state for state, successors in enumerate(self.successors) if not successors]

    def path_to(self, state: int) -> list[int]:
        path = [state]
        while path[-1]:
            path.append(self.parents[path[-1]])
        return path[::-1]


def state_name(state: int) -> str:
    return f"s{state}"


def build_device(bounds: Bounds, defect: str | None = None) -> Node:
    return build_firmware(Bench(timing=bounds.timing), defect=defect)


def explore(bounds: Bounds, device: Node, max_states: int) -> Exploration:
    """`device` is left as it is. Raises InputError past `max_states`."""
    tester = Node(device.codec, device.peer, device.address, bounds.timing, device.profile)
    return _Search(Environment(bounds, tester, device), max_states).run()


class _Search:
    """A move with n labels is a chain of n states. Each is stored as the part of the move still to come."""

    def __init__(self, environment: Environment, max_states: int) -> None:
        self._environment = environment
        self._max_states = max_states
        self._states = [environment.start]
        self._numbers = {environment.start: 0}
        self._parents = [0]
        self._successors_of: dict[World, list[int]] = {}
        # Equal labels are stored once: a separate set for each state would take most of the memory.
        self._shared: dict[tuple[Label, ...], tuple[Label, ...]] = {}

    def run(self) -> Exploration:
        # The list grows while it is walked: it is the search's queue.
        successors = [self._successors(number, state) for number, state in enumerate(self._states)]
        return Exploration([state.labels[0] for state in self._states], successors, self._parents)

    def _successors(self, number: int, state: Move) -> list[int]:
        if len(state.labels) > 1:
            return [self._number(Move(state.labels[1:], state.world), number)]
        if state.world not in self._successors_of:
            moves = self._environment.moves(state.world)
            self._successors_of[state.world] = sorted({self._number(move, number) for move in moves})
        return self._successors_of[state.world]

    def _number(self, move: Move, parent: int) -> int:
        state = Move(self._shared.setdefault(move.labels, move.labels), move.world)
        number = self._numbers.setdefault(state, len(self._states))
        if number == len(self._states):
            if number == self._max_states:
                raise InputError(
                    f"these bounds give more than the limit of {self._max_states:,} states (--max-states);"
                    " explore fewer packets, kinds or resends, or raise the limit"
                )
            self._states.append(state)
            self._parents.append(parent)
        return number
