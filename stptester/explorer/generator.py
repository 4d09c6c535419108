"""Draws the steps of a `mix`, and steers towards what the exploration has not seen yet."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

from stptester.bench.steps import LONG_MIX, StepTable
from stptester.explorer.choices import Choices
from stptester.explorer.coverage import Coverage
from stptester.explorer.repertoire import Repertoire
from stptester.protocol import Step

#: An event that the bench refuses so many times in a row is taken to be impossible there.
_SAMPLES = 60
_REFUSALS_IN_A_ROW = 8
_EPISODE_SIZES = (15, 30, 60, 120)
_REMEMBERED = 2048
#: So many candidates for the next event are looked at, for one that makes a new pair or triple.
_CANDIDATES = 3
_ENDING_SHARE = 0.25
# Only the first rounds of each era may clear the device, so that its counters can run for long.
_ERA_ROUNDS, _CLEARING_ROUNDS = 1000, 100


class Drawn(NamedTuple):
    table: StepTable
    step: Step


class Generator:
    def __init__(self, repertoire: Repertoire, step_if_possible: Callable[[StepTable], Step | None]) -> None:
        self._repertoire = repertoire
        self._step_of = lru_cache(_REMEMBERED)(lambda items: step_if_possible(dict(items)))
        #: The steps that reset the device. Empty if this bench cannot.
        self.reset = [each.step for each in self._read(repertoire.reset)]
        self._events = {name: event for name, event in repertoire.events.items() if self._can_draw(name)}
        #: The events that this bench cannot do, or does not allow.
        self.left_out = [name for name in repertoire.events if name not in self._events]
        self.coverage = Coverage(list(self._events), repertoire.states)
        self._untried = [name for name, event in self._events.items() if event.is_optional]
        #: Those of the latest draw, in order.
        self.drawn_events: list[str] = []
        self._drawn_sequences: set[tuple[str, ...]] = set()

    def draw(self, size: int, random: Random, round_number: int) -> list[Drawn]:
        """About so many steps, of which one with a `count` counts so many times."""
        self.drawn_events, self._drawn_sequences = [], set()
        steps, left, is_long = list[Drawn](), size, size >= LONG_MIX
        allowed = self._allowed(random, is_long, round_number)
        for _ in range(size + _SAMPLES):
            choices = Choices(random, min(random.choice(_EPISODE_SIZES), left), is_long)
            episode = list(self._episode(self._swarm(random, allowed), choices))
            steps += episode
            left -= _size_of(episode)
            if left <= 0:
                break
        return steps and steps + self._read(self._repertoire.tidy_up)

    def note_played(self, events: Collection[str], *, supported: bool) -> None:
        """Learns which of the optional events the device has. A scenario holds one untried event at most."""
        for name in [name for name in self._untried if name in events][: None if supported else 1]:
            self._untried.remove(name)
            if not supported:
                self.left_out.append(name)

    def _episode(self, swarm: Sequence[str], choices: Choices) -> Iterator[Drawn]:
        """A stretch of steps with the same few events and values. It ends early if the bench refuses them."""
        random, ending, refusals = choices.random, "", 0
        while swarm and choices.left > 0 and refusals < _REFUSALS_IN_A_ROW:
            name = ending if ending and random.random() < _ENDING_SHARE else self._next(swarm, random)
            drawn = self._take(name, choices)
            refusals = 0 if drawn else refusals + 1
            if drawn:
                ending = self._events[name].ended_by or ("" if name == ending else ending)
            yield from drawn
        if ending:
            yield from self._take(ending, choices)

    def _take(self, name: str, choices: Choices) -> list[Drawn]:
        if drawn := self._read(self._events[name].draw(choices)):
            choices.left -= _size_of(drawn)
            self.drawn_events.append(name)
            self._drawn_sequences.update(self._endings_with())
        return drawn

    def _read(self, tables: Sequence[StepTable]) -> list[Drawn]:
        """Empty unless the bench can do each of them."""
        drawn = [Drawn(table, step) for table in tables if (step := self._step_of(tuple(table.items())))]
        return drawn if len(drawn) == len(tables) else []

    def _allowed(self, random: Random, is_long: bool, round_number: int) -> list[str]:
        may_clear = (round_number - 1) % _ERA_ROUNDS < _CLEARING_ROUNDS
        allowed = [
            name
            for name, event in self._events.items()
            if (is_long or not event.only_if_long) and (may_clear or not event.clears)
        ]
        untried = [name for name in allowed if name in self._untried]
        barred = [*self.left_out, *random.sample(untried, max(len(untried) - 1, 0))]
        return [name for name in allowed if name not in barred]

    def _swarm(self, random: Random, allowed: Sequence[str]) -> list[str]:
        """An episode's events: some by chance, and some that lead to what has not been seen."""
        some = random.sample(allowed, min(random.choice((0, 0, 1, 2, 4, 8)), len(allowed)))
        if (states := list(self.coverage.unreached_states.values())) and random.random() < 0.25:
            some.append(random.choice(states).event)
        triples = (tuple(random.choices(allowed, k=3)) for _ in range(_CANDIDATES if allowed else 0))
        some += max(
            triples,
            key=lambda each: sum(part not in self.coverage.seen for part in (each[:2], each)),
            default=(),
        )
        return [name for name in allowed if name in some]

    def _next(self, swarm: Sequence[str], random: Random) -> str:
        candidates = random.choices(swarm, [self._events[name].weight for name in swarm], k=_CANDIDATES)
        known, seen = self.coverage.seen, self._drawn_sequences
        return max(
            candidates,
            key=lambda name: sum(each not in known and each not in seen for each in self._endings_with(name)),
        )

    def _endings_with(self, *further: str) -> Iterator[tuple[str, ...]]:
        """The pair and the triple in which the events so far, and the further ones, end."""
        latest = (*self.drawn_events[-3:], *further)
        return (latest[-length:] for length in (2, 3))

    def _can_draw(self, name: str) -> bool:
        random, draw = Random(0), self._repertoire.events[name].draw
        return any(self._read(draw(Choices(random, LONG_MIX, True))) for _ in range(_SAMPLES))


def _size_of(drawn: Sequence[Drawn]) -> int:
    return sum(each.table.get("count", 1) for each in drawn)
