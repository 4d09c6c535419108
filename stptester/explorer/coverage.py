"""What an exploration has seen: pairs and triples of events, and states of the reference device."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product

from stptester.explorer.repertoire import NodeState

_SEQUENCES = {1: "Events", 2: "Pairs of events", 3: "Triples of events"}
_STATES = "States of the reference device"


class Coverage:
    """Its size depends on the repertoire alone, and not on the length of the run."""

    def __init__(self, events: Sequence[str], states: Mapping[str, NodeState]) -> None:
        self._events = events
        self._states = {name: state for name, state in states.items() if state.event in events}
        self.unreached_states = dict(self._states)
        self.seen: set[tuple[str, ...]] = set()

    def note(self, events: Sequence[str], labels: Collection[frozenset[str]]) -> None:
        """For a scenario that was played to its end, with the atoms of each of its states."""
        for length in _SEQUENCES:
            self.seen.update(zip(*(events[at:] for at in range(length)), strict=False))
        for name, state in list(self.unreached_states.items()):
            if any(state.atoms <= each for each in labels):
                del self.unreached_states[name]

    def unseen(self, length: int) -> list[tuple[str, ...]]:
        return [each for each in product(self._events, repeat=length) if each not in self.seen]

    def summary(self) -> dict[str, str]:
        return {
            heading: f"{total - len(missing):,} of {total:,}" for heading, total, missing in self._parts()
        }

    def listing(self) -> Iterator[str]:
        for heading, total, missing in self._parts():
            yield f"{heading}: {total - len(missing):,} of {total:,}." + (" Not reached:" if missing else "")
            yield from (f"  {each}" for each in missing)

    def _parts(self) -> Iterator[tuple[str, int, list[str]]]:
        yield _STATES, len(self._states), list(self.unreached_states)
        for length, heading in _SEQUENCES.items():
            yield heading, len(self._events) ** length, [", then ".join(each) for each in self.unseen(length)]
