"""The random choices of one episode of a scenario, by swarm testing.

Each episode leaves most possibilities out and repeats the rest. A uniform mix would hardly ever put the
same fault twice in a row, or go for long without the step that clears a counter.
"""

from collections.abc import Sequence
from random import Random
from typing import Any, TypeVar

_Value = TypeVar("_Value")

#: Just past the powers of two at which a pool or a counter is likely to end.
_BURSTS = (2, 2, 3, 3, 5, 9, 9, 17, 33, 70, 140, 300, 520, 1100)


class Choices:
    def __init__(self, random: Random, size: int, is_long: bool) -> None:
        self.random = random
        self.is_long = is_long
        #: How many more times a step may be taken.
        self.left = size
        self._kept: dict[str, Any] = {}
        self._burst_share = random.choice((0, 0, 0, 0, 0.02, 0.3))

    def pick(self, name: str, values: Sequence[_Value]) -> _Value:
        """From the few of these values that this episode keeps under this name, or else from all."""
        if name not in self._kept:
            most = self.random.choice((1, 2, 3, len(values)))
            self._kept[name] = self.random.sample(values, min(most, len(values)))
        value: _Value = self.random.choice(self._kept[name])
        return value

    def chance(self, name: str, episodes: float = 0.4) -> bool:
        """Never true but in this share of the episodes, and there sometimes or nearly always."""
        if name not in self._kept:
            self._kept[name] = self.random.choice((0.2, 0.5, 0.9)) * (self.random.random() < episodes)
        return bool(self.random.random() < self._kept[name])

    def maybe(self, key: str, values: Sequence[object], episodes: float = 0.4) -> dict[str, Any]:
        """A step's key with one of these values, or nothing, which leaves it its default."""
        name = f"{key} of {len(values)}"
        return {key: self.pick(name, values)} if values and self.chance(f"{name}?", episodes) else {}

    def count(self, most: int = max(_BURSTS)) -> dict[str, int]:
        """The key `count` for a burst, or nothing for a single packet."""
        if self.random.random() >= self._burst_share:
            return {}
        # In a long scenario, an episode may end in a burst that is longer than itself.
        count = min(self.random.choice(_BURSTS), most, most if self.is_long else self.left)
        return {"count": count} if count > 1 else {}
