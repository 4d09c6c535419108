"""What a protocol offers the generator on one bench."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from stptester.bench.steps import StepTable
from stptester.explorer.choices import Choices
from stptester.station.station import LinkTraits


class Event(NamedTuple):
    #: Gives its steps, with no regard to the bench. If the planner refuses one, the event is drawn again.
    draw: Callable[[Choices], list[StepTable]]
    #: How often it is drawn, beside the others of its episode.
    weight: float = 1
    #: The event that ends it. That follows soon, and at the latest ends the episode.
    ended_by: str = ""
    #: Whether only a long `mix` has it, since it takes long or has lasting effects.
    only_if_long: bool = False
    #: Whether it may clear the device's counters, and so hide a defect that needs endurance.
    clears: bool = False
    #: Whether the device may answer that it does not support it, which skips the scenario.
    is_optional: bool = False


class NodeState(NamedTuple):
    """A state of the reference device. It is reached once a state of a trace has all these atoms."""

    atoms: frozenset[str]
    #: The event that leads there.
    event: str


class Repertoire(NamedTuple):
    events: Mapping[str, Event]
    states: Mapping[str, NodeState]
    #: After these steps, nothing that was drawn is still open.
    tidy_up: Sequence[StepTable] = ()
    #: The steps that reset the device, if it has any.
    reset: Sequence[StepTable] = ()


@runtime_checkable
class Explorable(Protocol):
    """Optional for a suite: `mix` and `stptester explore` look for it."""

    def repertoire(self, traits: LinkTraits) -> Repertoire: ...
