"""Kripke structures, and their JSON files."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from stptester.errors import InputError, suggest
from stptester.text import printable, read_text

FORMAT = 1
MAX_MODEL_BYTES = 500_000_000
_MOST_NAMES_TO_COMPARE = 10_000
_MOST_NAMES_TO_LIST = 5

Mask = NDArray[np.bool_]
Indexes = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Kripke:
    """States are numbers. The successors of i are `targets[offsets[i]:offsets[i + 1]]`, each once.

    `labels` has, for each atom, a flag for each state. Make one with `build` or `from_arrays`.
    """

    names: Sequence[str]
    labels: Mapping[str, Mask]
    initial: tuple[int, ...]
    offsets: Indexes
    targets: Indexes
    formulas: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.initial:
            raise InputError("there is no initial state")
        stuck = np.flatnonzero(self.offsets[1:] == self.offsets[:-1])
        if len(stuck):
            names = ", ".join(f"'{printable(self.names[state])}'" for state in stuck[:_MOST_NAMES_TO_LIST])
            unlisted = len(stuck) - _MOST_NAMES_TO_LIST
            more = f" and {unlisted:,} more" if unlisted > 0 else ""
            raise InputError(f"no successor for {names}{more}; give a final state a transition to itself")

    @classmethod
    def from_arrays(
        cls,
        names: Sequence[str],
        labels: Mapping[str, Mask],
        sources: ArrayLike,
        targets: ArrayLike,
        initial: Iterable[int],
        formulas: Iterable[str] = (),
    ) -> "Kripke":
        """Transition k goes from `sources[k]` to `targets[k]`; they may come in any order, and repeat."""
        count = len(names)
        edges = np.sort(np.asarray(sources, np.int64) * count + np.asarray(targets, np.int64))
        edges = edges[np.diff(edges, prepend=-1) > 0]
        offsets = edges.searchsorted(np.arange(count + 1) * count).astype(np.int32)
        successors = (edges % max(count, 1)).astype(np.int32)
        return cls(names, labels, tuple(dict.fromkeys(initial)), offsets, successors, tuple(formulas))

    @classmethod
    def build(
        cls,
        states: Mapping[str, Iterable[str]],
        transitions: Iterable[Sequence[str]],
        initial: Iterable[str],
        atoms: Iterable[str] = (),
        formulas: Iterable[str] = (),
    ) -> "Kripke":
        """From names. `atoms` declares atoms, which need label no state, in the order to show them in."""
        numbers = {name: number for number, name in enumerate(states)}
        ends = _numbered((end for source, target in transitions for end in (source, target)), numbers)
        first = _numbered(initial, numbers, "initial")
        return cls.from_arrays(list(states), _columns(states, atoms), ends[::2], ends[1::2], first, formulas)

    def successors(self, state: int) -> Indexes:
        return self.targets[self.offsets[state] : self.offsets[state + 1]]

    def atoms_at(self, state: int) -> list[str]:
        return [atom for atom, flags in self.labels.items() if flags[state]]

    def names_of(self, states: Mask) -> list[str]:
        return [self.names[state] for state in np.flatnonzero(states).tolist()]


def _numbered(names: Iterable[str], numbers: Mapping[str, int], key: str = "transitions") -> list[int]:
    try:
        return [numbers[name] for name in names]
    except KeyError as error:
        name = error.args[0]
        hint = suggest(name, numbers) if len(numbers) <= _MOST_NAMES_TO_COMPARE else ""
        raise InputError(printable(f"unknown state '{name}' in \"{key}\"{hint}")) from None


def _columns(states: Mapping[str, Iterable[str]], declared: Iterable[str]) -> dict[str, Mask]:
    members: dict[str, list[int]] = {}
    for number, atoms in enumerate(states.values()):
        for atom in atoms:
            members.setdefault(atom, []).append(number)
    columns = {atom: np.zeros(len(states), np.bool_) for atom in (*declared, *members)}
    for atom, numbers in members.items():
        columns[atom][numbers] = True
    return columns


class _Version(msgspec.Struct):
    format: int = FORMAT


class _File(msgspec.Struct):
    initial: list[str]
    states: dict[str, list[str]]
    transitions: list[tuple[str, str]]
    atoms: list[str] = []
    formulas: list[str] = []


def load_kripke(path: Path) -> Kripke:
    text = read_text(path, MAX_MODEL_BYTES)
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        version = msgspec.convert(document, _Version).format
        if version != FORMAT:
            raise InputError(
                f"format {version} is not known; this version of stptester reads format {FORMAT}"
            )
        file = msgspec.convert(document, _File)
        return Kripke.build(file.states, file.transitions, file.initial, file.atoms, file.formulas)
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg} (column {error.colno})", path, error.lineno) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a Kripke structure: {error}", path) from None
    except InputError as error:
        raise InputError(error.cause, path) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A state that is listed twice would silently lose its first labels."""
    members = dict(pairs)
    if len(members) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"'{printable(repeated)}' is defined twice")
    return members


def save_kripke(kripke: Kripke, path: Path) -> None:
    names = kripke.names
    atoms: list[list[str]] = [[] for _ in names]
    for atom, flags in kripke.labels.items():
        for state in np.flatnonzero(flags).tolist():
            atoms[state].append(atom)
    sources = np.repeat(np.arange(len(names)), np.diff(kripke.offsets)).tolist()
    members = {
        "format": FORMAT,
        "initial": [names[state] for state in kripke.initial],
        "atoms": list(kripke.labels),
        "formulas": kripke.formulas,
        "states": dict(zip(names, atoms, strict=True)),
        "transitions": [(names[s], names[t]) for s, t in zip(sources, kripke.targets.tolist(), strict=True)],
    }
    path.write_bytes(msgspec.json.encode(members) + b"\n")
