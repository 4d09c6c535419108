"""The seam: all that the core asks of a protocol, and the table that finds a protocol by its name."""

import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from random import Random
from threading import Event
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from spwlink import FarEnd, Packet
from stptester.errors import InputError, suggest
from stptester.findings import Finding
from stptester.logic.formula import Formula
from stptester.records import Direction, Identity, Record, ScenarioHeader, Start, View
from stptester.settings import DEFAULT_PROTOCOL, Bench
from stptester.station.station import Abilities, Station

#: Loaded on demand, so that the core imports no protocol.
PROTOCOLS = {"stp-iss": "stptester.stpiss.seam:PROTOCOL", "rmap": "stptester.rmap.seam:PROTOCOL"}

Basis = Literal["published", "assumed"]


@dataclass(frozen=True)
class Rule:
    name: str
    shall: str
    basis: Basis
    #: The part of a published rule that is our own reading.
    caveat: str = ""
    #: Where the standard is said to state it.
    clause: str = ""


class Atom(NamedTuple):
    view: View
    meaning: str


class KnockOn(NamedTuple):
    """How a device that breaks one rule may fail a check of another, although it keeps that one."""

    #: The broken rule is any of these.
    causes: tuple[str, ...]
    #: The rules whose checks it may fail; empty for all.
    victims: tuple[str, ...] = ()
    #: The atoms that a failing packet has, or lacks, over its whole life: "wait & !requested". Empty for all.
    packets: str = ""
    #: If given, only after this console line or link event of the same scenario.
    after: str = ""


@dataclass(frozen=True)
class Vocabulary:
    """A protocol's atoms, and the words in which a counterexample tells of them.

    The judge itself reads `probe`, `opening`, `closing`, `alive`, `snd`, `rcv`, `unexpected`, `ambiguous`,
    `recovering` and `simulated`.
    """

    atoms: Mapping[str, Atom]
    #: A state with one of these is left out of a scenario's checks, unless the check names the atom.
    asides: frozenset[str]
    #: What to call a missing state, by the first of these atoms that the formula asks for.
    nouns: Mapping[str, str]
    #: What happened to the packet in a state with this atom: "was sent".
    verbs: Mapping[str, str]
    #: What is wrong with a state that has this atom and no note.
    offences: Mapping[str, str] = field(default_factory=dict)
    #: Where an atom stands in a drawn label; the others have the place 0.
    places: Mapping[str, int] = field(default_factory=dict)
    #: The atom for a value of `for_each`, which a scenario file names with `{key.atom}`.
    atom_of_word: Mapping[str, str] = field(default_factory=dict)
    #: What a capture loses of a trace that has this atom.
    lost_in_export: Mapping[str, str] = field(default_factory=dict)
    #: What a report must say of a trace with this atom, although it fails no check.
    warnings: Mapping[str, str] = field(default_factory=dict)
    #: The atoms that only say whose step a state is, and so add nothing to a sentence.
    actors: frozenset[str] = frozenset({"tester"})
    #: What a packet with this atom is, in words that follow "only": "urgent".
    traits: Mapping[str, str] = field(default_factory=dict)
    #: What may change a device for good: the tester's console lines and link events.
    upheavals: Collection[str] = ("restart",)
    #: By rule, sets of atoms that make a packet that rule's matter. If the rule is waived, such a packet
    #: fails no other.
    concerns: Mapping[str, tuple[frozenset[str], ...]] = field(default_factory=dict)
    #: A check that names one of these fails on its own account, whichever other rule a packet concerns.
    never_knock_on: frozenset[str] = frozenset()
    #: What a broken rule drags down, beyond `concerns` and each check's `rests_on`. These leave a rule
    #: unjudged in a run that has failed anyway. They widen no waiver, since that could pass a bad device.
    knock_ons: Sequence[KnockOn] = ()
    #: The views that a formula needs beyond those of its single atoms.
    further_views: Callable[[Formula], Iterable[View]] = lambda _: ()


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    """A step of a scenario file. Its first key names it, and a list stands for each value in turn."""

    def __post_init__(self) -> None:
        for key in self.__struct_fields__:
            if getattr(self, key) == ():
                raise ValueError(f"{key} is an empty list")


@dataclass
class Plan:
    """A scenario's steps spelt out for one bench, what was left out, or why the whole is skipped."""

    steps: list[Any] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    #: Only for what the user left out, or what the device or the bench lacks.
    skip: str = ""
    #: Any other reason why the scenario cannot run. It is then inconclusive.
    unplayable: str = ""


class Describer(typing.Protocol):
    """Packets in words, by one bench's settings."""

    #: The words for the protocol's own values of a record's `role`, and for atoms of states with no traffic.
    #: A role that reads differently in one direction has a second key, such as "lost out".
    roles: Mapping[str, str]
    #: The rules that the device's packets can break in a capture that lacks the other direction.
    one_way_rules: tuple[str, ...]

    def describe(self, data: bytes, eep: bool, direction: Direction) -> str:
        """One line for a timeline."""

    def fields(self, data: bytes, direction: Direction) -> list[tuple[str, int]]:
        """The header's values, as far as they can be read."""

    def right_addresses(self, data: bytes, direction: Direction) -> int:
        """How many of the packet's addresses would be right if it went this way."""

    def identify(self, data: bytes, direction: Direction | None) -> Identity:
        """Whose an overheard packet is. With no direction it neither fits nor is judged."""

    def unseen_effect(self, line: str) -> str:
        """How this console line from the tester would make a capture mislead; empty if it would not."""

    def decode(self, pieces: list[bytes], eep: bool) -> tuple[list[str], bool]:
        """Paragraphs on pasted packets, or on the pieces of one, and whether all are correct."""

    def diagnose_once(self, whole: Packet) -> list[str]:
        """Why an arrival, before `strip`, does not fit. Empty if it does, or if the same was said before."""

    def dissector(self) -> str:
        """A Wireshark dissector, in Lua."""


class Observer(typing.Protocol):
    """Traffic into states: a pure function of the records, so that a trace can be labelled anew."""

    def observe(self, record: Record, /) -> list[Record]:
        """Labels a `log` record in place, and gives it back with the records that follow from it."""

    def deadline_ns(self) -> int:
        """When all that the traffic so far may cause has had time to show."""


class Planner(typing.Protocol):
    def plan(self, steps: Sequence[Any], random: Random, earlier: Sequence[Any] = ()) -> Plan:
        """`earlier` are the planned steps that came before these in the same scenario."""


class Spool(typing.Protocol):
    """Where records wait to be labelled: a deque, or a file."""

    def append(self, record: Record, /) -> None: ...

    def popleft(self) -> Record: ...


class Recording(NamedTuple):
    """A trace that is being written."""

    start: Start
    write: Callable[[Record], None]
    spool: Spool


class Conductor(typing.Protocol):
    """The tester during one scenario, or during `doctor`."""

    def scenario(self, *, greet: bool, revive: bool) -> AbstractContextManager[bool]:
        """Frames the steps with signs of life, and gives whether the device is alive."""

    def perform(self, planned: Iterable[Any]) -> None: ...

    def examine(self, records: Sequence[Record]) -> Iterator[Finding]:
        """The protocol's part of `doctor`. `records` grows as the conductor writes them."""


class Tester(typing.Protocol):
    """Steps into traffic. There is one for a whole run."""

    def conductor(self, station: Station, recording: Recording) -> Conductor: ...

    def harmless_packets(self, *, every_size: bool) -> list[bytes]:
        """For a loopback check: one new small packet, or one of each size worth trying."""


@dataclass(frozen=True)
class RunContext:
    abilities: Abilities
    #: For ids and payloads.
    random: Random
    stop: Event
    #: Tells the user something at once.
    prompt: Callable[[str], None]
    #: Gives the run's folder, which it makes if need be, or None if the run keeps nothing.
    folder: Callable[[], Path | None]
    #: Takes what is to be done however the run ends. That gets a way to the bench, and gives what it had to
    #: leave changed, or "". Any such text is a bench error.
    at_end: Callable[[Callable[[Callable[[], Station]], str]], None]
    #: Whether the device is a simulation that ends with one scenario, so that nothing of it need be saved.
    disposable: bool = False
    #: The command line's words that name the bench, for a command that the user is told to run.
    bench_options: tuple[str, ...] = ()


class Defect(typing.Protocol):
    @property
    def breaks(self) -> tuple[str, ...]:
        """The rules that the suite must fail, and it must fail no other."""

    @property
    def subtle(self) -> bool: ...

    @property
    def description(self) -> str: ...


@dataclass(frozen=True)
class Simulator:
    defects: Mapping[str, Defect]
    #: The conforming devices, each with its description.
    devices: Mapping[str, str]
    #: The views that it can give, the poorest first.
    views: tuple[View, ...]
    #: From the bench, the device, the defect if any, and the view.
    build: Callable[[Any, str, str | None, View], FarEnd]
    #: The benches, by name, on which the self-test tries a device with a defect, or with None.
    trials: Callable[[str, str | None], Mapping[str, Bench]]
    #: From the bench, the device and the defect: the tables that `simulate` prints for a bench file.
    served_settings: Callable[[Any, str, str | None], Mapping[str, Mapping[str, Any]]]
    #: What `simulate` wraps the device in.
    served: Callable[[FarEnd], FarEnd] = lambda device: device


@dataclass(frozen=True)
class Protocol:
    """Each callable's first argument of type Any is a bench of the type `settings`."""

    name: str
    title: str
    settings: type[Bench]
    #: They include `recover`, which a device fails by dying.
    rules: Mapping[str, Rule]
    #: What a report says about `published` and `assumed`.
    about_bases: str
    vocabulary: Vocabulary
    steps: Mapping[str, type[Step]]
    #: Holds common_checks.toml and bench_template.toml.
    folder: Path
    #: The header, with its checks, for traffic that was only overheard.
    overheard: Callable[[], ScenarioHeader]
    describer: Callable[[Any], Describer]
    #: The number widens every tolerance, to find out whether a stall of that length explains a failure.
    observer: Callable[[Start, int], Observer]
    planner: Callable[[Any, Abilities], Planner]
    tester: Callable[[Any, RunContext], Tester]
    simulator: Simulator
    #: The names of the common checks that every scenario makes besides its own.
    invariants: Collection[str] = ()
    #: The bench as a run uses it: a simulated device may complete its own description.
    for_a_run: Callable[[Any], Bench] = lambda bench: bench
    #: Scenarios run in the order of this number, which is 0 for those that leave the device as it was.
    turn: Callable[[Sequence[Step]], int] = lambda _: 0
    #: Finishes the `at_end` task of the run in this folder, and gives the same kind of text.
    restore: Callable[[Any, RunContext, Path, Callable[[], Station]], str] | None = None


def protocol_name(written: str) -> str:
    """Raises InputError. Loads nothing."""
    name = written.strip().lower()
    if name not in PROTOCOLS:
        raise InputError(f"unknown protocol '{written}'{suggest(name, PROTOCOLS)}")
    return name


@cache
def protocol_named(name: str = DEFAULT_PROTOCOL) -> Protocol:
    protocol: Protocol = resolve_name(PROTOCOLS[protocol_name(name)])
    return protocol
